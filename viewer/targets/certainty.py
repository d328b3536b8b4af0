"""Decides which faults make every run fail, whatever the inputs are."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from viewer.ir import CallStack, Graph, Node, Value, ValueType
from viewer.ir.instances import NodeInstance
from viewer.lint.finding import Finding
from viewer.shapes import Shapes
from viewer.targets.instances import ResolvedInstance

_RANDOM = frozenset(
    {"Bernoulli", "Dropout", "Multinomial"}
    | {f"Random{kind}{like}" for kind in ("Normal", "Uniform") for like in ("", "Like")}
)
_CHECKS_FLOATS = frozenset(
    {"Cast", "CastLike", "Dropout", "MaxRoiPool", "Multinomial", "NonMaxSuppression", "OneHot", "Range"}
    | {"MelWeightMatrix", "Resize", "RoiAlign", "Upsample"}
)
"""The standard operators that can fail because of the numbers in a floating-point input."""


def instances_of(finding: Finding) -> set[NodeInstance]:
    return {NodeInstance(node, finding.calls) for node in finding.nodes}


class Reachability:
    """Finds the nodes that a run reaches.

    A runtime may drop a node that no output depends on, unless the node is in `seen`, the nodes known to have
    run.
    """

    def __init__(self, main: Graph, shapes: Shapes, seen: Collection[Node] = ()) -> None:
        self._main, self._shapes, self._seen = main, shapes, seen
        self._live: dict[Graph, set[Node]] = {}

    def may_reach(self, node: Node, calls: CallStack) -> bool:
        return all(
            step in self._live_in(step.graph) and self._shapes.runs(step.graph, within) != 0
            for step, within in _path(node, calls)
        )

    def must_reach_one(self, instances: Iterable[NodeInstance]) -> bool:
        """Tells whether every run reaches one of the nodes, as when each branch of an If has one."""
        ends = {instance for instance in instances if self.may_reach(*instance)}
        steps: dict[tuple[Graph, CallStack], set[Node]] = {}
        for instance in ends:
            for step, calls in _path(*instance):
                steps.setdefault((step.graph, calls), set()).add(step)

        def in_graph(graph: Graph, calls: CallStack) -> bool:
            return any(at_node(node, calls) for node in steps.get((graph, calls), ()))

        def at_node(node: Node, calls: CallStack) -> bool:
            if (node, calls) in ends:
                return True
            if node.function:
                return in_graph(node.function, (*calls, node))
            counts = {body: self._shapes.runs(body, calls) for body in node.subgraphs}
            reached = [count for body, count in counts.items() if in_graph(body, calls)]
            is_if = (node.domain, node.op_type) == ("", "If")
            return (is_if and len(reached) == 2) or any(isinstance(n, int) and n > 0 for n in reached)

        return in_graph(self._main, ())

    def _live_in(self, graph: Graph) -> set[Node]:
        if graph not in self._live:
            producers = (value.producer for value in _ancestors(graph.outputs))
            self._live[graph] = {*filter(None, producers), *self._seen}
        return self._live[graph]


def _path(node: Node, calls: CallStack) -> Iterator[NodeInstance]:
    """Yields the node, and then each node that contains or calls it, from the inside out."""
    step: NodeInstance | None = NodeInstance(node, calls)
    while step:
        yield step
        step = step.parent


def _ancestors(values: Iterable[Value | None]) -> set[Value]:
    found: set[Value] = set()
    pending = list(values)
    while pending:
        if (value := pending.pop()) and value not in found:
            found.add(value)
            pending += (*value.producer.inputs, *value.producer.captures) if value.producer else ()
    return found


def depends_on_default(node: Node, calls: CallStack) -> bool:
    """Tells whether a caller could change the node's input sizes or indices by overriding a default."""
    operands = (value for step, _ in _path(node, calls) for value in step.inputs)
    return any(
        value.is_input and value.initializer and not _is_fixed_float(value.declared)
        for value in _ancestors(operands)
    )


def is_same_for_all_inputs(instance: ResolvedInstance, shapes: Shapes) -> bool:
    """Tells whether the success or failure of a node is independent of the model's inputs."""
    node = instance.node
    if node.subgraphs or node.function:
        return False
    ignores_floats = not node.domain and node.op_type not in _CHECKS_FLOATS
    return all(
        (ignores_floats and _is_fixed_float(shapes.of(value, instance.calls)))
        or _is_constant(value, instance, shapes)
        for value in filter(None, instance.inputs)
    )


def is_deterministic(node: Node) -> bool:
    inner = (each for body in node.subgraphs for each in body.nodes)
    return node.op_type not in _RANDOM and not node.function and all(map(is_deterministic, inner))


def _is_constant(value: Value, instance: ResolvedInstance, shapes: Shapes) -> bool:
    contents = shapes.contents(value, instance.calls)
    if instance.stored(value) or (contents is not None and all(isinstance(each, int) for each in contents)):
        return True
    return all(
        is_deterministic(each.producer) if each.producer else not each.is_input
        for each in _ancestors([value])
    )


def _is_fixed_float(known: ValueType | None) -> bool:
    if known is None or known.kind != "tensor" or known.shape is None:
        return False
    return "float" in (known.dtype or "") and all(isinstance(dim, int) and dim >= 0 for dim in known.shape)
