"""The TFLite (LiteRT) format. Importing this package does not import the schema's bindings."""

from __future__ import annotations

from viewer.formats.document import Document, Format, ModelFile


def _parse(file: ModelFile) -> Document:
    from viewer.formats.tflite.document import load

    return load(file)


FORMAT = Format(".tflite", lambda kind, _: kind == "tflite", _parse)
