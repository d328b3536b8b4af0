"""Runs a converted model in the runtime that its format belongs to."""

from __future__ import annotations

from viewer.errors import ViewerError
from viewer.formats.document import Document
from viewer.runtimes.native.litert import LiteRtModel
from viewer.runtimes.native.model import NativeModel
from viewer.runtimes.native.openvino import OpenVinoModel
from viewer.runtimes.native.ort import OrtModel

_BY_SUFFIX: dict[str, type[NativeModel]] = {".ort": OrtModel, ".xml": OpenVinoModel, ".tflite": LiteRtModel}


def native_model(document: Document) -> NativeModel:
    name = document.path.name
    if (kind := _BY_SUFFIX.get(document.suffix)) is None:
        raise ViewerError("unreadable", f"No runtime is known for {name}. Run its ONNX source instead.")
    if document.missing_files:
        files = ", ".join(document.missing_files)
        raise ViewerError("no_weights", f"{name} cannot run without {files}. Put that beside the model.")
    if any(value.initializer and value.initializer.storage.problem for value in document.model.values):
        raise ViewerError("no_weights", f"{name} lacks weights, so it cannot run. Open the whole model.")
    return kind(document)
