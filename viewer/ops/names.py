"""The parameter name of each input and output slot of a node."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from onnx import defs

from viewer.ir import Node
from viewer.ops.runtime_slots import runtime_parameters
from viewer.ops.schemas import NEWEST, find_schema


def input_names(node: Node) -> list[str]:
    """Return a name for each input slot: `X`, `inputs[0]` if variadic, or "" if unknown."""
    return _names(node, len(node.inputs), is_input=True)


def output_names(node: Node) -> list[str]:
    """Return a name for each output slot, in the same form as `input_names`."""
    return _names(node, len(node.outputs), is_input=False)


def slot_names(parameters: Sequence[str], is_variadic: bool, count: int) -> list[str]:
    """Assign parameter names to `count` slots. Only the last parameter can be variadic."""
    if is_variadic:
        *fixed, last = parameters
        return [*fixed, *(f"{last}[{index}]" for index in range(count - len(fixed)))][:count]
    return [*parameters[:count], *[""] * (count - len(parameters))]


def _names(node: Node, count: int, *, is_input: bool) -> list[str]:
    if node.function is not None:
        values = node.function.inputs if is_input else node.function.outputs
        return slot_names([value.name for value in values], False, count)
    if dialect := node.graph.dialect:
        names = dialect.operand_names(node)
        return slot_names(names.inputs if is_input else names.outputs, False, count)
    opset = node.graph.opsets.get(node.domain, NEWEST)
    return list(_schema_names(node.domain, node.op_type, opset, count, is_input))


@lru_cache(maxsize=4096)
def _schema_names(domain: str, op_type: str, opset: int, count: int, is_input: bool) -> tuple[str, ...]:
    schema = find_schema(domain, op_type, opset)
    if schema is None:
        return tuple(slot_names(*runtime_parameters(domain, op_type, is_input=is_input), count))
    parameters = schema.inputs if is_input else schema.outputs
    is_variadic = bool(parameters) and parameters[-1].option == defs.OpSchema.FormalParameterOption.Variadic
    return tuple(slot_names([parameter.name for parameter in parameters], is_variadic, count))
