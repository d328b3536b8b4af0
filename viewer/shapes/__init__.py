"""The type and shape of every value, as far as they can be known."""

from viewer.shapes.frame import Failure, Since
from viewer.shapes.passes import infer_shapes, refine_shapes, restore_shapes
from viewer.shapes.table import Origin, Shapes

__all__ = ["Failure", "Origin", "Shapes", "Since", "infer_shapes", "refine_shapes", "restore_shapes"]
