"""Rules for the standard operators that compute with sizes. onnx's inference covers the others."""

from viewer.shapes.standard import elementwise, generating, indexing, reducing, reshaping, sequences, spatial

__all__ = ["elementwise", "generating", "indexing", "reducing", "reshaping", "sequences", "spatial"]
