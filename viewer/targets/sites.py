"""Every node that a runtime would meet, those in functions once for each call."""

from __future__ import annotations

from dataclasses import dataclass

from onnx import AttributeProto

from viewer.formats.onnx import Source
from viewer.ir import Calls, Element, Graph, Node, Tensor, Value, ValueType
from viewer.shapes import Shapes
from viewer.shapes.calls import Arguments, call_arguments, constant_tensor, expandable_functions


@dataclass(frozen=True, slots=True, eq=False)
class Site:
    node: Node
    calls: Calls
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
        """With references resolved. Such an attribute goes by the caller's name for it: use the key."""
        given = self.arguments.attributes
        return {
            each.name: given[each.ref_attr_name] if each.ref_attr_name else each
            for each in self.source.node_proto(self.node).attribute
            if not each.ref_attr_name or each.ref_attr_name in given
        }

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

    def rank(self, slot: int) -> int | None:
        known = self.type_of(self.input(slot))
        return None if known is None or known.shape is None else len(known.shape)

    def stored(self, value: Value) -> Tensor | None:
        return (
            None
            if value.is_input and not self.calls
            else (self.arguments.constants.get(value) or constant_tensor(value))
        )

    def elements(self, value: Value | None) -> list[Element] | None:
        """Those of a small constant."""
        if value is None:
            return None
        if tensor := self.stored(value):
            return tensor.elements()
        maker = value.producer
        if maker and (maker.domain, maker.op_type) == ("", "Constant") and maker.attributes:
            held = maker.attributes[0]
            if held.value is not None and held.type in ("int", "float", "ints", "floats"):
                return list(held.value) if held.type.endswith("s") else [held.value]
        return None


def sites_of(source: Source, shapes: Shapes) -> list[Site]:
    """A call comes before the nodes of its function. One that recurses is not followed."""
    followed = set(expandable_functions(source.model, source.model.main))
    sites: list[Site] = []
    scopes: list[tuple[Graph, Calls, Arguments]] = [(source.model.main, (), Arguments())]
    for top, calls, arguments in scopes:
        for graph in top.with_nested():
            for node in graph.nodes:
                sites.append(Site(node, calls, arguments, source, shapes))
                if node.function and node.function in followed:
                    inner = call_arguments(source, node, node.function, arguments)
                    scopes.append((node.function, (*calls, node), inner))
    return sites
