"""Finds a rule for each dim such that all sizes that follow the rules meet the constraints.

The formulas are evaluated on arrays of sizes: each dim at every size up to `_DENSE` and at samples far
beyond it, and then all dims together. The rules are sufficient, and need not be necessary.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from viewer.shapes.formula import Formula, Size
from viewer.size_rules.constraints import Constraint, Point, evaluated, names_in

_DENSE, _FARTHEST, _LARGEST_STEP = 2**13, 2**24, 2**10
_STARTS, _ROUNDS, _SAMPLES = (64, 2, 1), 4, 4096
_SIZES = np.arange(1, _DENSE + 1)


@dataclass(frozen=True)
class Rule:
    """The multiples of `step` from `low` to `high`, which are multiples too."""

    step: int = 1
    low: int = 1
    high: int | None = None

    def allows(self, size: int) -> bool:
        return size in self.nearest(size)

    def nearest(self, size: int) -> list[int]:
        """Return the size if it is allowed, and else the allowed sizes just below and above it."""
        below, above = size // self.step * self.step, -(-size // self.step) * self.step
        return sorted({max(self.low, min(each, self.high or each)) for each in (below, above)})


@dataclass(frozen=True)
class Solution:
    rules: dict[str, Rule]
    derived: dict[str, Size]
    """The dims that must equal another dim, or a formula of others."""

    def completed(self, point: Point) -> dict[str, Any]:
        return _completed(point, self.derived)


def solve(constraints: Iterable[Constraint], names: list[str]) -> Solution | None:
    """Return rules for the dims in `names`, or None if no sizes were found that meet all constraints."""
    solver = _Solver(list(constraints), names)
    try:
        with np.errstate(all="ignore"):
            return solver.solve()
    except OverflowError:
        return None


def _completed(point: Point, derived: dict[str, Size]) -> dict[str, Any]:
    whole = dict(point)
    # A formula may use a dim that was found to be derived after it.
    for name, size in reversed(derived.items()):
        whole[name] = evaluated(size, whole)
    return whole


def _derived(constraints: list[Constraint], names: list[str]) -> dict[str, Size]:
    """Find the dims that a node equates with a sum of other dims. The later dim follows the earlier one."""
    derived: dict[str, Size] = {}

    def resolved(size: Size) -> Size:
        while isinstance(size, Formula) and size.atom and size.atom.name in derived:
            size = derived[size.atom.name]
        return size

    for each in constraints:
        a, b = resolved(each.a), resolved(each.b)
        options = [
            (one.atom.name, other)
            for one, other in ((a, b), (b, a))
            if isinstance(one, Formula) and one.atom and one.atom.kind == "symbol"
            if isinstance(other, Formula) and names_in(other).isdisjoint({one.atom.name, *derived})
            if all(not atom.operands for atoms in other.terms for atom in atoms)
        ]
        if options and each.relation != "at least":
            name, size = max(options, key=lambda option: names.index(option[0]))
            derived[name] = size
    return derived


class _Solver:
    def __init__(self, constraints: list[Constraint], names: list[str]) -> None:
        self._derived = _derived(constraints, names)
        self._constraints = [*constraints, *(Constraint("at least", s, 1) for s in self._derived.values())]
        self._free = [name for name in names if name not in self._derived]
        self._using: dict[str, list[Constraint]] = {name: [] for name in self._free}
        for each in self._constraints:
            used = set(each.names)
            for name, size in self._derived.items():
                used |= names_in(size) if name in used else set()
            for name in used - self._derived.keys():
                self._using[name].append(each)
        self._base: dict[str, int] = {}
        """Sizes that meet every constraint. Each dim's rule is found with the others at these sizes."""

    def solve(self) -> Solution | None:
        if not any(map(self._find_base, _STARTS)):
            return None
        pinned: dict[str, Rule] = {}
        is_lowered = False
        while True:
            rules = {name: pinned.get(name) or self._rule(name) for name in self._free}
            if not (tied := self._tied(rules)):
                return Solution(rules, self._derived)
            if capped := self._capped(rules, tied):
                return Solution(capped, self._derived)
            if not is_lowered:
                # A large size can hide a rule: `h * w` is a multiple of 8 for every `h` if `w` is 64.
                for each in tied:
                    self._base[each] = self._rule(each).low
                is_lowered = True
                continue
            name = next((name for name in tied if name not in pinned), None)
            if name is None:
                return None
            pinned[name] = Rule(1, self._base[name], self._base[name])

    def _broken(self, name: str, sizes: Any) -> Any:
        """Count the constraints that each size of one dim breaks, with the other dims at the base."""
        point = _completed(self._base | {name: sizes}, self._derived)
        return sum((np.logical_not(each.holds(point)) for each in self._using[name]), np.zeros_like(sizes))

    def _find_base(self, start: int) -> bool:
        """Move one dim at a time to where it breaks the fewest constraints, until none is broken."""
        self._base = dict.fromkeys(self._free, start)
        for _ in range(_ROUNDS):
            for name in self._free:
                sizes = np.append(_SIZES, self._constants(name))
                # Size 1 is the last choice, because it broadcasts with anything.
                distance = np.where(sizes == 1, np.inf, abs(sizes - start))
                self._base[name] = int(sizes[np.lexsort((distance, self._broken(name, sizes)))[0]])
            point = _completed(self._base, self._derived)
            if all(each.holds(point) for each in self._constraints):
                return True
        return False

    def _constants(self, name: str) -> Any:
        sides = (size for each in self._using[name] for size in (each.a, each.b))
        return np.array([n for n in sides if isinstance(n, int) and _DENSE < n < 2**40], np.int64)

    def _rule(self, name: str) -> Rule:
        """Choose the smallest step that has no upper bound, or else the longest run of allowed sizes."""
        if not self._using[name]:
            return Rule()
        fits, base = self._broken(name, _SIZES) == 0, self._base[name]
        best, most = Rule(1, base, base), 1
        for step in range(1, _LARGEST_STEP + 1):
            edges = np.flatnonzero(np.diff(fits[step - 1 :: step], prepend=False, append=False))
            starts, ends = edges[::2], edges[1::2]
            if not len(starts):
                continue
            if ends[-1] == _DENSE // step and ends[-1] - starts[-1] > 2:
                rule = Rule(step, int(starts[-1] + 1) * step, self._highest(name, step))
                if rule.high is None or (rule.high >= 2 * _DENSE or (step == 1 and rule.low <= base)):
                    return rule
            longest = int(np.argmax(ends - starts))
            if (count := int(ends[longest] - starts[longest])) > most and (step == 1 or count > 2):
                best, most = Rule(step, int(starts[longest] + 1) * step, int(ends[longest]) * step), count
        return replace(best, step=1) if best.low == best.high else best

    def _highest(self, name: str, step: int) -> int | None:
        """Find where the multiples of a step stop fitting, beyond the sizes that were all tried."""
        good, bad = _DENSE // step, None
        counts = np.geomspace(good, _FARTHEST // step, _SAMPLES).astype(np.int64)
        while len(failed := np.flatnonzero(self._broken(name, counts * step))):
            good, bad = int(counts[max(failed[0] - 1, 0)]), int(counts[failed[0]])
            if bad - good <= 1:
                break
            counts = np.linspace(good, bad, _SAMPLES).astype(np.int64)
        return None if bad is None else good * step

    def _tied(self, rules: dict[str, Rule]) -> list[str]:
        """List the dims of the constraints that break when several dims vary together."""
        random, point = np.random.default_rng(0), {}
        for name, rule in rules.items():
            count = ((rule.high or max(_DENSE, 2 * rule.low)) - rule.low) // rule.step
            spread = random.integers(0, count + 1, _SAMPLES)
            steps = np.choose(random.integers(0, 4, _SAMPLES), [0, count, spread, spread % 8])
            point[name] = rule.low + rule.step * steps
        point = _completed(point, self._derived)
        broken = {each for each in self._constraints if not np.all(each.holds(point))}
        return [name for name in self._free if not broken.isdisjoint(self._using[name])]

    def _capped(self, rules: dict[str, Rule], tied: list[str]) -> dict[str, Rule] | None:
        """Share a bound on a sum or a product, such as `past + sequence <= 448`, evenly among its dims."""
        bounded = [name for name in tied if rules[name].high]

        def at(cap: int) -> dict[str, Rule]:
            return rules | {name: replace(rules[name], high=rules[name].nearest(cap)[0]) for name in bounded}

        good, bad = 1, _FARTHEST
        if not bounded or self._tied(at(good)):
            return None
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (good, middle) if self._tied(at(middle)) else (middle, bad)
        return at(good)
