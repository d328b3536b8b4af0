"""Read the names of TFLite's tensors. An operator has no name, so it takes one from its first output."""

from __future__ import annotations

import re

_PRODUCTS = {"CONV": re.compile("conv|depthwise", re.IGNORECASE), "FULLY_CONNECTED": re.compile("MatMul")}
_ACTIVATION = re.compile(r"Relu|Tanh|clip_by_value")


def fused_names(name: str) -> list[str]:
    """Split a tensor's name, in which the converter lists every TensorFlow node that it fused."""
    return [part for part in name.split(";") if part]


def node_name(op_type: str, output: str) -> str:
    """Choose the name of the node that did the operator's main work, and not of its activation or bias."""
    names = fused_names(output)
    last_steps = {name: name.rpartition("/")[2] for name in names}
    for kind, pattern in _PRODUCTS.items():
        # A layer whose constant was reused comes before the operator's own.
        if kind in op_type and (found := [name for name in names if pattern.match(last_steps[name])]):
            return found[-1]
    if len(names) > 1 and op_type in ("ADD", "SUB", "MUL", "DIV") and _ACTIVATION.match(last_steps[names[0]]):
        return names[1]
    return names[0] if names else ""
