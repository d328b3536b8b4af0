"""Tries input sizes that an old model takes on a new one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from viewer.ir.text import list_text
from viewer.size_rules.rules import SizeRules

Point = dict[str, int]

_STEPS = (2, 210)
_TRIED = (1, 2, 3, 5, 7, *(2**power for power in range(2, 21)))
_MOST_DIMS = 16
_MOST_LISTED = 4


def refused_sizes(old: SizeRules, new: SizeRules) -> str:
    """Describe such sizes, or return "". The two models have compatible declared inputs."""
    if not (old.names and new.constraints.found):
        return ""
    for point, mapped in _in_both(old, new, _points(old)):
        if (broken := new.broken(mapped)) and not old.broken(point, surely=False):
            sizes = [f"{name} = {mapped[name]}" for name in sorted(broken[0].names)]
            return f"The old model takes {list_text(sizes, _MOST_LISTED)}, but the new model's nodes do not."
    return ""


def sample_sizes(old: SizeRules, new: SizeRules) -> Iterator[tuple[Point, Point]]:
    """Yield small and large sizes that the old model takes, each under the names of both models."""
    if (solution := old.solution) is None:
        return
    points = []
    for steps in _STEPS:
        point = {}
        for place, (name, rule) in enumerate(solution.rules.items()):
            size = rule.low + rule.step * (steps + place)  # Equal sizes would hide a swap of two dims.
            point[name] = min(size, rule.high or size)
        points.append({name: int(size) for name, size in solution.completed(point).items()})
    yield from _in_both(old, new, (each for each in points if not old.broken(each)))


def _in_both(old: SizeRules, new: SizeRules, points: Iterable[Point]) -> Iterator[tuple[Point, Point]]:
    """Pair each point of the old model with the same input sizes under the new model's names."""
    before, after = _axes(old), _axes(new)
    sources = {name: before[axis] for axis, name in after.items() if axis in before and isinstance(name, str)}
    for point in points:
        yield point, {name: point[was] if isinstance(was, str) else was for name, was in sources.items()}


def _axes(rules: SizeRules) -> dict[str, str | int]:
    """Map `input[axis]` to its fixed size, or to the name that the rules have for it."""
    found: dict[str, str | int] = {}
    for value in rules.source.model.main.inputs:
        for axis, dim in enumerate(value.declared.shape or () if value.declared else ()):
            place = f"{value.name}[{axis}]"
            if isinstance(dim, int) or (dim and dim in rules.names):
                found[place] = dim
            elif place in rules.names:
                found[place] = place
    return found


def _points(rules: SizeRules) -> Iterator[dict[str, int]]:
    """Yield points with all dims alike, and then points that vary one dim of the smallest sizes that work."""
    for size in _TRIED:
        yield dict.fromkeys(rules.names, size)
    if (solution := rules.solution) is None:
        return
    lowest = {name: rule.low for name, rule in solution.rules.items()}
    for name, rule in list(solution.rules.items())[:_MOST_DIMS]:
        sizes = {rule.low + rule.step * (count - 1) for count in _TRIED} | {rule.high or rule.low}
        for size in sorted(sizes):
            yield {name: int(each) for name, each in solution.completed(lowest | {name: size}).items()}
