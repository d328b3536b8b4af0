"""Shape rules for If, Loop, Scan and SequenceMap. Each rule returns None for a malformed node."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from viewer.ir import Graph, Node, Value
from viewer.shapes.comparisons import comparisons
from viewer.shapes.conditions import Conditions, lower_bounds
from viewer.shapes.facts import NOTHING, Fact, forget_since, shared
from viewer.shapes.formula import Formula, Size, maximum, minimum, newest, next_serial
from viewer.shapes.refined import Cause
from viewer.shapes.symbols import SymbolReason
from viewer.shapes.trips import counted_trips

Operands = tuple[Fact | None, ...]

_TRUE = Fact("bool", (), (True,))
_NO_LIMIT = 2**31 - 1


class Results(NamedTuple):
    facts: list[Fact]
    causes: list[Cause | None]
    conditions: Conditions = ()


class BodyRunner(Protocol):
    """The part of `walk.Scope` that the control-flow rules use."""

    facts: dict[Value, Fact | None]
    is_dead: bool
    causes: dict[Value, Cause]
    failures: list[tuple[tuple[int, ...], str]]
    conflicts: list[Value]
    runs: dict[Graph, Size | None]
    opset: Callable[[Node], int]
    can_enter: Callable[[Graph], bool]

    def run(self, graph: Graph, given: Sequence[Fact | None], cause: Cause | None = None) -> list[Fact]: ...

    def setting(self, node: Node, name: str, default: Any = None) -> Any: ...

    def new_size(
        self, key: Hashable, reason: SymbolReason, value: Value | None, axis: int
    ) -> Size | None: ...

    def try_body(self, body: Graph, given: Sequence[Fact]) -> dict[Value, Fact | None]: ...

    def surely_fails(self, graph: Graph, since: int) -> bool: ...

    def fails_after(self, node: Node, outputs: Sequence[Fact]) -> bool: ...


def _if(scope: BodyRunner, node: Node, inputs: Operands) -> Results | None:
    branches = [scope.setting(node, name) for name in ("then_branch", "else_branch")]
    if not inputs or not all(isinstance(branch, Graph) for branch in branches):
        return None
    condition = _scalar(inputs[0])
    taken = None if condition is None else 0 if condition else 1
    results, fails = [], []
    for side, branch in enumerate(branches):
        failures, conflicts = len(scope.failures), len(scope.conflicts)
        was_dead, scope.is_dead = scope.is_dead, scope.is_dead or taken not in (None, side)
        results.append(scope.run(branch, ()))
        scope.is_dead = was_dead
        scope.runs[branch] = None if taken is None else int(side == taken)
        fails.append(scope.surely_fails(branch, failures))
        if side != taken:
            # The condition may exist to keep these sizes out of this branch, so a failure proves nothing.
            del scope.failures[failures:]
            if taken is not None:
                del scope.conflicts[conflicts:]
    if taken is None and fails.count(False) == 1:
        taken = fails.index(False)  # The If has a result only in a run that takes this branch.
    if taken is not None:
        return Results(results[taken], _causes(scope, branches[taken]))
    pairs = list(zip(*results, strict=False))
    ranks = [(len(a.shape), len(b.shape)) for a, b in pairs if a.shape is not None and b.shape is not None]
    if any(a != b for a, b in ranks) and (chosen := _choose_by_rank(scope, node, results)):
        return Results(results[chosen[0]], _causes(scope, branches[chosen[0]]), chosen[1])
    own = Cause((node.index,), "data")
    causes = [a if a and b else own for a, b in zip(*(_causes(scope, b) for b in branches), strict=False)]
    facts = [_either(scope, node, value, *pair) for value, pair in zip(node.outputs, pairs, strict=False)]
    return Results(facts, list(causes))


def _choose_by_rank(
    scope: BodyRunner, node: Node, results: list[list[Fact]]
) -> tuple[int, Conditions] | None:
    """Choose between branches that differ in rank, such as those that PyTorch writes for `squeeze(axis)`."""
    if scope.is_dead:
        # No run can contradict either branch here, so state the first one, under the If's own condition.
        tests = comparisons(scope.facts, node.input(0))
        if tests is None or any(newest(each.margin) for each in tests):
            return None
        return 0, tuple(bound for each in tests for bound in lower_bounds(each.margin, 1))
    # A run that succeeds cannot have taken a branch whose result makes a later node fail.
    fails = [scope.fails_after(node, outputs) for outputs in results]
    return (fails.index(False), ()) if fails.count(False) == 1 else None


def _either(scope: BodyRunner, node: Node, value: Value | None, a: Fact, b: Fact) -> Fact:
    """Merge the results of two branches. Where they give two different known sizes, the size is new."""
    fact = shared(a, b)
    if not (fact.shape and a.shape and b.shape):
        return fact
    dims = list(fact.shape)
    for axis, sizes in enumerate(zip(a.shape, b.shape, strict=True)):
        if dims[axis] is None and None not in sizes and not any(map(newest, sizes)):
            dims[axis] = scope.new_size((node.input(0), sizes), "branches", value, axis)
    return fact._replace(shape=tuple(dims))


def _loop(scope: BodyRunner, node: Node, inputs: Operands) -> Results | None:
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
    carried, outputs, gaps = found
    trips: Size | None = None
    conditions: Conditions = ()
    most = _scalar(limit)
    if most is not None and _scalar(carried[0]) is True:
        trips = maximum(most, 0)
    elif limit is None or most is not None:
        counted = counted_trips(node, scope.facts, [counter, *carried], partial(scope.try_body, body))
        if counted is not None:
            trips, conditions = counted
            if most is not None and not (isinstance(most, int) and most >= _NO_LIMIT):
                trips = minimum(trips, maximum(most, 0))
    runs = _scalar(going) is True and (limit is None or (isinstance(most, int) and most > 0))
    last = outputs[1 : len(carried)] if runs else carried[1:]
    if isinstance(trips, int) and trips >= _NO_LIMIT:
        trips = None
    scope.runs[body] = trips
    scanned = list(zip(node.outputs[len(last) :], outputs[len(carried) :], strict=False))
    if trips is None:
        holders = (value for value, fact in scanned if value and fact.shape is not None)
        trips = scope.new_size(node, "loop", next(holders, None), 0)
    if trips is not None and any(isinstance(d, Formula) for _, fact in scanned for d in fact.shape or ()):
        conditions += tuple(
            lower_bounds(trips, 1)
        )  # With no iteration, a runtime cannot know the other sizes.
    facts = [*last, *(_stacked(fact, 0, trips) for _, fact in scanned)]
    causes = _causes(scope, body)[1:]
    return Results(
        _after_loop(scope, node, facts, causes, {slot - 1 for slot in gaps}, start), causes, conditions
    )


def _scan(scope: BodyRunner, node: Node, inputs: Operands) -> Results | None:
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
    carried, outputs, gaps = found
    length = next((size for _, size in slices if size is not None), None)
    scope.runs[body] = (
        length if not is_batched else None if length is None or batch is None else length * batch
    )
    pairs = zip(outputs[states:], axes[1] + [0] * len(outputs), strict=False)
    results = [*carried, *(_stacked(fact, axis, length) for fact, axis in pairs)]
    if is_batched:
        results = [_stacked(fact, 0, batch) for fact in results]
    causes = _causes(scope, body)
    return Results(_after_loop(scope, node, results, causes, gaps, start), causes)


def _after_loop(
    scope: BodyRunner, node: Node, facts: list[Fact], causes: list[Cause | None], gaps: set[int], start: int
) -> list[Fact]:
    """Give a symbol to each size of a result that changes from one iteration to the next."""
    results = []
    for slot, (value, fact, cause) in enumerate(zip(node.outputs, facts, causes, strict=False)):
        kept = forget_since(fact, start)
        if kept.shape and slot not in gaps and (cause is None or cause.reason == "data"):
            is_own = cause is None or cause.path == (node.index,)
            reason: SymbolReason = "loop" if is_own else "data"
            shape = [
                scope.new_size((node, slot, axis), reason, value, axis) if dim is None else dim
                for axis, dim in enumerate(kept.shape)
            ]
            kept = kept._replace(shape=tuple(shape))
        results.append(kept)
    return results


def _sequence_map(scope: BodyRunner, node: Node, inputs: Operands) -> Results | None:
    body, start = node.subgraphs[0], next_serial()
    given = [fact or NOTHING for fact in inputs]
    if not given:
        return None
    each = [fact.element or NOTHING if fact.kind == "sequence" else fact for fact in given]
    outputs = [forget_since(fact, start) for fact in scope.run(body, each, _cause_inside(scope, node))]
    items = given[0].items
    scope.runs[body] = None if items is None else len(items)
    sequences = [
        Fact(kind="sequence", element=fact, items=None if items is None else (fact,) * len(items))
        for fact in outputs
    ]
    return Results(sequences, _causes(scope, body))


def _fixed_point(
    scope: BodyRunner, node: Node, before: list[Fact], carried: list[Fact], after: list[Fact], start: int
) -> tuple[list[Fact], list[Fact], set[int]] | None:
    """Infer the body repeatedly, until the facts about the loop-carried values hold in every iteration.

    Return those facts, the body's outputs, and the outputs in which a size is unknown for lack of a rule.
    """
    body, gaps = node.subgraphs[0], set[int]()
    failures, conflicts = len(scope.failures), len(scope.conflicts)
    cause = _cause_inside(scope, node)
    while scope.can_enter(body):
        outputs = scope.run(body, [*before, *carried, *after], cause)
        gaps.update(slot for slot, each in enumerate(_causes(scope, body)) if each and each.reason != "data")
        widened = [
            shared(fact, forget_since(later, start)) if fact.kind else fact
            for fact, later in zip(carried, outputs, strict=False)
        ]
        if widened == carried:
            return carried, outputs, gaps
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


CONTROL_FLOW: dict[str, Callable[[BodyRunner, Node, Operands], Results | None]] = {
    "If": _if,
    "Loop": _loop,
    "Scan": _scan,
    "SequenceMap": _sequence_map,
}
