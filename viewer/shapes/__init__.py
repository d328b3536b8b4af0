"""Shape inference: the type and shape of every value, as far as they can be known.

There are two passes. The quick pass (`infer_shapes`) runs onnx's inference on the whole graph. The refining
pass (`refine_shapes`), called the walk, visits each node with our own rules and gives formulas for dynamic
dims. The walk is imported lazily, to keep the first picture fast.
"""

from __future__ import annotations

from viewer.formats.document import Document
from viewer.formats.onnx import require_onnx
from viewer.ir.collector import collector_paused
from viewer.ir.sizes import Sizes
from viewer.shapes.symbols import Symbol
from viewer.shapes.table import DeclaredShapes, Failure, Origin, Shapes, UnknownSince

__all__ = [
    "Failure",
    "Origin",
    "Shapes",
    "Symbol",
    "UnknownSince",
    "infer_shapes",
    "refine_shapes",
    "restore_shapes",
]

_NO_SIZES = Sizes()


def infer_shapes(source: Document) -> Shapes:
    """Run the quick pass, which uses onnx's own inference. Other formats store their shapes."""
    with collector_paused():
        return Shapes(source.as_onnx).prepared() if source.as_onnx else DeclaredShapes()


def refine_shapes(source: Document, sizes: Sizes = _NO_SIZES) -> Shapes:
    """Run the refining pass, with the given shape overrides."""
    from viewer.shapes.refined import RefinedShapes
    from viewer.shapes.walk import Walk

    if not source.as_onnx and sizes == _NO_SIZES:
        return DeclaredShapes()
    source = require_onnx(source.as_onnx or source)
    with collector_paused():
        return RefinedShapes(source, Walk(source, sizes).main_frame())


def restore_shapes(source: Document, snapshot: bytes) -> Shapes:
    """Load shapes from a snapshot. It is unpickled, so it must come from `Shapes.snapshot`, never a user."""
    import pickle

    from viewer.shapes.refined import RefinedShapes

    if not snapshot:
        return infer_shapes(source)
    return RefinedShapes(require_onnx(source.as_onnx or source), pickle.loads(snapshot))
