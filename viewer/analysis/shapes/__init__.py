"""The type and shape of every value, as far as they can be known."""

from viewer.analysis.shapes.table import Origin, Shapes, infer_shapes

__all__ = ["Origin", "Shapes", "infer_shapes"]
