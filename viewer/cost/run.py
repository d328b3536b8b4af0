"""Count the multiply-accumulates and activation memory of one run, including subgraphs and calls."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from viewer.cost import unknown
from viewer.cost.attention_macs import UPPER_BOUNDS
from viewer.cost.macs import RULES, node_macs
from viewer.cost.sizes import SizeResolver
from viewer.cost.unknown import Tally, UnknownError
from viewer.formats.document import Document
from viewer.grouping.folding import is_random
from viewer.ir import CallStack, Graph, Node, Value
from viewer.ir.collector import collector_paused
from viewer.shapes import Shapes

_DEEPEST = 100
"""The deepest nesting of calls and subgraphs together. It keeps recursion within Python's limit."""
_REPEATING = frozenset({"Loop", "Scan", "SequenceMap"})
_COSTLIER_BRANCH = "Where an If's condition is not known, its costlier branch is counted."
_FITTING_BRANCH = "Where only one branch of an If can run at these sizes, that branch is counted."
_MOST_KEYS = "Sparse and paged attention is counted with the most keys that it can read."
OVERESTIMATES = frozenset({_COSTLIER_BRANCH, _MOST_KEYS})
"""The notes that make a total an upper bound."""

Operator = tuple[str, str]


class NodeCost(NamedTuple):
    macs: int | None
    """The node's MACs, including those of its subgraphs or function."""
    activation_bytes: int | None
    bodies: tuple[GraphCost, ...]


@dataclass(slots=True)
class GraphCost:
    """The cost of one run of a graph. Calls that give a function the same shapes share one GraphCost."""

    graph: Graph
    nodes: dict[Node, NodeCost] = field(default_factory=dict)
    macs: Tally = field(default_factory=Tally)
    by_operator: Counter[Operator] = field(default_factory=Counter)
    uncounted: set[Operator] = field(default_factory=set)
    peak: Tally = field(default_factory=Tally)
    peak_node: Node | None = None
    fixed_outputs: tuple[bool, ...] = ()
    """For each output, whether it depends only on weights."""
    times: dict[Graph, int] = field(default_factory=dict)
    """For each body that `macs` includes, how often one run of its node counts it."""

    def of_operator(self, operator: Operator) -> int | None:
        return None if operator in self.uncounted else self.by_operator[operator]

    @property
    def behind_failure(self) -> int:
        """Count the nodes and values that are left out because some node's operands do not fit."""
        gaps = (tally.left_out.get(unknown.AFTER_FAILURE) for tally in (self.macs, self.peak))
        return sum(gap.count for gap in gaps if gap)


def run_cost(source: Document, shapes: Shapes) -> GraphCost:
    """Count the cost of the main graph. Calls, If and loops are followed only if `shapes` are refined."""
    with collector_paused():
        return _Run(SizeResolver(source, shapes)).graph(source.model.main, (), set(), 0)


class _Run:
    def __init__(self, measure: SizeResolver) -> None:
        self._measure = measure
        self._calls: dict[tuple[int, frozenset[Value]], GraphCost] = {}

    def graph(self, graph: Graph, calls: CallStack, fixed: set[Value], depth: int) -> GraphCost:
        """Count one graph.

        `fixed` collects the values that depend only on weights: they are not activations.
        """
        cost = GraphCost(graph)
        fixed.update(value for value in graph.values if value.initializer is not None)
        last_consumer = {v: n for n in graph.sorted_nodes for v in self._reads(n, calls) if v}
        results = set(graph.outputs)
        # A body's inputs are its caller's values, which are counted there.
        fed = [value for value in graph.inputs if value not in fixed] if graph.kind == "main" else []
        live = {value: self._bytes(value, calls, cost.peak) or 0 for value in fed}
        cost.peak.counted = held = sum(live.values())
        held -= sum(live.pop(v) for v in fed if v not in last_consumer and v not in results)
        for node in graph.sorted_nodes:
            macs, bodies, running = self._node(node, calls, fixed, depth, cost)
            fixed.update(_fixed_outputs(node, fixed, bodies))
            made = {
                value: self._output_bytes(value, slot, running, calls, cost.peak)
                for slot, value in enumerate(node.outputs)
                if value and value not in fixed
            }
            own = sum(size or 0 for size in made.values())
            cost.nodes[node] = NodeCost(macs, None if None in made.values() else own, bodies)
            inner = max((body.peak.counted for body in running), default=0)
            for body in running:
                cost.peak.merge_unknowns(body.peak)
            # A branch or function shares its outputs with the node. A loop stores its outputs separately.
            during = held + (own + inner if bodies and node.onnx_type in _REPEATING else max(own, inner))
            if during > cost.peak.counted:
                cost.peak.counted, cost.peak_node = during, node
            live.update((value, size or 0) for value, size in made.items())
            held += own
            for value in (*node.inputs, *node.captures, *made):
                if value and value not in results and last_consumer.get(value, node) is node:
                    held -= live.pop(value, 0)
        cost.fixed_outputs = tuple(value in fixed for value in graph.outputs)
        return cost

    def _reads(self, node: Node, calls: CallStack) -> list[Value | None]:
        """List the values that a node reads. A subgraph that never runs reads nothing."""
        bodies = [body for body in node.subgraphs if self._measure.shapes.runs(body, calls) != 0]
        if len(bodies) == len(node.subgraphs):
            return [*node.inputs, *node.captures]
        read = {v for body in bodies for each in body.nodes for v in (*each.inputs, *each.captures)}
        read.update(v for body in bodies for v in body.outputs)
        return [*node.inputs, *filter(read.__contains__, node.captures)]

    def _output_bytes(
        self, value: Value, slot: int, running: tuple[GraphCost, ...], calls: CallStack, peak: Tally
    ) -> int | None:
        """Count a node's output. That of an If is the largest that a branch which may run gives."""
        node = value.producer
        if running and node and (node.domain, node.op_type) == ("", "If") and node.function is None:
            with suppress(UnknownError, IndexError):
                sizes = {self._measure.byte_count(body.graph.outputs[slot], calls) for body in running}
                if len(sizes) > 1:
                    peak.notes.add(_COSTLIER_BRANCH)
                return max(sizes)
        return self._bytes(value, calls, peak)

    def _bytes(self, value: Value, calls: CallStack, peak: Tally) -> int | None:
        try:
            return self._measure.byte_count(value, calls)
        except UnknownError as error:
            peak.leave_out(error, value, calls)
            return None

    def _node(
        self, node: Node, calls: CallStack, fixed: set[Value], depth: int, cost: GraphCost
    ) -> tuple[int | None, tuple[GraphCost, ...], tuple[GraphCost, ...]]:
        """Add a node's MACs to `cost`. Return the MACs, the node's bodies, and the bodies that may run."""
        operator = node.domain, node.op_type
        bodies: tuple[GraphCost, ...] = ()
        try:
            if node.function is None and (not node.subgraphs or operator in RULES):
                if macs := node_macs(self._measure, node, calls):
                    cost.macs.counted += macs
                    cost.by_operator[operator] += macs
                    if node.op_type in UPPER_BOUNDS:
                        cost.macs.notes.add(_MOST_KEYS)
                return macs, (), ()
            bodies = self._bodies(node, calls, fixed, depth + 1)
            if node.function is not None:
                return _include(cost, bodies[0], 1), bodies, bodies
            runs = [self._measure.shapes.runs(body.graph, calls) for body in bodies]
            running = tuple(body for body, count in zip(bodies, runs, strict=True) if count != 0)
            if node.standard_type == "If":
                fitting = tuple(body for body in running if not body.behind_failure)
                if 0 < len(fitting) < len(running):
                    running = fitting
                    cost.macs.notes.add(_FITTING_BRANCH)
                    cost.peak.notes.add(_FITTING_BRANCH)
                return _include_costlier(cost, running), bodies, running
            if (dialect := node.graph.dialect) and dialect.is_call(node):
                return _include(cost, bodies[0], 1), bodies, running
            if dialect and node.onnx_type in _REPEATING:
                trip_count = dialect.trip_count(node, self._measure.dims_in(calls))
                return _include_loop(cost, bodies, trip_count), bodies, running
            if node.domain or node.op_type not in _REPEATING or len(bodies) > 1:
                raise UnknownError(unknown.NO_RULE)
            if isinstance(trips := runs[0], int) or bodies[0].macs.value == 0:
                return _include(cost, bodies[0], trips if isinstance(trips, int) else 0), bodies, running
            cost.macs.merge_unknowns(bodies[0].macs)
            symbols = self._measure.symbols_in(trips)
            raise UnknownError(unknown.NOT_SET if symbols else unknown.OPEN_TRIPS, symbols)
        except UnknownError as error:
            cost.macs.leave_out(error, node, calls)
            if error.reason == unknown.NOT_FOLLOWED:
                cost.peak.leave_out(error, node, calls)
            cost.uncounted.add(operator)
            for body in bodies:
                cost.uncounted.update(body.by_operator, body.uncounted)
            return None, bodies, bodies

    def _bodies(self, node: Node, calls: CallStack, fixed: set[Value], depth: int) -> tuple[GraphCost, ...]:
        function = node.function
        if depth > _DEEPEST:
            raise UnknownError(unknown.NOT_FOLLOWED)
        if function is None:
            return tuple(self.graph(body, calls, fixed, depth) for body in node.subgraphs)
        identity = self._measure.shapes.call_identity(calls := (*calls, node))
        if identity is None:
            raise UnknownError(unknown.NOT_FOLLOWED)
        varying = {
            formal for formal, v in zip(function.inputs, node.inputs, strict=False) if v and v not in fixed
        }
        key = identity, frozenset(function.inputs) - varying
        if key not in self._calls:
            self._calls[key] = self.graph(function, calls, set(key[1]), depth)
        return (self._calls[key],)


def _fixed_outputs(node: Node, fixed: set[Value], bodies: tuple[GraphCost, ...]) -> list[Value]:
    if node.function is not None and bodies:
        return [
            v for v, is_fixed in zip(node.outputs, bodies[0].fixed_outputs, strict=False) if v and is_fixed
        ]
    if node.subgraphs or is_random(node) or not all(v is None or v in fixed for v in node.inputs):
        return []
    return [value for value in node.outputs if value]


def _include(cost: GraphCost, body: GraphCost, times: int) -> int | None:
    cost.times[body.graph] = times
    if not times:
        return 0
    cost.macs.counted += times * body.macs.counted
    cost.macs.merge_unknowns(body.macs)
    cost.by_operator.update({operator: times * macs for operator, macs in body.by_operator.items()})
    cost.uncounted |= body.uncounted
    return None if body.macs.value is None else times * body.macs.value


def _include_loop(cost: GraphCost, bodies: tuple[GraphCost, ...], trips: int | None) -> int | None:
    """Count the loop of a dialect, whose condition may be a subgraph too."""
    costly = [body for body in bodies if body.macs.value != 0]
    if costly and (trips is None or trips < 0 or len(costly) > 1):
        for body in costly:
            cost.macs.merge_unknowns(body.macs)
        raise UnknownError(unknown.OPEN_TRIPS)
    return _include(cost, costly[0], trips or 0) if costly else 0


def _include_costlier(cost: GraphCost, branches: tuple[GraphCost, ...]) -> int | None:
    costlier = max(branches, key=lambda branch: branch.macs.counted)
    macs = _include(cost, costlier, 1)
    for branch in branches:
        if branch.macs.counted != costlier.macs.counted:
            cost.macs.notes.add(_COSTLIER_BRANCH)
        if branch is not costlier and branch.macs.value is None:
            cost.macs.merge_unknowns(branch.macs)
            cost.uncounted |= branch.uncounted
            macs = None
    if len({branch.peak.counted for branch in branches}) > 1:
        cost.peak.notes.add(_COSTLIER_BRANCH)
    return macs
