"""Nodes as one particular function call sees them.

A function's body is stored once, but its shapes, attributes and optional inputs can differ from call to
call. So an analysis works on an instance: a node, value or graph together with its call stack.
"""

from __future__ import annotations

import math
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

from viewer.ir.graph import Attribute, CallStack, Graph, Node, Value

_Part_co = TypeVar("_Part_co", covariant=True)
_Item = TypeVar("_Item")


class Instance(NamedTuple, Generic[_Part_co]):
    """Any part of a model (a node, value, graph or group) with its call stack."""

    part: _Part_co
    calls: CallStack = ()


class NodeInstance(NamedTuple):
    """A node with its call stack."""

    node: Node
    calls: CallStack = ()

    @property
    def parent(self) -> NodeInstance | None:
        """Return the control-flow node or the function call that contains this node."""
        if self.node.graph.parent is not None:
            return NodeInstance(self.node.graph.parent, self.calls)
        return NodeInstance(self.calls[-1], self.calls[:-1]) if self.calls else None

    def attribute(self, name: str) -> Attribute | None:
        """Return the attribute of this name, with a reference resolved through the call stack."""
        found = self.node.attribute(name)
        return found and resolve_attribute(found, self.node, self.calls)

    def setting(self, name: str, default: Any = None) -> Any:
        """Return an attribute's value, or `default` if neither the node nor its callers give one."""
        found = self.attribute(name)
        return default if found is None or found.value is None else found.value

    def argument(self, slot: int) -> Value | None:
        """Follow an input out to the value that the callers pass. Return None if it is omitted."""
        return passed_value(self.node.input(slot), self.calls)[0]

    def has_input(self, slot: int) -> bool:
        return self.argument(slot) is not None


def passed_value(value: Value | None, calls: CallStack) -> tuple[Value | None, CallStack]:
    """Follow a function's input out to the value that the callers pass, and give that value's call stack."""
    while value and calls and (function := calls[-1].function) and value in function.inputs:
        value, calls = calls[-1].input(function.inputs.index(value)), calls[:-1]
    return value, calls


def node_instances(
    graphs: Iterable[Graph],
    calls: CallStack = (),
    *,
    functions: Container[Graph] | None = None,
    limit: float = math.inf,
) -> list[NodeInstance]:
    """List the nodes of the graphs, of their subgraphs, and of each called function once per call.

    A call comes before the nodes of its function, and a recursive call is not followed again. Nested calls
    can multiply a small file's nodes without bound, so give either the `functions` to enter (see
    `expandable_functions`) or a `limit`, the number of instances after which no call is entered.
    """
    found: list[NodeInstance] = []
    scopes = [(graph, calls) for graph in graphs]
    for top, stack in scopes:
        if len(found) >= limit and stack is not calls:
            break
        nodes = [node for graph in top.with_nested() for node in graph.nodes]
        found += [NodeInstance(node, stack) for node in nodes]
        scopes += [
            (node.function, (*stack, node))
            for node in nodes
            if node.function and node not in stack and (functions is None or node.function in functions)
        ]
    return found


def resolve_attribute(attribute: Attribute, node: Node, calls: CallStack) -> Attribute | None:
    """Resolve an attribute reference to the caller's value, or else to the function's default.

    Return None if neither exists. If the call stack ends first, the result is still a reference.
    """
    found = trace_reference(attribute, node, calls)[0]
    return found if found is None or found is attribute else replace(found, name=attribute.name)


def trace_reference(
    attribute: Attribute, node: Node, calls: CallStack
) -> tuple[Attribute | None, CallStack | None]:
    """Find the attribute that supplies a reference's value, under its own name.

    Also return the call stack down to the call that has this attribute, or None for a function default.
    """
    if not attribute.reference or not calls:
        return attribute, ()
    call = calls[-1]
    given = call.attribute(attribute.reference)
    if given is not None:
        found, holder = trace_reference(given, call, calls[:-1])
        if found is not None:
            return found, calls if found is given else holder
    return node.graph.top.parameters.get(attribute.reference), None


def bind_attributes(node: Node, items: Iterable[_Item], arguments: Mapping[str, _Item]) -> dict[str, _Item]:
    """Resolve all references of a node at once, for code that descends into calls and keeps their arguments.

    `items` has one entry for each attribute, such as its protobuf. A reference takes its entry from
    `arguments` instead, and is left out if there is none.
    """
    found = {}
    for attribute, item in zip(node.attributes, items, strict=False):
        if not attribute.reference:
            found[attribute.name] = item
        elif attribute.reference in arguments:
            found[attribute.name] = arguments[attribute.reference]
    return found
