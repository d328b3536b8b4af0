"""The ways to come by a model's shapes. The walk is imported only when it is wanted."""

from __future__ import annotations

from viewer.formats.onnx import Source
from viewer.ir.collector import collector_paused
from viewer.ir.sizes import Sizes
from viewer.shapes.table import Shapes

_NO_SIZES = Sizes()


def infer_shapes(source: Source) -> Shapes:
    """The quick first pass, by onnx's own inference."""
    with collector_paused():
        return Shapes(source).prepared()


def refine_shapes(source: Source, sizes: Sizes = _NO_SIZES) -> Shapes:
    """All that can be known, at these sizes."""
    from viewer.shapes.refined import RefinedShapes
    from viewer.shapes.walk import Walk

    with collector_paused():
        return RefinedShapes(source, Walk(source, sizes).main_frame())


def restore_shapes(source: Source, snapshot: bytes) -> Shapes:
    """`snapshot` is unpickled: it must come from `Shapes.snapshot`, never from outside."""
    import pickle

    from viewer.shapes.refined import RefinedShapes

    return RefinedShapes(source, pickle.loads(snapshot)) if snapshot else infer_shapes(source)
