"""ONNX Runtime's .ort format: an optimised ONNX model in a FlatBuffer."""

from __future__ import annotations

from viewer.formats.document import Document, Format, ModelFile


def _parse(file: ModelFile) -> Document:
    from viewer.formats.ort.load import load

    return load(file)


FORMAT = Format(".ort", lambda kind, _: kind == "ort", _parse)
