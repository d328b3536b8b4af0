"""Read the names of TFLite's tensors. An operator has no name, so it takes one from its first output."""

from __future__ import annotations


def fused_names(name: str) -> list[str]:
    """Split a tensor's name, in which the converter lists every TensorFlow node that it fused."""
    return [part for part in name.split(";") if part]


def node_name(output: str) -> str:
    return next(iter(fused_names(output)), "")
