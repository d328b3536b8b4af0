"""Builds the search index in small steps, so that a worker can answer other queries between them."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from viewer.grouping import Group, Structure
from viewer.inspector.index.columns import Facts, Kind, SearchIndex
from viewer.inspector.index.facts import node_facts, value_facts
from viewer.ir import CallStack, Graph, Keys, Model, Node, Value
from viewer.ir.crossings import Crossings

if TYPE_CHECKING:
    from viewer.shapes import Shapes


class IndexBuilder:
    def __init__(
        self,
        model: Model,
        keys: Keys,
        structure: Structure,
        shapes: Shapes,
        crossings: Crossings | None = None,
    ) -> None:
        self._model, self._keys, self._structure, self._shapes = model, keys, structure, shapes
        self._crossings = crossings or Crossings(model)
        self._index = SearchIndex()
        self._kinds: list[Kind] = []
        self._texts: dict[str, int] = {}
        self._facts: dict[Facts, int] = {}
        self._entries: dict[CallStack, dict[Node | Value, int]] = defaultdict(dict)
        self._work = self._build()

    def advance(self, seconds: float) -> SearchIndex | None:
        """Work for about `seconds`. Return the index if it is complete, and otherwise None."""
        deadline = time.perf_counter() + seconds
        for _ in self._work:
            if time.perf_counter() >= deadline:
                return None
        return self._index

    def _build(self) -> Iterator[None]:
        called = {node.function for node, _ in self._crossings.entered}
        for graph in self._model.graphs:
            if graph.parent is None:
                kind = Kind.FUNCTION if graph.kind == "function" else Kind.GRAPH
                yield from self._graph(graph, (), Kind.DEFINITION if graph in called else kind, 0)
        yield from self._wire()
        index = self._index
        index.kinds, index.texts, index.facts = "".join(self._kinds), [*self._texts], [*self._facts]
        self._entries.clear()

    def _graph(self, graph: Graph, calls: CallStack, kind: Kind, depth: int) -> Iterator[None]:
        note = graph.kind if graph.parent is None else graph.name
        self._add(kind, depth, graph.parent_attribute or graph.name, Facts(note), self._keys.of(graph, calls))
        for value in graph.inputs:
            if value.is_input:
                self._value(value, calls, depth + 1)
        # Use a stack instead of recursion, because resuming nested generators gets slower with their depth.
        waiting = [(child, depth + 1) for child in reversed(self._structure.children(graph))]
        while waiting:
            part, level = waiting.pop()
            if isinstance(part, Group):
                self._group(part, calls, level)
                waiting += [(child, level + 1) for child in reversed(part.children)]
            else:
                yield from self._node(part, calls, level)
        placed = self._entries[calls]
        for value in graph.values:
            if value not in placed:
                self._value(value, calls, depth + 1)
                yield

    def _group(self, group: Group, calls: CallStack, depth: int) -> None:
        is_repeat = group.kind == "run"
        note = " · ".join(dict.fromkeys(filter(None, (group.class_name, group.pattern))))
        name = group.name if is_repeat else group.path or group.name
        key = self._structure.key(group, calls)
        self._add(Kind.RUN if is_repeat else Kind.GROUP, depth, name, Facts(note, label=group.name), key)

    def _node(self, node: Node, calls: CallStack, depth: int) -> Iterator[None]:
        is_entered = (node, calls) in self._crossings.entered
        kind = Kind.FOLDED if node in self._structure.folding.hidden else Kind.NODE
        self._entries[calls][node] = len(self._kinds)
        facts = node_facts(node, calls)
        self._add(Kind.ENTERED if is_entered else kind, depth, node.name, facts, self._keys.of(node), "n:")
        for value in node.outputs:
            if value is not None:
                self._value(value, calls, depth + 1, node.name)
        for value in node.inputs:
            if value is not None and value.producer is None and value.initializer and not value.is_input:
                self._value(value, calls, depth + 1)
        yield
        for graph in node.subgraphs:
            yield from self._graph(graph, calls, Kind.GRAPH, depth + 1)
        if is_entered and node.function is not None and not node.subgraphs:
            yield from self._graph(node.function, (*calls, node), Kind.BODY, depth + 1)

    def _value(self, value: Value, calls: CallStack, depth: int, producer_name: str = "") -> None:
        placed = self._entries[calls]
        if value in placed:
            return
        placed[value] = len(self._kinds)
        if value.producer is not None:
            kind = Kind.RESULT
        else:
            kind = Kind.INPUT if value.is_input else Kind.WEIGHT if value.initializer else Kind.UNDEFINED
        facts = value_facts(value, self._shapes.of(value, calls), calls)
        self._add(kind, depth, value.name, facts, self._keys.of(value), "v:", producer_name)

    def _add(
        self,
        kind: Kind,
        depth: int,
        name: str,
        facts: Facts,
        key: str,
        usual: str = "",
        producer_name: str = "",
    ) -> None:
        index, texts = self._index, self._texts
        step = key[key.rfind(">") + 1 :]
        if not usual or step != usual + name:
            index.steps[len(self._kinds)] = step
        if producer_name and name.startswith(producer_name):
            cut = len(producer_name)
            index.heads.append(-1)
        else:
            cut = name.rfind("/") + 1
            index.heads.append(texts.setdefault(name[:cut], len(texts)))
        index.tails.append(texts.setdefault(name[cut:], len(texts)))
        index.about.append(self._facts.setdefault(facts, len(self._facts)))
        index.depths.append(depth)
        self._kinds.append(kind)

    def _wire(self) -> Iterator[None]:
        index, entries = self._index, self._entries
        nodes: list[tuple[Node, CallStack] | None] = [None] * len(self._kinds)
        for calls, placed in entries.items():
            for part, entry in placed.items():
                if isinstance(part, Node):
                    nodes[entry] = part, calls
                    yield
        for entry, instance in enumerate(nodes):
            if instance is None:
                continue
            node, placed = instance[0], entries[instance[1]]
            inputs = [entry - placed[value] for value in node.inputs if value is not None and value in placed]
            index.reads += (len(inputs), *inputs)
            if self._kinds[entry] is Kind.FOLDED:
                index.hosts.append(placed.get(self._structure.folding.host(node), entry) - entry)
            yield
        for link in self._crossings.links:
            if all(part in entries[calls] for part, calls in link):
                index.links += (entries[calls][part] for part, calls in link)
            yield
