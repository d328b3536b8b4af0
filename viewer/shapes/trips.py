"""Count the iterations of a Loop that runs while a counter is below a size, as TensorFlow exports it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from viewer.ir import Node, Value
from viewer.shapes.comparisons import comparisons, only_size
from viewer.shapes.conditions import Condition, Conditions, exact_in_float32
from viewer.shapes.facts import Fact
from viewer.shapes.formula import Formula, Size, ceil_divide, maximum, minimum, newest, unknown

Facts = Mapping[Value, Fact | None]


def counted_trips(
    node: Node, facts: Facts, general: Sequence[Fact], try_body: Callable[[list[Fact]], Facts]
) -> tuple[Size, Conditions] | None:
    """Return how many iterations the Loop's condition allows, or None if the condition is not a count.

    `general` has the facts of the body's inputs that hold in every iteration.
    """
    body, first = node.subgraphs[0], comparisons(facts, node.input(1))
    if first is None:
        return None
    index = unknown()
    later = comparisons(try_body(_at_iteration(node, facts, general, try_body, index)), body.outputs[0])
    if not later:
        return None
    counts, margins, conditions = [], set(), list[Condition]()
    for margin, in_float32 in later:
        step = -margin.terms.get(next(iter(index.terms)), 0) if isinstance(margin, Formula) else 0
        before = margin + (index + 1) * step  # the margin that a test before the first iteration would have
        if step <= 0 or newest(before):
            return None
        margins.add(before)
        counts.append(ceil_divide(before, step))
        conditions += exact_in_float32(before) if in_float32 else ()
    if first and {each.margin for each in first} != margins:
        return None
    return maximum(reduce(minimum, counts), 0 if first else 1), tuple(conditions)


def _at_iteration(
    node: Node, facts: Facts, general: Sequence[Fact], try_body: Callable[[list[Fact]], Facts], index: Size
) -> list[Fact]:
    """Return the body's inputs in iteration `index`, with a formula for each that rises by a fixed step."""
    body, given = node.subgraphs[0], list(general)
    starts = {
        slot: start
        for slot, value in enumerate(node.inputs[2:], 2)
        if value and general[slot].elements in (None, (None,)) and general[slot].shape in ((), (1,))
        if general[slot].dtype in ("int64", "int32") and (start := only_size(facts.get(value))) is not None
    }
    held = {slot: unknown(low=float("-inf")) for slot in starts}
    after = try_body([f._replace(elements=(held[at],)) if at in held else f for at, f in enumerate(general)])
    given[0] = given[0]._replace(elements=(index,))
    for slot, start in starts.items():
        result = only_size(after.get(body.outputs[slot - 1]))
        if result is not None and isinstance(step := result - held[slot], int):
            given[slot] = given[slot]._replace(elements=(start + index * step,))
    return given
