"""What every section needs: the model, its shapes and keys, and the calls it is seen through."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from viewer.analysis.details.items import Link
from viewer.model import Calls, Graph, Keys, Model, Node, Value

if TYPE_CHECKING:
    from viewer.analysis.shapes import Shapes
    from viewer.reader.source import Source


class Index:
    """What takes a walk over the whole model to know. Made once, so that no click does."""

    def __init__(self, model: Model) -> None:
        self.functions = [graph for graph in model.graphs if graph.kind == "function"]
        self.training = [graph for graph in model.graphs if graph.kind == "training"]
        self.callers: dict[Graph, list[Node]] = {}
        for node in model.nodes:
            if node.function is not None:
                self.callers.setdefault(node.function, []).append(node)
        self.input_slots: dict[Value, int] = {}
        self.output_slots: dict[Value, list[tuple[Graph, int]]] = {}
        for graph in model.graphs:
            self.input_slots.update((value, slot) for slot, value in enumerate(graph.inputs))
            for slot, value in enumerate(graph.outputs):
                self.output_slots.setdefault(value, []).append((graph, slot))
        counted = (graph for graph in model.graphs if graph.top.kind != "function")
        self.operators = Counter(
            (n.domain, n.op_type) for graph in counted for n in graph.nodes
        ).most_common()
        self.summary: dict[str, Any] | None = None
        """Filled in by the model's panel, which alone needs it."""


# A model's Keys live exactly as long as it does.
_INDEXES: WeakKeyDictionary[Keys, Index] = WeakKeyDictionary()


@dataclass(frozen=True)
class Context:
    source: Source
    shapes: Shapes
    keys: Keys
    calls: Calls = ()

    @property
    def index(self) -> Index:
        if self.keys not in _INDEXES:
            _INDEXES[self.keys] = Index(self.source.model)
        return _INDEXES[self.keys]

    def through(self, calls: Calls) -> Context:
        return replace(self, calls=calls)

    def link(self, part: Node | Value | Graph) -> Link:
        if isinstance(part, Node):
            return Link(part.name, self.keys.of(part, self.calls), part.op_type)
        if isinstance(part, Value):
            return Link(part.name, self.keys.of(part, self.calls))
        # A function is linked to as itself: seen from a call, its key would be that call's.
        return Link(graph_name(part), self.keys.of(part, self.calls if part.parent else ()))


def graph_name(graph: Graph) -> str:
    """A subgraph goes by its attribute, since exporters give most of them the same name."""
    if graph.parent is not None:
        return graph.parent_attribute
    return graph.name + (f":{graph.overload}" if graph.overload else "")
