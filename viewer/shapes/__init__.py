"""Shape inference: the type and shape of every value, as far as they can be known.

There are two passes. The quick pass (`infer_shapes`) runs onnx's inference on the whole graph. The refining
pass (`refine_shapes`), called the walk, visits each node with our own rules and gives formulas for dynamic
dims.
"""

from viewer.shapes.frame import Failure, UnknownSince
from viewer.shapes.passes import infer_shapes, refine_shapes, restore_shapes
from viewer.shapes.table import Origin, Shapes

__all__ = ["Failure", "Origin", "Shapes", "UnknownSince", "infer_shapes", "refine_shapes", "restore_shapes"]
