"""Model file formats. Each is a package here that defines `FORMAT`, and has a line in `FORMATS`."""

from importlib import import_module

from viewer.formats.document import Format

FORMATS = ["viewer.formats.ort", "viewer.formats.openvino", "viewer.formats.tflite", "viewer.formats.onnx"]
"""The formats are tried in this order. ONNX is last, because it has no magic number and accepts the most."""


def formats() -> list[Format]:
    return [import_module(package).FORMAT for package in FORMATS]
