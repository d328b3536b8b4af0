"""Lists the differences between paired vertices, and the vertices that have no partner."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from viewer.compare.diff.attributes import attribute_differences
from viewer.compare.diff.comparison import ChangedNode, Comparison, Difference, Kind
from viewer.compare.diff.contents import Content, comparing_weights
from viewer.compare.diff.interface import opset_table, table_differences
from viewer.compare.diff.network import Network, Vertex, function_name
from viewer.compare.diff.wiring import WiringComparison, rewired
from viewer.ir import Graph, Node, Value, ValueType
from viewer.ir.keys import Part
from viewer.ir.text import counted, type_text
from viewer.ops import input_names
from viewer.shapes.merge import contradicts
from viewer.tensors.elements import finish


class Changes:
    """Fills in a Comparison, except for the model's interface and the change groups."""

    def __init__(self, found: Comparison, old: Network, new: Network, wiring: WiringComparison) -> None:
        self._found, self._old, self._new, self._wiring = found, old, new, wiring
        self._results = {*old.model.main.outputs, *new.model.main.outputs}
        self._opsets = old.model.opsets, new.model.opsets

    def record(self) -> None:
        found = self._found
        for vertex in self._old.vertices:
            if (partner := vertex.partner) is None:
                self._record_unpaired(vertex, is_old=True)
                continue
            self._record_weights(vertex, partner)
            before, after = vertex.part, partner.part
            if isinstance(before, Node) and isinstance(after, Node):
                found.nodes[before] = after
                if differences := list(self._node_differences(before, after)):
                    found.changed.append(ChangedNode(before, after, differences))
            elif isinstance(before, Graph) and isinstance(after, Graph):
                found.graphs[before] = after
                if before.parent is None and before.kind != "main":
                    found.differences += self._function_differences(before, after)
                    self._record_unread_defaults(before, after)
            elif before is None:
                found.differences += self._wiring.differences(
                    "output", [partner.name], vertex.reads, partner.reads
                )
        for vertex in self._new.vertices:
            if vertex.partner is None:
                self._record_unpaired(vertex, is_old=False)
        for (value, now), contents in self._wiring.unverified.items():
            self._record_weight(value, now, "", *contents)
        found.changed.sort(key=lambda change: change.new.index)

    def _record_unpaired(self, vertex: Vertex, *, is_old: bool) -> None:
        found, part = self._found, vertex.part
        if isinstance(part, Node):
            (found.removed if is_old else found.added).append(part)
        elif isinstance(part, Value) and part.initializer is not None:
            (found.weights_removed if is_old else found.weights_added).append(part)
        elif isinstance(part, Graph) and part.parent is None:
            text = counted(len(part.nodes), "node")
            sides = (text, None) if is_old else (None, text)
            kind: Kind = "function" if part.kind == "function" else "graph"
            found.differences.append(Difference(kind, vertex.name, *sides))

    def _record_weights(self, old: Vertex, new: Vertex) -> None:
        if old.content and new.content and old.values[0] and new.values[0]:
            self._record_weight(old.values[0], new.values[0], "", old.content, new.content)
        elif isinstance(old.part, Node) and isinstance(new.part, Node):
            for name in {**old.settings.weights, **new.settings.weights}:
                if (before := old.settings.content(name)) and (after := new.settings.content(name)):
                    self._record_weight(old.part, new.part, name, before, after)

    def _record_weight(self, old: Part, new: Part, attribute: str, before: Content, after: Content) -> None:
        if change := finish(comparing_weights(old, new, attribute, before, after)):
            (self._found.weights_unknown if change.problem else self._found.weights_changed).append(change)

    def _record_unread_defaults(self, old: Graph, new: Graph) -> None:
        defaults = self._new.of[new].settings.given
        for name, before in self._old.of[old].settings.given.items():
            if name in defaults and before.may_equal(defaults[name]):
                for contents in zip(before.tensors, defaults[name].tensors, strict=True):
                    self._record_weight(old, new, name, *contents)

    def _node_differences(self, old: Node, new: Node) -> Iterator[Difference]:
        before, after = self._old.of[old], self._new.of[new]
        if before.content:
            return
        called, now_called = old.function, new.function
        if called and now_called and self._old.of[called].partner is not self._new.of[now_called]:
            yield Difference("operator", "function", function_name(called), function_name(now_called))
        yield from attribute_differences(before.settings, after.settings)
        if not all(self._wiring.agree(*slot) for slot in zip_longest(old.inputs, new.inputs)):
            names = input_names(new if len(new.inputs) >= len(old.inputs) else old)
            names = [name or f"input {slot}" for slot, name in enumerate(names)]
            yield from self._wiring.differences("wiring", names, old.inputs, new.inputs)
        for slot, (made, now) in enumerate(zip_longest(old.outputs, new.outputs)):
            if made is None or now is None:
                if made is not now:
                    yield rewired("wiring", f"output {slot}", made, now)
            elif made not in self._results or now not in self._results:
                yield from self._type_differences(f"output {slot}", made, now)
        for body in old.subgraphs:
            partner = self._old.of[body].partner
            if partner and isinstance(partner.part, Graph):
                yield from self._body_differences(body.parent_attribute, body, partner.part)

    def _body_differences(self, name: str, old: Graph, new: Graph) -> Iterator[Difference]:
        for slot, (before, after) in enumerate(zip_longest(old.inputs, new.inputs)):
            label = f"{name} input {slot}"
            if before and after and self._wiring.values.get(before) == after:
                yield from self._type_differences(label, before, after)
            else:
                yield rewired("wiring", label, before, after)
        labels = [f"{name} output {slot}" for slot in range(max(len(old.outputs), len(new.outputs)))]
        yield from self._wiring.differences("wiring", labels, old.outputs, new.outputs)

    def _function_differences(self, old: Graph, new: Graph) -> Iterator[Difference]:
        name, settings = function_name(new), (self._old.of[old].settings, self._new.of[new].settings)
        for difference in self._body_differences(name, old, new):
            yield replace(difference, kind="function" if new.kind == "function" else "graph")
        for difference in attribute_differences(*settings):
            yield replace(difference, kind="function", name=f"{name} default of {difference.name}")
        parameters = [dict.fromkeys(graph.parameters, "declared") for graph in (old, new)]
        yield from table_differences("function", parameters[0], parameters[1], f"{name} attribute ")
        # A function whose opset only follows the model's has no change of its own.
        own = [
            domain
            for domain in old.opsets.keys() & new.opsets.keys()
            if (old.opsets[domain], new.opsets[domain]) != tuple(side.get(domain) for side in self._opsets)
        ]
        before, after = (opset_table({key: graph.opsets[key] for key in sorted(own)}) for graph in (old, new))
        yield from table_differences("function", before, after, f"{name} opset ")

    def _type_differences(self, name: str, old: Value, new: Value) -> Iterator[Difference]:
        if self._wiring.values.get(old) is new and _contradict(old.declared, new.declared):
            yield Difference("type", name, type_text(old.declared), type_text(new.declared), old, new)


def _contradict(old: ValueType | None, new: ValueType | None) -> bool:
    """Tell whether two declared types of an intermediate value contradict each other.

    These declarations are optional, so adding detail or renaming a dim does not count as a change.
    """
    if old is None or new is None:
        return False
    # Unlike shape inference, a comparison tells a sparse tensor from a dense one.
    return contradicts(old, new) or old.kind != new.kind or _contradict(old.element, new.element)
