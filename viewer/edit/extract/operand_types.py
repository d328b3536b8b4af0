"""The element type of a value that could not be inferred, from what its readers accept."""

from __future__ import annotations

from onnx import TensorProto, defs

from viewer.ir import Calls, Value
from viewer.ir.dtypes import DTYPES
from viewer.shapes import Shapes

_SPELLED = {f"tensor({name.lower()})": DTYPES.get(number) for name, number in TensorProto.DataType.items()}


def demanded_dtype(value: Value, shapes: Shapes, calls: Calls) -> str | None:
    """A reader takes one type only, or the same type as in an operand that is known."""
    for node, slot in value.uses:
        try:
            schema = defs.get_schema(node.op_type, node.graph.opsets.get(node.domain, 0), node.domain)
        except (defs.SchemaError, TypeError):
            continue
        formals = [
            schema.inputs[min(at, len(schema.inputs) - 1)] for at in range(len(node.inputs)) if schema.inputs
        ]
        if not formals or not formals[slot].is_homogeneous:
            continue
        if len(accepted := formals[slot].types) == 1:
            return _SPELLED.get(next(iter(accepted)))
        for formal, other in zip(formals, node.inputs, strict=True):
            known = other and formal.type_str == formals[slot].type_str and shapes.of(other, calls)
            if known and known.kind == "tensor" and known.dtype:
                return known.dtype
    return None
