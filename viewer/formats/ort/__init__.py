"""ONNX Runtime's .ort format: an optimised ONNX model in a FlatBuffer."""

from __future__ import annotations

from viewer.formats.document import Document, Format, ModelFile
from viewer.stand_ins import standing_in


def import_flatbuffers() -> None:
    """Import it without NumPy, which it imports at once and the reader of .ort files does not need."""
    with standing_in({"numpy": ()}):
        from flatbuffers import compat

        numpy = compat.import_numpy()
    compat.import_numpy = lambda: numpy  # Every module of the generated bindings calls this.


def _parse(file: ModelFile) -> Document:
    import_flatbuffers()
    from viewer.formats.ort.load import load

    return load(file)


FORMAT = Format(".ort", lambda kind, _: kind == "ort", _parse)
