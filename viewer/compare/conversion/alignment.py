"""Pairs the steps of two graphs.

Convolutions and matrix products are paired first, by their place among each other, or else by their weights
and names. The other steps follow from their inputs. What then lies between the same values on both sides is
paired as a region.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from viewer.compare.conversion.operators import is_blocked
from viewer.compare.conversion.result import WeightPair
from viewer.compare.conversion.steps import AFFINE, ARITHMETIC, CONTROL, LINEAR, Edge, Step
from viewer.compare.conversion.weights import Weights, compare_terms, may_be_stored_as
from viewer.heartbeat import send_heartbeat

_UNORDERED = frozenset(("Add", "Mul", "Sum", "Max", "Min", "And", "Or", "Equal", *CONTROL))
_MAJOR = LINEAR | CONTROL
_COMPOSITE = ("Attention", "LSTM", "GRU", "RNN", "Einsum", "MatMul")
"""An operator whose name contains one of these may stand for matrix products, or for a loop of them."""
_MOST_RIVALS = 64
_LARGEST_REGION = 80


class Region(NamedTuple):
    source: list[Step]
    converted: list[Step]


class Alignment:
    def __init__(self, source: Weights, converted: Weights) -> None:
        self._weights = source, converted
        self._sides = source.constants.side, converted.constants.side
        self.partner: dict[Step, Step] = {}
        """Maps the paired steps of each model to those of the other."""
        self.regions: list[Region] = []
        self.edges: list[tuple[Edge, Edge]] = []
        self.rewired: list[tuple[Step, Step]] = []
        self.skipped: dict[Step, Step] = {}
        """The steps that the other model lacks, each with the other model's step before that place."""
        self._same: dict[Step, Step] = {}
        """For each step that is accounted for, the source's step that stands for its result."""
        self._standing_for: dict[Step, list[Step]] = defaultdict(list)
        self._pending: list[tuple[Edge, Edge, tuple[Step, Step] | None]] = []
        self.compared = cache(self._compared)

    def pair(self, source: Step, converted: Step) -> None:
        self.partner[source], self.partner[converted] = converted, source
        self._equate(source, converted)

    def align(self, source: list[Step], converted: list[Step], outputs: Iterable[tuple[Edge, Edge]]) -> None:
        self._anchor(source, converted)
        named = {_result_name(step): step for step in source if _result_name(step)}
        for step in converted:
            send_heartbeat()
            if step not in self._same:
                self._follow(step)
            if (namesake := named.get(_result_name(step))) and step not in self._same:
                self._close_by_name(namesake, step)
            if step in self.partner:
                self._join_inputs(self.partner[step], step)
                self._settle()
        self._pending += [(a, b, None) for a, b in outputs]
        self._settle()

    def _close_by_name(self, a: Step, b: Step) -> None:
        """Trust a name only where the same values lead to it. Counters also make names, and differ."""
        if a not in self._same and self._frontier([a]) == self._frontier([b]):
            self._close(a, b)

    def _equate(self, source: Step, converted: Step) -> None:
        self._same[source] = self._same[converted] = source
        self._standing_for[source].append(source)

    def _compared(self, source: Step, converted: Step) -> list[WeightPair]:
        before, after = self._weights[0].terms(source), self._weights[1].terms(converted)
        pairs = zip(before, after, strict=True) if len(before) == len(after) else ()
        found = [compare_terms(*self._weights, a, b) for a, b in pairs]
        return [each for each in found if each.source or each.converted or each.verdict == "differs"]

    def _agree(self, source: Step, converted: Step) -> bool:
        verdicts = {each.verdict for each in self.compared(source, converted)}
        return bool(verdicts) and verdicts <= {"equal", "rounded"}

    def _share_name(self, source: Step, converted: Step) -> bool:
        before, after = (
            {name for node in step.nodes for name in side.names(node)}
            for side, step in zip(self._sides, (source, converted), strict=True)
        )
        return not before.isdisjoint(after)

    def _fit(self, source: Step, converted: Step) -> bool:
        if source.kind != converted.kind or source in self._same or converted in self._same:
            return False
        before, after = self._weights[0].kernel_shape(source), self._weights[1].kernel_shape(converted)
        if before is None or after is None:
            return source.kind in _MAJOR or len(source.inputs) == len(converted.inputs)
        return may_be_stored_as(before, after, is_blocked(converted.nodes[0]))

    def _only(self, rivals: Sequence[Step], converted: Step) -> Step | None:
        """Choose among several candidates by weights and then by names, if that leaves just one."""
        if len(rivals) > _MOST_RIVALS:
            rivals = [step for step in rivals if self._share_name(step, converted)]
        for test in self._agree, self._share_name:
            if len(rivals) > 1:
                rivals = [step for step in rivals if test(step, converted)] or rivals
        return rivals[0] if len(rivals) == 1 else None

    def _anchor(self, source: list[Step], converted: list[Step]) -> None:
        before, after = ([step for step in steps if step.kind in _MAJOR] for steps in (source, converted))
        places = _places(source) | _places(converted)
        if Counter(map(places.get, before)) == Counter(map(places.get, after)):
            by_place = defaultdict(list)
            for step in before:
                by_place[places[step]].append(step)
            for step in after:
                rivals = by_place[places[step]]
                found = self._only([each for each in rivals if self._fit(each, step)], step)
                if found and (len(rivals) == 1 or self._agree(found, step) or self._share_name(found, step)):
                    self.pair(found, step)
            return
        proposed: dict[Step, Step] = {}
        for step in after:
            rivals = [each for each in before if self._fit(each, step)]
            named = [each for each in rivals if self._share_name(each, step)]
            if not named and len(rivals) <= _MOST_RIVALS:
                named = [each for each in rivals if self._weights[0].kernel(each) and self._agree(each, step)]
            if found := self._only(named, step):
                proposed[step] = found
        claims = Counter(proposed.values())
        proposed = {step: found for step, found in proposed.items() if claims[found] == 1}
        # A pair counts only if the same pairs come before it in both models.
        bits = {each: 1 << at for at, pair in enumerate(proposed.items()) for each in pair}
        earlier: dict[Step, int] = {}
        for step in (*source, *converted):
            earlier[step] = bits.get(step, 0)
            for edge in step.inputs:
                earlier[step] |= earlier[edge.step]
        for step, found in proposed.items():
            if earlier[step] == earlier[found]:
                self.pair(found, step)

    def _origin(self, edge: Edge) -> tuple[Step | None, int]:
        return self._same.get(edge.step), edge.output

    def _origins(self, step: Step) -> object:
        origins = [self._origin(edge) for edge in step.inputs]
        return Counter(origins) if step.kind in _UNORDERED else origins

    def _follow(self, step: Step) -> None:
        """Pair a converted step with the source's step that does the same to the same values."""
        if not step.inputs or any(edge.step not in self._same for edge in step.inputs):
            return
        producers = self._standing_for[self._same[step.inputs[0].step]]
        readers = dict.fromkeys(reader for each in producers for reader, _ in each.readers)
        rivals = [r for r in readers if self._fit(r, step) and self._origins(r) == self._origins(step)]
        if (found := self._only(rivals, step)) is None:
            return
        twins = [
            each
            for each, _ in step.inputs[0].step.readers
            if each is not step and self._fit(found, each) and self._origins(each) == self._origins(step)
        ]
        # A scale with other numbers may be the start of another formula for the same function.
        is_doubtful = twins or (step.kind == AFFINE and not self._agree(found, step))
        if not is_doubtful or self._share_name(found, step) or self._agree(found, step):
            self.pair(found, step)

    def _join_inputs(self, source: Step, converted: Step) -> None:
        before, after = list(source.inputs), list(converted.inputs)
        if source.kind in _UNORDERED or len(before) != len(after):
            for test in self._is_same, self._is_alike:
                for a in list(before):
                    found = [b for b in after if test(a, b)]
                    if found and (len(found) == 1 or test == self._is_same):
                        self._pending.append((a, found[0], (source, converted)))
                        before.remove(a)
                        after.remove(found[0])
        # A subgraph may take as an input what its counterpart holds as a constant.
        is_lenient = source.kind in CONTROL or (source.nodes and source.nodes[0].graph.parent)
        if len(before) != len(after):
            self.rewired += [] if is_lenient else [(source, converted)]
        elif source.kind not in CONTROL or len(before) == 1:
            self._pending += [(a, b, (source, converted)) for a, b in zip(before, after, strict=True)]

    def _is_same(self, a: Edge, b: Edge) -> bool:
        return a.step in self._same and self._origin(a) == self._origin(b)

    def _is_alike(self, a: Edge, b: Edge) -> bool:
        return self._fit(a.step, b.step) or self._frontier([a.step]) == self._frontier([b.step])

    def _settle(self) -> None:
        while self._pending:
            a, b, readers = self._pending.pop()
            if not self._is_same(a, b):
                self._close(a.step, b.step)
            if self._is_same(a, b):
                self.edges.append((a, b))
            elif a.step in self._same and b.step in self._same and not self._share_region(a.step, b.step):
                self.rewired.append(readers or (a.step, b.step))

    def _keeps_operand_order(self, *regions: list[Step]) -> bool:
        """Tell whether the operands of matrix products, such as query, key and value, enter in one order."""
        multiplied = {
            self._same.get(edge.step)
            for steps in regions
            for step in steps
            for edge in step.inputs
            if step.kind in LINEAR
        }
        orders = []
        for steps in regions:
            seen: dict[Step, None] = {}
            pending = [steps[-1]]
            while pending:
                if (step := pending.pop()) not in seen:
                    seen[step] = None
                    pending += [edge.step for edge in reversed(step.inputs) if step in steps]
            origins = (self._same[step] for step in seen if step in self._same)
            orders.append([step for step in dict.fromkeys(origins) if step in multiplied])
        return orders[0] == orders[1]

    def _share_region(self, a: Step, b: Step) -> bool:
        return any(
            (a in before[:-1] and b in after[:-1]) or (b.kind == "Split" and a in before and b in after)
            for before, after in self.regions
        )

    def _open(self, last: Step) -> list[Step]:
        """List a step and its ancestors, back to those that are accounted for, in execution order."""
        found: set[Step] = set()
        pending = [last]
        while pending and len(found) <= _LARGEST_REGION:
            if (step := pending.pop()) not in self._same and step not in found:
                found.add(step)
                pending += [edge.step for edge in step.inputs]
        return sorted(found, key=lambda step: step.position)

    def _frontier(self, ends: list[Step]) -> set[Step]:
        steps = [*ends, *(edge.step for end in ends for step in self._open(end) for edge in step.inputs)]
        return {self._same[step] for step in steps if step in self._same}

    def _close(self, a: Step, b: Step) -> None:
        """Account for the steps before two results that must correspond."""
        before, after = self._open(a), self._open(b)
        if b.kind == "Split" and {step.kind for step in before} == {"Slice"}:
            # Each result of a Split replaces a Slice of its own.
            for region in self.regions:
                known = {*region.source, *self._frontier([edge.step for edge in b.inputs])}
                if b is region.converted[-1] and self._frontier([a]) <= known:
                    region.source[:0] = before
                    self._same.update((step, step) for step in before)
                    return
        kinds = [Counter(step.kind for step in steps) for steps in (before, after)]
        has_same_inputs = self._frontier([a]) == self._frontier([b])
        is_subset = kinds[0] <= kinds[1] or kinds[1] <= kinds[0]
        is_arithmetic = a.kind in (*ARITHMETIC, AFFINE)
        # Where a scale and a shift are spread over other steps, no two steps correspond.
        is_spread = a.kind == b.kind == AFFINE and kinds[0][AFFINE] != kinds[1][AFFINE]
        is_spread = is_spread and not self._agree(a, b)
        if self._fit(a, b) and not is_spread and (is_subset or not is_arithmetic):
            is_evident = a.kind in _MAJOR or self._agree(a, b) or self._share_name(a, b)
            if has_same_inputs or is_evident or kinds[0] == kinds[1]:
                self.pair(a, b)
                self._join_inputs(a, b)
            return
        if not has_same_inputs:
            return
        for own, other, mine, theirs in (a, b, kinds[0], kinds[1]), (b, a, kinds[1], kinds[0]):
            is_lost = own.kind == "Relu" and len(mine) > 1 and not {"Relu", "Clip", "Max"} & set(theirs)
            is_extra = mine[own.kind] > theirs[own.kind] and (theirs <= mine or is_lost)
            if is_extra and not is_spread and len(own.inputs) == 1 and own not in self._same:
                earlier = own.inputs[0].step
                self._close(*((earlier, b) if own is a else (a, earlier)))
                if earlier in self._same and self._same[earlier] is self._same.get(other):
                    self.skipped[own], self._same[own] = other, self._same[earlier]
                    self._standing_for[self._same[own]] += [own] if own is a else []
                return
        if before and after and _may_be_rewritten(before, after):
            self.regions.append(Region(before, after))
            if not self._keeps_operand_order(before, after):
                self.rewired.append((a, b))
            self._same.update((step, step) for step in (*before, *after))
            self._equate(a, b)


def _result_name(step: Step) -> str:
    return next((value.name for value in step.outputs if value), "")


def _may_be_rewritten(before: list[Step], after: list[Step]) -> bool:
    if max(len(before), len(after)) > _LARGEST_REGION or any(not step.nodes for step in (*before, *after)):
        return False
    majors = [any(step.kind in _MAJOR for step in steps) for steps in (before, after)]
    if not any(majors) or [step.kind for step in (*before, *after)] in ([AFFINE, "Conv"], ["Conv", AFFINE]):
        return True
    return any(
        step.is_opaque or (step.kind not in _MAJOR and any(part in step.kind for part in _COMPOSITE))
        for steps in (before, after)
        if len(steps) <= 3
        for step in steps
    )


def _places(steps: list[Step]) -> dict[Step, Hashable]:
    """Describe each step by the number of major steps before and after it, and by those that read it."""
    depth: dict[Step, int] = {}
    for step in steps:
        depth[step] = (step.kind in _MAJOR) + max((depth[edge.step] for edge in step.inputs), default=0)
    height: dict[Step, int] = {}
    readers: dict[Step, frozenset[tuple[str, int, int]]] = {}
    for step in reversed(steps):
        height[step] = (step.kind in _MAJOR) + max((height[each] for each, _ in step.readers), default=0)
        found: set[tuple[str, int, int]] = set()
        for each, slot in step.readers:
            is_major = each.kind in _MAJOR
            found |= {(each.kind, depth[each], slot * (each.kind in LINEAR))} if is_major else readers[each]
        readers[step] = frozenset(found)
    return {step: (step.kind, depth[step], height[step], readers[step]) for step in steps}
