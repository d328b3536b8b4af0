"""Shape rules for If, Loop, Scan and SequenceMap. Each rule returns None for a malformed node."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from viewer.ir import Graph, Node, Value
from viewer.shapes.facts import NOTHING, Fact, forget_since, shared
from viewer.shapes.formula import Size, maximum, next_serial
from viewer.shapes.refined import Cause

Operands = tuple[Fact | None, ...]
Results = tuple[list[Fact], list[Cause | None]] | None

_TRUE = Fact("bool", (), (True,))
_NO_LIMIT = 2**31 - 1


class BodyRunner(Protocol):
    """The part of `walk.Scope` that the control-flow rules use."""

    causes: dict[Value, Cause]
    failures: list[tuple[tuple[int, ...], str]]
    conflicts: list[Value]
    runs: dict[Graph, Size | None]
    opset: Callable[[Node], int]
    can_enter: Callable[[Graph], bool]

    def run(self, graph: Graph, given: Sequence[Fact | None], cause: Cause | None = None) -> list[Fact]: ...

    def setting(self, node: Node, name: str, default: Any = None) -> Any: ...


def _if(scope: BodyRunner, node: Node, inputs: Operands) -> Results:
    branches = [scope.setting(node, name) for name in ("then_branch", "else_branch")]
    if not inputs or not all(isinstance(branch, Graph) for branch in branches):
        return None
    condition = _scalar(inputs[0])
    taken = None if condition is None else 0 if condition else 1
    results = []
    for side, branch in enumerate(branches):
        failures, conflicts = len(scope.failures), len(scope.conflicts)
        results.append(scope.run(branch, ()))
        scope.runs[branch] = None if taken is None else int(side == taken)
        if side != taken:
            # The condition may exist to keep these sizes out of this branch, so a failure proves nothing.
            del scope.failures[failures:]
            if taken is not None:
                del scope.conflicts[conflicts:]
    if taken is not None:
        return results[taken], _causes(scope, branches[taken])
    own = Cause((node.index,), "data")
    causes = [a if a and b else own for a, b in zip(*(_causes(scope, b) for b in branches), strict=False)]
    return [shared(a, b) for a, b in zip(*results, strict=False)], list(causes)


def _loop(scope: BodyRunner, node: Node, inputs: Operands) -> Results:
    body = node.subgraphs[0]
    limit, condition, *initial = (*inputs, None, None)[: max(len(inputs), 2)]
    if len(body.inputs) != len(initial) + 2 or len(body.outputs) <= len(initial):
        return None
    start = next_serial()
    # A runtime makes the counter and the condition in the rank that the body declares.
    counter_rank, going_rank = (_declared_rank(value) for value in body.inputs[:2])
    counter = Fact("int64", (1,) if counter_rank == 1 else ())
    going = condition or _TRUE
    if going_rank in (0, 1):
        going = Fact("bool", (1,) if going_rank else (), going.elements)
    carried = [going, *(fact or NOTHING for fact in initial)]
    found = _fixed_point(scope, node, [counter], carried, [], start)
    if found is None:
        return None
    carried, outputs = found
    trips: Size | None = None
    most = _scalar(limit)
    if most is not None and _scalar(carried[0]) is True:
        trips = maximum(most, 0)
    runs = _scalar(going) is True and (limit is None or (isinstance(most, int) and most > 0))
    last = outputs[1 : len(carried)] if runs else carried[1:]
    if isinstance(trips, int) and trips >= _NO_LIMIT:
        trips = None
    scope.runs[body] = trips
    stacked = [_stacked(fact, 0, trips) for fact in outputs[len(carried) :]]
    return [forget_since(fact, start) for fact in (*last, *stacked)], _causes(scope, body)[1:]


def _scan(scope: BodyRunner, node: Node, inputs: Operands) -> Results:
    body, count = node.subgraphs[0], scope.setting(node, "num_scan_inputs")
    is_batched = scope.opset(node) < 9
    given = [fact or NOTHING for fact in inputs[is_batched:]]
    if not isinstance(count, int) or not 0 < count <= len(given) == len(body.inputs):
        return None
    states = len(given) - count
    axes = [scope.setting(node, name, []) for name in ("scan_input_axes", "scan_output_axes")]
    if len(body.outputs) < states or not all(isinstance(each, list) for each in axes):
        return None
    batch = None
    if is_batched:
        batch = _unstacked(given[-1], 0)[1]
        given = [_unstacked(fact, 0)[0] for fact in given]
    start = next_serial()
    slices = [
        _unstacked(fact, axis) for fact, axis in zip(given[states:], axes[0] + [0] * count, strict=False)
    ]
    found = _fixed_point(scope, node, [], given[:states], [fact for fact, _ in slices], start)
    if found is None:
        return None
    carried, outputs = found
    length = next((size for _, size in slices if size is not None), None)
    scope.runs[body] = (
        length if not is_batched else None if length is None or batch is None else length * batch
    )
    pairs = zip(outputs[states:], axes[1] + [0] * len(outputs), strict=False)
    results = [*carried, *(_stacked(fact, axis, length) for fact, axis in pairs)]
    if is_batched:
        results = [_stacked(fact, 0, batch) for fact in results]
    return [forget_since(fact, start) for fact in results], _causes(scope, body)


def _sequence_map(scope: BodyRunner, node: Node, inputs: Operands) -> Results:
    body, start = node.subgraphs[0], next_serial()
    given = [fact or NOTHING for fact in inputs]
    if not given:
        return None
    each = [fact.element or NOTHING if fact.kind == "sequence" else fact for fact in given]
    outputs = [forget_since(fact, start) for fact in scope.run(body, each, _cause_inside(scope, node))]
    items = given[0].items
    scope.runs[body] = None if items is None else len(items)
    return [
        Fact(kind="sequence", element=fact, items=None if items is None else (fact,) * len(items))
        for fact in outputs
    ], _causes(scope, body)


def _fixed_point(
    scope: BodyRunner, node: Node, before: list[Fact], carried: list[Fact], after: list[Fact], start: int
) -> tuple[list[Fact], list[Fact]] | None:
    """Infer the body repeatedly, until the facts about the loop-carried values hold in every iteration."""
    body = node.subgraphs[0]
    failures, conflicts = len(scope.failures), len(scope.conflicts)
    cause = _cause_inside(scope, node)
    while scope.can_enter(body):
        outputs = scope.run(body, [*before, *carried, *after], cause)
        widened = [
            shared(fact, forget_since(later, start)) if fact.kind else fact
            for fact, later in zip(carried, outputs, strict=False)
        ]
        if widened == carried:
            return carried, outputs
        if any(a.shape != b.shape or a.element != b.element for a, b in zip(widened, carried, strict=True)):
            cause = Cause((node.index,), "data")
        carried = widened
        del scope.failures[failures:], scope.conflicts[conflicts:]
    return None


def _cause_inside(scope: BodyRunner, node: Node) -> Cause:
    causes = (scope.causes.get(value) for value in node.inputs if value)
    return next(filter(None, causes), Cause((node.index,), "data"))


def _causes(scope: BodyRunner, body: Graph) -> list[Cause | None]:
    return [scope.causes.get(value) for value in body.outputs]


def _declared_rank(value: Value) -> int | None:
    shape = value.declared.shape if value.declared else None
    return None if shape is None else len(shape)


def _scalar(fact: Fact | None) -> Size | None:
    only = fact.elements[0] if fact and fact.elements and len(fact.elements) == 1 else None
    return only if fact and fact.dtype in ("bool", "int64") else None


def _stacked(fact: Fact, axis: int, length: Size | None) -> Fact:
    if fact.shape is None or not -len(fact.shape) - 1 <= axis <= len(fact.shape):
        return Fact(fact.dtype)
    axis %= len(fact.shape) + 1
    return Fact(fact.dtype, (*fact.shape[:axis], length, *fact.shape[axis:]))


def _unstacked(fact: Fact, axis: int) -> tuple[Fact, Size | None]:
    shape: Sequence[Size | None] = fact.shape or ()
    if not -len(shape) <= axis < len(shape):
        return Fact(fact.dtype), None
    axis %= len(shape)
    return Fact(fact.dtype, (*shape[:axis], *shape[axis + 1 :])), shape[axis]


CONTROL_FLOW: dict[str, Callable[[BodyRunner, Node, Operands], Results]] = {
    "If": _if,
    "Loop": _loop,
    "Scan": _scan,
    "SequenceMap": _sequence_map,
}
