"""Builds the merged model by grafting (copying) the old model's removed nodes into a copy of the new one.

The merged model is only drawn. Types and tensors always come from the model that a part came from.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar, cast

from viewer.compare.diff import Comparison
from viewer.formats.onnx import Source
from viewer.formats.onnx.graphs import build_model
from viewer.formats.onnx.order import sort_nodes
from viewer.grouping.folding import Folding
from viewer.ir import CallStack, Graph, Keys, Model, Node, Use, Value
from viewer.ir.keys import Part

P = TypeVar("P", bound=Part)


class Merged:
    def __init__(self, old: Source, new: Source, comparison: Comparison) -> None:
        self.old, self.new, self.comparison = old, new, comparison
        self.model, self._spare = _rebuilt(new), _rebuilt(old)
        self.source = replace(new, model=self.model)
        self.keys = Keys(self.model)
        """A part of the new model has the same key as in that model."""
        self.grafted: dict[Part, Part] = {}
        """The parts that came from the old model, each with its original."""
        self._from_old: dict[Part, Part] = {}
        self._to_old: dict[Part, Part] = {}
        self._pair()
        self._graft()

    def of_new(self, part: P) -> P:
        return _same_index(self.model, part)

    def of_old(self, part: P) -> P | None:
        """Return the merged part that represents a part of the old model, if there is one."""
        return cast("P | None", self._from_old.get(part))

    def in_new(self, part: P) -> P:
        """Return the new model's part for a merged part that is not grafted."""
        return _same_index(self.new.model, part)

    def in_old(self, part: P, calls: CallStack = ()) -> tuple[P, CallStack] | None:
        parts: list[Part] = [part, *calls]
        found = [self.grafted.get(each) or self._to_old.get(each) for each in parts]
        return None if None in found else (cast("P", found[0]), cast("CallStack", tuple(found[1:])))

    def is_old(self, part: Part, calls: CallStack = ()) -> bool:
        return part in self.grafted or any(call in self.grafted for call in calls)

    def _pair(self) -> None:
        found = self.comparison
        pairs: list[tuple[Part, Part]] = [(a, self.of_new(b)) for a, b in found.graphs.items()]
        pairs += [(a, self.of_new(b)) for a, b in found.values.items()]
        for before, after in found.nodes.items():
            kept = self.of_new(after)
            pairs.append((before, kept))
            # An edge to a removed node keeps its old source, even if another node now produces the value.
            pairs += [(a, b) for a, b in zip(before.outputs, kept.outputs, strict=False) if a and b]
        self._from_old.update(pairs)
        self._to_old.update((here, part) for part, here in pairs)

    def _graft(self) -> None:
        old, found = self.old.model, self.comparison
        new_folding = Folding(self.model, qdq=False)
        nodes = self._move_graphs_and_nodes(Folding(old))
        for node in nodes:
            self._wire(node)
        self._keep_ports()
        for graph in [part for part in self.grafted.values() if isinstance(part, Graph)]:
            cast("Graph", self.of_old(graph)).outputs = [self._value(value) for value in graph.outputs]
        for node in found.removed:
            self._link_former_consumers(node, new_folding)
        for graph in self.model.graphs:
            graph.sorted_nodes = sort_nodes(graph)
        self.keys.extend(self.grafted)

    def _move_graphs_and_nodes(self, folding: Folding) -> list[Node]:
        """Graft the removed graphs and nodes, with the nodes folded into them so that they show their old
        rows.
        """
        old, taken = self.old.model, dict.fromkeys(self.comparison.removed)
        for graph in old.graphs:  # Each graph comes after its parent.
            owner = graph.parent
            # A removed node keeps its subgraphs, even those that also exist under another node of the new
            # model.
            if (owner in taken and self.of_old(owner.graph)) if owner else graph not in self._from_old:
                self._take(graph, self.model.graphs)
                taken.update(dict.fromkeys(graph.nodes))
        pending = list(taken)
        for node in pending:
            for value in node.inputs:
                if value is None or (producer := value.producer) is None or producer in taken:
                    continue
                # A Constant that became an initializer is neither kept nor removed.
                if folding.is_row(value) or producer not in self.comparison.nodes:
                    taken[producer] = None
                    pending.append(producer)
        nodes = [node for node in old.nodes if node in taken and self.of_old(node.graph)]
        for node in nodes:
            here = self._take(node, self.model.nodes)
            here.graph, here.captures = cast("Graph", self.of_old(node.graph)), ()
            here.function = node.function and self.of_old(node.function)
            if here.graph not in self.grafted:
                here.graph.nodes.append(here)
            for value in filter(None, node.outputs):
                self._take_value(value)
        return nodes

    def _take(self, part: P, listed: list[P]) -> P:
        here = _same_index(self._spare, part)
        here.index = len(listed)
        listed.append(here)
        self.grafted[here], self._from_old[part] = part, here
        if isinstance(here, Graph) and isinstance(part, Graph):
            here.values, here.captures = [], ()
            for value in part.values:
                if value.producer is None:
                    self._take_value(value)
        return here

    def _take_value(self, value: Value) -> Value:
        here = self._take(value, self.model.values)
        here.graph, here.uses = cast("Graph", self.of_old(value.graph)), []
        here.graph.values.append(here)
        return here

    def _value(self, value: Value) -> Value:
        """Return the value that a grafted node reads for an old value.

        A weight always comes from the old model.
        """
        here = self.of_old(value)
        if here is not None and (here in self.grafted or not (value.initializer or here.initializer)):
            return here
        here = self._take_value(value)
        if value.producer is not None:
            here.producer = self.of_old(value.producer)
            if here.producer is not None:
                here.producer.outputs.append(here)
        elif value.is_input and value.initializer is None:
            here.graph.inputs.append(here)
        else:
            here.is_input = False
        return here

    def _wire(self, node: Node) -> None:
        here = cast("Node", self.of_old(node))
        here.inputs = [value and self._value(value) for value in node.inputs]
        for slot, value in enumerate(here.inputs):
            if value is not None:
                value.uses.append(Use(here, slot))
                _capture(value, here.graph)

    def _keep_ports(self) -> None:
        """Graft the main graph's inputs and outputs that the new model no longer has."""
        main = self.old.model.main
        for value in main.inputs:
            if self.of_old(value) is None:
                self._value(value)
        names = {value.name for value in self.model.main.outputs}
        kept = set(self.new.model.main.outputs)
        for value in main.outputs:
            is_gone = value.name not in names and self.comparison.values.get(value) not in kept
            if is_gone and (here := self.of_old(value)) is not None and here in self.grafted:
                self.model.main.outputs.append(here)

    def _link_former_consumers(self, node: Node, folding: Folding) -> None:
        for value in filter(None, node.outputs):
            here = self.of_old(value)
            for consumer in filter(None, (self.comparison.nodes.get(use.node) for use in value.uses)):
                host = folding.host(self.of_new(consumer))
                if here is not None and host.graph is here.graph and here not in host.former_reads:
                    host.former_reads = (*host.former_reads, here)


def _capture(value: Value, graph: Graph) -> None:
    while graph is not value.graph and graph.parent is not None:
        for holder in (graph, graph.parent):
            if value not in holder.captures:
                holder.captures = (*holder.captures, value)
        graph = graph.parent.graph


def _rebuilt(source: Source) -> Model:
    """Build a copy of a model whose parts have the same indexes."""
    return build_model(source.proto, source.tensors.for_copy())[0]


def _same_index(model: Model, part: P) -> P:
    parts = (
        model.nodes if isinstance(part, Node) else model.values if isinstance(part, Value) else model.graphs
    )
    return cast("P", parts[part.index])
