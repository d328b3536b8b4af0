"""Where onnx's converter gives a valid node that computes something else."""

from __future__ import annotations

from onnx import ModelProto

from viewer.analysis.targets.sites import Site


def correct(site: Site, model: ModelProto, opset: int) -> None:
    pass
