"""The inputs that every section needs: the model, its shapes and keys, and the current call stack."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

from viewer.formats.document import Document
from viewer.grouping import Structure
from viewer.inspector.details.items import Link
from viewer.ir import Binding, CallStack, Graph, Keys, Model, Node, Value
from viewer.ir.caches import CacheTensor, find_kv_cache, returned_through
from viewer.ir.collector import collector_paused
from viewer.shapes import Shapes
from viewer.tensors.weights import weights


class ModelLookups:
    """Tables that need a pass over the whole model. They are built once, so that each click is fast."""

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
        self.nodes = [node for graph in model.main.with_nested() for node in graph.nodes]
        """The nodes of the main graph and of the graphs nested in it."""
        self.operators = Counter((node.domain, node.op_type) for node in self.nodes).most_common()
        self.bindings: dict[Value | str, list[Binding]] = {}
        for binding in model.bindings:
            for end in {binding.subject, binding.partner}:
                self.bindings.setdefault(end, []).append(binding)
        self.cache = find_kv_cache(model.main)
        self.cache_tensors: dict[Value, CacheTensor] = {}
        """The cache's inputs and outputs, also as the branches of an If return them."""
        for tensor in self.cache.tensors if self.cache else ():
            ends = [tensor.past, *returned_through([tensor.present] if tensor.present else [])]
            self.cache_tensors.update((value, tensor) for value in ends if value)
        self._model = model

    @cached_property
    def weight_totals(self) -> tuple[int, int]:
        """Return the total parameters and the total bytes of all weights."""
        with collector_paused():
            stored = list(weights(self._model))
        return sum(weight.parameters for weight in stored), sum(weight.nbytes or 0 for weight in stored)

    @cached_property
    def generators(self) -> list[Node]:
        return [node for node in self.nodes if node.op_type == "ConstantOfShape"]


# The cache is keyed by Keys, which lives exactly as long as its model.
_LOOKUPS: WeakKeyDictionary[Keys, ModelLookups] = WeakKeyDictionary()


@dataclass(frozen=True)
class Context:
    source: Document
    shapes: Shapes
    keys: Keys
    structure: Structure
    calls: CallStack = ()

    @cached_property
    def index(self) -> ModelLookups:
        if self.keys not in _LOOKUPS:
            _LOOKUPS[self.keys] = ModelLookups(self.source.model)
        return _LOOKUPS[self.keys]

    def through(self, calls: CallStack) -> Context:
        return self if calls == self.calls else replace(self, calls=calls)

    def link(self, part: Node | Value | Graph) -> Link:
        if isinstance(part, Node):
            return Link(part.name, self.keys.of(part, self.calls), part.op_type)
        if isinstance(part, Value):
            return Link(part.name, self.keys.of(part, self.calls))
        # Link to a function without the call stack. With it, the key would be that of the call.
        return Link(graph_name(part), self.keys.of(part, self.calls if part.parent else ()))


def graph_name(graph: Graph) -> str:
    """Return a graph's display name. A subgraph uses its attribute's name, as exporters reuse graph names."""
    if graph.parent is not None:
        return graph.parent_attribute
    return graph.name + (f":{graph.overload}" if graph.overload else "")
