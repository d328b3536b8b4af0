"""What a call gives to a function's body."""

from __future__ import annotations

from dataclasses import dataclass, field

from onnx import AttributeProto

from viewer.formats.onnx import Source
from viewer.ir import Graph, Node, Tensor, Value
from viewer.ir.expansion import expandable_functions

__all__ = ["Arguments", "call_arguments", "constant_tensor", "expandable_functions"]


@dataclass(slots=True)
class Arguments:
    attributes: dict[str, AttributeProto] = field(default_factory=dict)
    constants: dict[Value, Tensor] = field(default_factory=dict)
    """The body's inputs that are stored tensors at this call."""
    omitted: set[Value] = field(default_factory=set)


def constant_tensor(value: Value) -> Tensor | None:
    """The stored tensor that a value is. A model's input is taken to keep its default."""
    node = value.producer
    if node is None:
        default = value.initializer
        if default is not None and value.is_input:
            may_vary = value.declared is not None and value.declared.shape not in (None, default.shape)
            return None if may_vary or value.graph.parent else default
        return default
    if node.is_constant and node.attributes:
        held = node.attributes[0].value
        return held if isinstance(held, Tensor) else None
    return None


def call_arguments(source: Source, call: Node, function: Graph, outer: Arguments) -> Arguments:
    """`outer` are the arguments of the function in which the call stands."""
    defaults = getattr(source.graph_proto(function), "attribute_proto", ())
    arguments = Arguments({default.name: default for default in defaults})
    for proto in source.node_proto(call).attribute:
        given = outer.attributes.get(proto.ref_attr_name) if proto.ref_attr_name else proto
        if given is not None:
            arguments.attributes[proto.name] = given
    for slot, formal in enumerate(function.inputs):
        actual = call.inputs[slot] if slot < len(call.inputs) else None
        if actual is None or actual in outer.omitted:
            arguments.omitted.add(formal)
        elif (tensor := outer.constants.get(actual) or constant_tensor(actual)) is not None:
            arguments.constants[formal] = tensor
    return arguments
