"""The report on how a model is split between a device and the CPU, built from a placement of its nodes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict

from viewer.cost.run import GraphCost, run_cost
from viewer.cost.sizes import SizeResolver
from viewer.cost.unknown import UnknownError
from viewer.formats.onnx import Source
from viewer.ir import CallStack, Graph, Keys, Value
from viewer.ir.expansion import expandable_functions
from viewer.ir.instances import Instance, NodeInstance, passed_value
from viewer.shapes import Shapes

ReasonKind = Literal["operator", "type", "attribute", "dynamic shape", "other"]


class Reason(NamedTuple):
    """Why a node falls back to the CPU."""

    kind: ReasonKind
    message: str
    """A full sentence. Nodes with the same sentence are listed together, so it does not name the node."""
    origin: Literal["table", "provider", "derived", "none"] = "table"


@dataclass(frozen=True)
class Placement:
    nodes: Mapping[NodeInstance, Reason | None]
    """None puts a node on the device. Leave out what does not run, such as Constants and folded nodes, and
    a call whose function's nodes are placed."""
    is_estimate: bool
    source: str
    """What the placement comes from: a provider or a table, with its version."""
    partitions: Sequence[Sequence[NodeInstance]] | None = None
    """The provider's own partitions. With None, they are formed as ONNX Runtime forms them."""
    notes: Sequence[str] = ()


class Fallback(TypedDict):
    name: str
    op_type: str
    reason: ReasonKind
    message: str
    origin: str
    key: str


class Partition(TypedDict):
    nodes: list[str]
    """The keys of its nodes."""
    macs: int | None


class Fix(TypedDict):
    summary: str
    nodes_gained: int
    """How many fewer nodes fall back."""
    count: int
    """The number of partitions after the fix."""
    command: str | None
    """The `viewer edit` command, or None if viewer cannot make the change."""
    edits: list[list[str]]
    """The flags of that command, each with its values, such as ["--dim", "batch=1"]."""
    is_estimate: bool


class Partitions(TypedDict):
    """The `partitions` of `viewer check --json`. A figure that is not known is None."""

    estimate: bool
    source: str
    count: int
    nodes: int
    """The nodes that run: those on the device and those that fall back."""
    nodes_on_device: int
    node_share: float | None
    macs: int | None
    macs_on_device: int | None
    mac_share: float | None
    crossing_bytes: int | None
    """The bytes that enter or leave the device in one run, including the model's inputs and outputs."""
    fallback: list[Fallback]
    on_device: list[Partition]
    fixes: list[Fix]
    notes: list[str]


def partitions_report(source: Source, shapes: Shapes, keys: Keys, placement: Placement) -> Partitions:
    """Builds the report, without fixes. `shapes` are the refined shapes at the sizes that were placed."""
    flow, cost = Flow(source, placement.nodes), run_cost(source, shapes)
    groups = flow.partitions() if placement.partitions is None else placement.partitions
    on_device = {each for each, reason in placement.nodes.items() if reason is None}
    macs, (device_macs, *group_macs) = cost.macs.value, _macs(cost, [on_device, *groups])
    return {
        "estimate": placement.is_estimate,
        "source": placement.source,
        "count": len(groups),
        "nodes": len(placement.nodes),
        "nodes_on_device": len(on_device),
        "node_share": len(on_device) / len(placement.nodes) if placement.nodes else None,
        "macs": macs,
        "macs_on_device": device_macs,
        "mac_share": device_macs / macs if macs and device_macs is not None else None,
        "crossing_bytes": _crossing_bytes(SizeResolver(source, shapes), flow.crossing()),
        "fallback": [
            {
                "name": each.node.name,
                "op_type": each.node.op_type,
                "reason": reason.kind,
                "message": reason.message,
                "origin": reason.origin,
                "key": keys.of(*each),
            }
            for each in flow.order
            if (reason := placement.nodes.get(each))
        ],
        "on_device": [
            {"nodes": [keys.of(*each) for each in group], "macs": own}
            for group, own in zip(groups, group_macs, strict=True)
        ],
        "fixes": [],
        "notes": list(placement.notes),
    }


class Flow:
    """The values that pass between placed nodes, through function calls and through nodes that do not run."""

    def __init__(self, source: Source, placed: Mapping[NodeInstance, Reason | None]) -> None:
        self._placed, self._main = placed, source.model.main
        self._followed = set(expandable_functions(source.model, self._main))
        self._scopes: dict[NodeInstance, Instance[Graph]] = {}
        self._origins: dict[Instance[Value], Instance[Value] | None] = {}
        self.order = list(self._walk(self._main, (), Instance(self._main)))
        """Every node, after those whose outputs it reads."""

    def _walk(self, graph: Graph, calls: CallStack, scope: Instance[Graph]) -> Iterator[NodeInstance]:
        for node in graph.sorted_nodes:
            instance = NodeInstance(node, calls)
            self._scopes[instance] = scope
            yield instance
            for body in node.subgraphs:
                yield from self._walk(body, calls, Instance(body, calls))
            results: list[Instance[Value] | None]
            if instance in self._placed:
                results = [Instance(value, calls) if value else None for value in node.outputs]
            elif node.function and node.function in self._followed and node not in calls:
                yield from self._walk(node.function, (*calls, node), scope)
                results = [self._origin(value, (*calls, node)) for value in node.function.outputs]
            else:  # A node that does not run is a constant, or passes its input on.
                passed = None if node.op_type in ("Shape", "Size") else self._origin(node.input(0), calls)
                results = [passed] * len(node.outputs)
            for value, result in zip(node.outputs, results, strict=False):
                if value:
                    self._origins[Instance(value, calls)] = result

    def _origin(self, value: Value | None, calls: CallStack) -> Instance[Value] | None:
        """Returns the input or the placed node's output that a value stands for, or None for a constant."""
        value, calls = passed_value(value, calls)
        if value is None or value.initializer is not None:
            return None
        return Instance(value, calls) if value.is_input else self._origins.get(Instance(value, calls))

    def _reads(self, instance: NodeInstance) -> list[Instance[Value]]:
        node, calls = instance
        return [found for value in (*node.inputs, *node.captures) if (found := self._origin(value, calls))]

    def _is_on_device(self, instance: NodeInstance | None) -> bool:
        return instance is not None and instance in self._placed and self._placed[instance] is None

    def partitions(self) -> list[list[NodeInstance]]:
        """Groups the device's nodes as ONNX Runtime does: a partition grows until it needs the CPU."""
        rounds: dict[NodeInstance, int] = {}
        groups: dict[tuple[Instance[Graph], int], list[NodeInstance]] = {}
        homes: dict[NodeInstance, list[NodeInstance]] = {}
        for each in filter(self._placed.__contains__, self.order):
            scope, is_here = self._scopes[each], self._is_on_device(each)
            makers = (maker for value in self._reads(each) if (maker := _maker(value)) in rounds and maker)
            rounds[each] = max(
                (
                    rounds[maker] + (self._is_on_device(maker) and not is_here)
                    for maker in makers
                    if self._scopes[maker] == scope
                ),
                default=0,
            )
            if is_here:  # The body of a control-flow node on the device belongs to that node's partition.
                holder = scope.part.parent and homes.get(NodeInstance(scope.part.parent, scope.calls))
                homes[each] = holder or groups.setdefault((scope, rounds[each]), [])
                homes[each].append(each)
        return list(groups.values())

    def crossing(self) -> set[Instance[Value]]:
        """Returns the values that are made on one side and read on the other."""
        reads = [(value, self._is_on_device(each)) for each in self._placed for value in self._reads(each)]
        for graph, calls in {Instance(self._main), *self._scopes.values()}:
            is_here = self._is_on_device(NodeInstance(graph.parent, calls) if graph.parent else None)
            reads += [(found, is_here) for value in graph.outputs if (found := self._origin(value, calls))]
        return {value for value, is_here in reads if self._is_on_device(_maker(value)) != is_here}


def _maker(value: Instance[Value]) -> NodeInstance | None:
    """Returns a value's producer. The input of a subgraph comes from the control-flow node."""
    node = value.part.producer or value.part.graph.parent
    return NodeInstance(node, value.calls) if node else None


def _crossing_bytes(measure: SizeResolver, values: set[Instance[Value]]) -> int | None:
    if any(value.graph.parent or any(call.graph.parent for call in calls) for value, calls in values):
        return None  # How often a value inside a branch or a loop crosses depends on the run.
    try:
        return sum(measure.byte_count(*each) for each in values)
    except UnknownError:
        return None


def _macs(cost: GraphCost, groups: Sequence[Iterable[NodeInstance]]) -> list[int | None]:
    """Counts the MACs of each group in one pass over the model."""
    homes: dict[NodeInstance, set[int]] = {}
    for at, group in enumerate(groups):
        for each in group:
            homes.setdefault(each, set()).add(at)

    def count(graph: GraphCost, calls: CallStack) -> dict[int, int | None]:
        totals: dict[int, int | None] = {}
        for node, (macs, _, bodies) in graph.nodes.items():
            own = homes.get(NodeInstance(node, calls), set())
            parts = [(at, macs) for at in own]
            for body in bodies if len(own) < len(groups) else ():
                times = graph.times.get(body.graph, 0)
                parts += [
                    (at, None if inner is None or (inner and macs is None) else inner * times)
                    for at, inner in count(body, (*calls, node) if node.function else calls).items()
                    if at not in own
                ]
            for at, part in parts:
                total = totals.get(at, 0)
                totals[at] = None if total is None or part is None else total + part
        return totals

    found = count(cost, ())
    return [found.get(at, 0) for at in range(len(groups))]
