"""Lists the node instances that a runtime would load, with their attributes, types and constant inputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from onnx import AttributeProto

from viewer.formats.onnx import Source
from viewer.ir import CallStack, Dim, Element, Node, Tensor, Value, ValueType
from viewer.ir.constants import constant_elements, constant_tensor
from viewer.ir.expansion import expandable_functions
from viewer.ir.instances import bind_attributes, node_instances
from viewer.shapes import Shapes
from viewer.shapes.calls import Arguments, call_arguments


@dataclass(frozen=True, slots=True, eq=False)
class ResolvedInstance:
    node: Node
    calls: CallStack
    arguments: Arguments
    source: Source
    shapes: Shapes

    @property
    def operator(self) -> str:
        return f"{self.node.domain}.{self.node.op_type}" if self.node.domain else self.node.op_type

    @property
    def opset(self) -> int | None:
        return self.node.graph.opsets.get(self.node.domain)

    @property
    def inputs(self) -> list[Value | None]:
        return [None if value in self.arguments.omitted else value for value in self.node.inputs]

    def input(self, slot: int) -> Value | None:
        return self.inputs[slot] if slot < len(self.node.inputs) else None

    def attributes(self) -> dict[str, AttributeProto]:
        """Returns the attributes by name, with references resolved.

        Use the keys: the protobuf of a resolved attribute has the caller's name for it.
        """
        protos = self.source.node_proto(self.node).attribute
        return bind_attributes(self.node, protos, self.arguments.attributes)

    def integer(self, attribute: str, default: int) -> int:
        found = self.attributes().get(attribute)
        return default if found is None else found.i

    def word(self, attribute: str, default: str) -> str:
        found = self.attributes().get(attribute)
        return default if found is None else found.s.decode(errors="replace")

    def type_of(self, value: Value | None) -> ValueType | None:
        return None if value is None else self.shapes.of(value, self.calls)

    def dtype(self, slot: int) -> str | None:
        known = self.type_of(self.input(slot))
        return known.dtype if known else None

    def shape(self, slot: int) -> tuple[Dim, ...] | None:
        known = self.type_of(self.input(slot))
        return known.shape if known else None

    def rank(self, slot: int) -> int | None:
        return None if (shape := self.shape(slot)) is None else len(shape)

    def stored(self, value: Value) -> Tensor | None:
        if value.is_input and not self.calls:
            return None
        return self.arguments.constants.get(value) or constant_tensor(value, defaults="fixed_shape")

    def elements(self, value: Value | None) -> Sequence[Element] | None:
        """Returns the elements of a small constant, or None for any other value."""
        tensor = value and self.stored(value)
        return tensor.elements() if tensor else constant_elements(value, defaults="never")


def resolved_instances(source: Source, shapes: Shapes) -> list[ResolvedInstance]:
    """Lists every node, and the nodes of a function once for each call.

    A call comes before the nodes of its function, and a recursive call is not followed.
    """
    followed = set(expandable_functions(source.model, source.model.main))
    instances, arguments = list[ResolvedInstance](), dict[CallStack, Arguments]({(): Arguments()})
    for node, calls in node_instances([source.model.main], functions=followed):
        instances.append(ResolvedInstance(node, calls, arguments[calls], source, shapes))
        if node.function and node.function in followed:
            arguments[*calls, node] = call_arguments(source, node, node.function, arguments[calls])
    return instances
