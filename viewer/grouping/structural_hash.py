"""Finds the groups that are identical in their operators, attributes, weight shapes and edges."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

from viewer.grouping.copies import Copy
from viewer.grouping.folding import Folding, stored_elements, stored_tensor
from viewer.grouping.group import Group
from viewer.ir import Attribute, Graph, Node, Tensor, Value

if TYPE_CHECKING:
    from viewer.grouping.builder import GroupBuilder, Item

# The constant inputs of these operators act as attributes, and most were attributes in earlier opsets.
SET_BY_INPUTS = frozenset(
    """Clip ConstantOfShape Pad Pow ReduceL2 ReduceMax ReduceMean ReduceMin ReduceSum Reshape Split Squeeze
    Tile TopK Unsqueeze""".split()  # noqa: SIM905
)

_Edge = tuple[Node, int, Node, int | None]
"""A drawn producer with its output's slot, and a consumer with its input's slot, as in `Read`."""


class StructuralHash:
    """Gives the same number to nodes, weights or descriptions that have the same structure."""

    def __init__(self, folding: Folding) -> None:
        self._folding = folding
        self._numbers: dict[Hashable, int] = {}
        self._constants: dict[Value, int] = {}
        self._nodes: dict[Node, int] = {}

    def number(self, description: Hashable) -> int:
        return self._numbers.setdefault(description, len(self._numbers))

    def of_node(self, node: Node) -> int:
        if node in self._nodes:
            return self._nodes[node]
        folding = self._folding
        inputs = [
            value and (self._constant(value) if folding.is_row(value) and not folding.origins(value) else "")
            for value in node.inputs
        ]
        return self._nodes.setdefault(node, self._with_inputs(node, tuple(inputs)))

    def _with_inputs(self, node: Node, inputs: Hashable) -> int:
        settings: Hashable = None
        if node.onnx_type in SET_BY_INPUTS:
            given = node.inputs if node.op_type == "ConstantOfShape" else node.inputs[1:]
            settings = tuple(tuple(stored_elements(value) or ()) for value in given)
        bodies = tuple(map(_body, node.subgraphs)) if node.subgraphs else None
        return self.number((_operation(node), inputs, settings, bodies))

    def _constant(self, wanted: Value) -> int:
        """Return the number of a weight, including the folded nodes that compute it."""
        known, passed = self._constants, self._folding.passed_through
        pending = [wanted]
        while wanted not in known:
            value = pending[-1]
            node = value.producer
            if value in passed:
                known[value] = self._constant(passed[value])
            elif (tensor := stored_tensor(value)) is not None or node is None:
                known[value] = self.number(tensor and (tensor.dtype, tensor.shape))
            elif node.op_type == "Constant":
                known[value] = self.number(tuple((a.name, _length(a.value)) for a in node.attributes))
            elif missing := [v for v in node.inputs if v and v not in known]:
                pending += missing
                continue
            elif node.op_type == "Identity" and node.inputs[0]:  # Exporters share equal weights this way.
                known[value] = known[node.inputs[0]]
            else:
                known[value] = self._with_inputs(node, tuple(v and known[v] for v in node.inputs))
            pending.pop()
        return known[wanted]


def _length(held: object) -> int:
    return len(held) if isinstance(held, list | tuple) else 1


def _operation(node: Node) -> Hashable:
    attributes = frozenset(map(attribute_key, node.attributes)) if node.attributes else None
    return node.op_type, node.domain, node.overload, len(node.outputs), attributes


def attribute_key(attribute: Attribute) -> Hashable:
    held = attribute.value
    if attribute.type in ("int", "string") or held is None:
        return attribute.name, held, attribute.reference
    if attribute.type == "ints":
        return attribute.name, tuple(held)
    return attribute.name, tuple(map(_literal, held if attribute.type.endswith("s") else [held]))


def _literal(held: object) -> Hashable:
    if isinstance(held, Tensor):
        return held.dtype, held.shape
    return None if isinstance(held, Graph) else repr(held)


def _body(body: Graph) -> Hashable:
    graphs = body.with_nested()
    weights = [_literal(value.initializer) for graph in graphs for value in graph.values if value.initializer]
    return tuple(_operation(node) for graph in graphs for node in graph.sorted_nodes), tuple(weights)


def find_twins(builder: GroupBuilder, hashes: StructuralHash, *, by_slots: bool = True) -> bool:
    """Set each group's `twins`, and put the children of identical groups in the same order.

    Without `by_slots`, it counts only which children are joined, and not at which nodes and slots. Tell
    whether that made twins of groups that differ.
    """
    wirings: dict[int, object] = {}
    has_false_twins = False
    numbers: dict[Item, int] = {}  # For a group, its structure. For a node, its label in its own group.
    needs: dict[Item, list[_Edge]] = {}
    found: dict[int, tuple[list[Group], list[int]]] = {}
    for group in _inner_first(builder):
        if isinstance(group, Copy):
            template, ports = group.template, group.ports()
            numbers.update(zip(ports, [numbers[template.members[at]] for at in template.ports], strict=True))
            edges = (edge for port in ports for edge in _edges(builder, port))
            needs[group] = [edge for edge in edges if builder.home[edge[0]] is not group]
            numbers[group], group.twins = numbers[template.group], template.group.twins
            group.twins.append(group)
            continue
        labels: dict[Item, int] = {}
        outside = needs[group] = []
        inside: list[_Edge] = []
        for child in group.children:
            inner = []
            for edge in needs.pop(child) if isinstance(child, Group) else _edges(builder, child):
                source = edge[0]
                sibling = source if source in labels else _child_holding(builder, group, source)
                # Ignore outside inputs: one may be a node's output in one layer and a graph input in another.
                if sibling is None:
                    outside.append(edge)
                elif sibling in labels:
                    inner.append(labels[sibling])
                    inside.append(edge)
            if isinstance(child, Group):
                labels[child] = hashes.number((numbers[child], frozenset(inner)))
            else:
                labels[child] = numbers[child] = hashes.number((hashes.of_node(child), tuple(inner)))
        order = list(labels.values())
        wiring = sorted(
            [(numbers[s], out, numbers[n], slot) for s, out, n, slot in inside if slot is not None]
        )
        contents = tuple(sorted(order)), by_slots and tuple(wiring)
        number = numbers[group] = hashes.number((group.class_name, group.pattern, contents))
        has_false_twins |= wirings.setdefault(number, wiring) != wiring
        group.twins, model_order = found.setdefault(number, ([], order))
        group.twins.append(group)
        if order != model_order:
            by_label: dict[int, list[Item]] = {}
            for child in reversed(group.children):
                by_label.setdefault(labels[child], []).append(child)
            group.children = [by_label[label].pop() for label in model_order]
    for twins, _ in found.values():
        twins.sort(key=lambda twin: _end(builder, twin))
    return has_false_twins


def _edges(builder: GroupBuilder, node: Node) -> list[_Edge]:
    return [
        (source, source.outputs.index(value), node, slot)
        for value, slot in builder.folding.reads(node)
        if (source := value.producer) and source in builder.home
    ]


def _inner_first(builder: GroupBuilder) -> Iterator[Group]:
    """Yield each group after the groups inside it, and each copy after its template."""
    done: set[Group] = set()
    for group in reversed(builder.groups(with_copies=True)[1:]):
        if isinstance(group, Copy) and group.template.group not in done:
            early = [each for each in reversed(builder.groups(group.template.group)) if each not in done]
            done.update(early)
            yield from early
        if group not in done:
            done.add(group)
            yield group


def _child_holding(builder: GroupBuilder, group: Group, node: Node) -> Item | None:
    item: Item = node
    parent: Group | None = builder.home[node]
    while parent is not None and parent is not group:
        item, parent = parent, parent.parent
    return item if parent else None


def _end(builder: GroupBuilder, item: Item) -> int:
    while isinstance(item, Group):
        item = item.children[-1]
    return builder.position[item]
