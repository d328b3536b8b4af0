"""Looks for input sizes that the nodes of the baseline take and those of the new model refuse."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.ir.text import list_text
from viewer.size_rules.rules import SizeRules

_TRIED = (1, 2, 3, 5, 7, *(2**power for power in range(2, 21)))
_MOST_DIMS = 16
_MOST_LISTED = 4


def refused_sizes(old: SizeRules, new: SizeRules) -> str:
    """Describe such sizes, or return "". The two models have compatible declared inputs."""
    if not (old.names and new.constraints.found):
        return ""
    before, after = _axes(old), _axes(new)
    sources = {name: before[axis] for axis, name in after.items() if axis in before}
    for point in _points(old):
        mapped = {
            name: point[source] if isinstance(source, str) else source
            for name, source in sources.items()
            if isinstance(name, str)
        }
        if (broken := new.broken(mapped)) and not old.broken(point, surely=False):
            sizes = [f"{name} = {mapped[name]}" for name in sorted(broken[0].names)]
            return (
                f"The baseline takes {list_text(sizes, _MOST_LISTED)}, but the nodes of the new model do not."
            )
    return ""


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
