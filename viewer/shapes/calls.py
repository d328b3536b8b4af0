"""The arguments that a call passes to a function's body."""

from __future__ import annotations

from dataclasses import dataclass, field

from onnx import AttributeProto

from viewer.formats.onnx import Source
from viewer.ir import Graph, Node, Tensor, Value
from viewer.ir.constants import constant_tensor
from viewer.ir.instances import bind_attributes


@dataclass(slots=True)
class Arguments:
    attributes: dict[str, AttributeProto] = field(default_factory=dict)
    constants: dict[Value, Tensor] = field(default_factory=dict)
    """The function inputs that receive a stored tensor in this call."""
    omitted: set[Value] = field(default_factory=set)


def call_arguments(source: Source, call: Node, function: Graph, outer: Arguments) -> Arguments:
    """Bind a call's attributes and inputs. `outer` has the arguments of the function that makes the call."""
    defaults = getattr(source.graph_proto(function), "attribute_proto", ())
    arguments = Arguments({default.name: default for default in defaults})
    arguments.attributes |= bind_attributes(call, source.node_proto(call).attribute, outer.attributes)
    for slot, formal in enumerate(function.inputs):
        actual = call.input(slot)
        if actual is None or actual in outer.omitted:
            arguments.omitted.add(formal)
        elif tensor := outer.constants.get(actual) or constant_tensor(actual, defaults="fixed_shape"):
            arguments.constants[formal] = tensor
    return arguments
