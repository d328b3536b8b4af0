"""Decides whether every run of a model fails, whatever the inputs are, from its findings and a trial run."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from viewer.ir import CallStack, Graph, Model, Node, Value, ValueType
from viewer.ir.graph import ancestors
from viewer.ir.instances import NodeInstance
from viewer.ir.sizes import Sizes
from viewer.lint.finding import Finding
from viewer.shapes import Shapes
from viewer.targets.instances import ResolvedInstance
from viewer.targets.verdict import Outcome

RUN_FAULTS = frozenset({"shape-conflict"})
"""The rules for a node that fails whenever it runs. In a branch, such a finding is only a warning."""

_CORRECT_IT = "Correct the node's operands or attributes, or export the model again."
_RANDOM = frozenset(
    {"Bernoulli", "Dropout", "Multinomial"}
    | {f"Random{kind}{like}" for kind in ("Normal", "Uniform") for like in ("", "Like")}
)
_CHECKS_FLOATS = frozenset(
    {"Cast", "CastLike", "Dropout", "MaxRoiPool", "Multinomial", "NonMaxSuppression", "OneHot", "Range"}
    | {"MelWeightMatrix", "Resize", "RoiAlign", "Upsample"}
)
"""The standard operators that can fail because of the numbers in a floating-point input."""


def after_load(trial: Outcome, model: Model, general: list[Finding], shapes: Shapes, sizes: Sizes) -> Outcome:
    if trial.verdict == "yes":
        faults = _reachable_faults(general, _Reachability(model.main, shapes))
        doubt = " But some nodes have faults: other inputs may fail there, or their results are undefined."
        warnings = [replace(each, severity="warning") for each in faults]
        return Outcome("unknown", trial.summary + doubt, warnings) if faults else trial
    seen = [trial.suspects[0].node] if len(trial.suspects) == 1 else []
    faults = stopping_every_run(model, general, shapes, seen)
    if not faults and _always_fails(trial.suspects, model, shapes):
        faults = [replace(each, severity="error", fix=_CORRECT_IT) for each in trial.findings]
    summary = f"It loads on the CPU, but every run{' at the given sizes' if sizes else ''} fails."
    return Outcome("no", summary, faults) if faults else trial


def stopping_every_run(
    model: Model, general: list[Finding], shapes: Shapes, seen: Collection[Node] = ()
) -> list[Finding]:
    """Returns the reachable faults if every run reaches at least one. The `seen` nodes are known to run."""
    reach = _Reachability(model.main, shapes, seen)
    faults = _reachable_faults(general, reach)
    instances = [NodeInstance(node, each.calls) for each in faults for node in each.nodes]
    if any(value.initializer for value in model.main.inputs):
        instances = [each for each in instances if not _depends_on_default(*each)]
    return [replace(each, severity="error") for each in faults] if reach.must_reach_one(instances) else []


def _reachable_faults(general: list[Finding], reach: _Reachability) -> list[Finding]:
    faults = (each for each in general if each.rule in RUN_FAULTS)
    return [each for each in faults if any(reach.may_reach(node, each.calls) for node in each.nodes)]


def _always_fails(suspects: Sequence[ResolvedInstance], model: Model, shapes: Shapes) -> bool:
    """Tells whether one failed run proves that all runs fail, because no input could change the result."""
    if not suspects:  # The fault may be in how values were passed.
        return False
    if not model.main.inputs and all(map(_is_deterministic, model.main.nodes)):
        return True
    reach = _Reachability(model.main, shapes, [instance.node for instance in suspects])
    return all(
        reach.must_reach_one([NodeInstance(instance.node, instance.calls)])
        and _is_same_for_all_inputs(instance, shapes)
        and not _depends_on_default(instance.node, instance.calls)
        for instance in suspects
    )


class _Reachability:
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
            producers = (value.producer for value in ancestors(graph.outputs))
            self._live[graph] = {*filter(None, producers), *self._seen}
        return self._live[graph]


def _path(node: Node, calls: CallStack) -> Iterator[NodeInstance]:
    """Yields the node, and then each node that contains or calls it, from the inside out."""
    step: NodeInstance | None = NodeInstance(node, calls)
    while step:
        yield step
        step = step.parent


def _depends_on_default(node: Node, calls: CallStack) -> bool:
    """Tells whether a caller could change the node's input sizes or indices by overriding a default."""
    operands = (value for step, _ in _path(node, calls) for value in step.inputs)
    return any(
        value.is_input and value.initializer and not _is_fixed_float(value.declared)
        for value in ancestors(operands)
    )


def _is_same_for_all_inputs(instance: ResolvedInstance, shapes: Shapes) -> bool:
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


def _is_deterministic(node: Node) -> bool:
    inner = (each for body in node.subgraphs for each in body.nodes)
    return node.op_type not in _RANDOM and not node.function and all(map(_is_deterministic, inner))


def _is_constant(value: Value, instance: ResolvedInstance, shapes: Shapes) -> bool:
    contents = shapes.contents(value, instance.calls)
    if instance.stored(value) or (contents is not None and all(isinstance(each, int) for each in contents)):
        return True
    return all(
        _is_deterministic(each.producer) if each.producer else not each.is_input
        for each in ancestors([value])
    )


def _is_fixed_float(known: ValueType | None) -> bool:
    if known is None or known.kind != "tensor" or known.shape is None:
        return False
    return "float" in (known.dtype or "") and all(isinstance(dim, int) and dim >= 0 for dim in known.shape)
