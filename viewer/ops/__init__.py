"""Look up an operator's version, parameter names and documentation at a model's opset."""

from viewer.ops.names import input_names, output_names, slot_names
from viewer.ops.schemas import schema_of

__all__ = ["input_names", "output_names", "schema_of", "slot_names"]
