"""Shape inference: the type and shape of every value, as far as they can be known.

The walk (`refine_shapes`) visits each node with our own rules, and gives formulas for dynamic dims. onnx's
inference of a whole graph (`onnx_shapes`) serves only for bodies that the walk does not reach, and to predict
what ONNX Runtime knows when it loads a model.
"""

from __future__ import annotations

from viewer.formats.document import Document
from viewer.formats.onnx import Source, require_onnx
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
    "onnx_shapes",
    "refine_shapes",
    "restore_shapes",
]

_NO_SIZES = Sizes()


def onnx_shapes(source: Source) -> Shapes:
    """Return what onnx's own inference finds. It runs at the first lookup."""
    return Shapes(source)


def refine_shapes(source: Document, sizes: Sizes = _NO_SIZES) -> Shapes:
    """Run the walk, with the given shape overrides. Formats without ONNX operators store their shapes."""
    if not source.as_onnx and sizes == _NO_SIZES:
        return DeclaredShapes()
    from viewer.shapes.refined import RefinedShapes
    from viewer.shapes.walk import Walk

    source = require_onnx(source.as_onnx or source)
    with collector_paused():
        return RefinedShapes(source, Walk(source, sizes).main_frame())


def restore_shapes(source: Document, snapshot: bytes) -> Shapes:
    """Load shapes from a snapshot. It is unpickled, so it must come from `Shapes.snapshot`, never a user."""
    import pickle

    from viewer.shapes.refined import RefinedShapes

    if not snapshot:
        return refine_shapes(source)
    return RefinedShapes(require_onnx(source.as_onnx or source), pickle.loads(snapshot))
