"""Rules for the standard operators that compute with sizes. onnx's inference covers the others."""

from viewer.shapes.standard import (
    elements,
    elementwise,
    generating,
    indexing,
    reducing,
    reshaping,
    sequences,
    spatial,
)

__all__ = [
    "elements",
    "elementwise",
    "generating",
    "indexing",
    "reducing",
    "reshaping",
    "sequences",
    "spatial",
]
