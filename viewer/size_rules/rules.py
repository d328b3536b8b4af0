"""A model's size rules: as JSON, in words, and as advice for sizes that fail."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary, ref

from viewer.formats.onnx import Source
from viewer.heartbeat import send_heartbeat
from viewer.ir.sizes import Sizes
from viewer.ir.text import counted, list_text
from viewer.shapes.formula import Formula
from viewer.shapes.inputs import Inputs
from viewer.shapes.notation import written
from viewer.size_rules.constraints import Constraint, Constraints, collect_constraints
from viewer.size_rules.solving import Rule, Solution, solve

Values = tuple[tuple[str, str], ...]

_MOST_DIMS = 512
_MOST_LISTED = 4
_KNOWN: WeakKeyDictionary[Source, dict[Values, SizeRules]] = WeakKeyDictionary()


def size_rules(source: Source, sizes: Sizes) -> SizeRules:
    """Return the rules for all dynamic dims. Of `sizes`, only the input values count: they pick branches."""
    dynamic = {value.name for value in source.model.main.inputs if not _is_static(value.declared)}
    values = tuple(each for each in sizes.values if each[0] not in dynamic)
    known = _KNOWN.setdefault(source, {})
    if values not in known:
        if len(known) > _MOST_LISTED:
            known.clear()
        known[values] = SizeRules(ref(source), values)
    return known[values]


def _is_static(declared: object) -> bool:
    shape = getattr(declared, "shape", None)
    return shape is not None and all(isinstance(dim, int) for dim in shape)


@dataclass
class SizeRules:
    _source: ref[Source]
    """It is weak, so that the cache does not keep a model alive."""
    _values: Values

    @property
    def source(self) -> Source:
        source = self._source()
        assert source is not None
        return source

    @cached_property
    def names(self) -> list[str]:
        """The input dims that are not formulas of others."""
        symbols = Inputs(self.source, Sizes(values=self._values)).symbols.items()
        return [n for n, size in symbols if isinstance(size, Formula) and size.atom and size.atom.name == n]

    @cached_property
    def constraints(self) -> Constraints:
        send_heartbeat()
        return collect_constraints(self.source, Sizes(values=self._values)) if self.names else Constraints({})

    @cached_property
    def solution(self) -> Solution | None:
        """The rules, or None if none were found."""
        found = self.constraints
        if any(found.failing.values()) or len(self.names) > _MOST_DIMS:
            return None
        solution = solve((each for each in found.found if each.names <= set(self.names)), self.names)
        if solution is None or not self.names:
            return solution
        # Numbers decide the branches and the sizes that formulas leave open, so they show more failures.
        for point in (self._corner(solution, 0), self._corner(solution, 1)):
            send_heartbeat()
            sizes = Sizes(tuple(point.items()), values=self._values)
            if collect_constraints(self.source, sizes).failing.keys() - found.failing.keys():
                return None
        return solution

    @staticmethod
    def _corner(solution: Solution, side: int) -> dict[str, int]:
        point = {n: (r.low, r.high or r.low + 2 * r.step)[side] for n, r in solution.rules.items()}
        return {name: int(size) for name, size in solution.completed(point).items()}

    def as_json(self) -> dict[str, dict[str, int | str | None]] | None:
        """Return the rule of each dim that has one. A dim without a rule takes any size from 1."""
        if (solution := self.solution) is None:
            return None
        found: dict[str, dict[str, int | str | None]] = {}
        for name in self.names:
            if name in solution.derived:
                found[name] = {"equals": written(solution.derived[name])}
            elif (rule := solution.rules[name]).low == rule.high:
                found[name] = {"equals": rule.low}
            elif rule != Rule():
                parts = {"multiple_of": rule.step, "min": rule.low, "max": rule.high}
                found[name] = {key: size for key, size in parts.items() if size and (size > 1)}
        return found

    def words(self, name: str) -> str:
        assert self.solution
        if name in self.solution.derived:
            return f"equal to {written(self.solution.derived[name])}"
        rule = self.solution.rules[name]
        if rule.low == rule.high:
            return f"exactly {rule.low}"
        low, high = rule.low > rule.step, rule.high
        bounds = f"at least {rule.low}" if low else f"at most {high}" if high else ""
        bounds = f"from {rule.low} to {high}" if low and high else bounds
        return ", ".join(filter(None, (f"a multiple of {rule.step}" * (rule.step > 1), bounds))) or "any size"

    def notes(self) -> list[str]:
        """Say how far the rules can be trusted."""
        found = self.constraints
        hint = " For the rules of one branch, give a value to the input that picks it." * found.has_branches
        if self.solution is None:
            return [f"No rule was found for sizes that fit every node.{hint}"]
        notes = []
        if self.as_json():
            scope = "every branch" if found.has_branches else "the shapes"
            notes.append(f"These sizes make {scope} fit. Some others may work too.{hint}")
        if found.unchecked:
            operators = list_text(sorted({node.op_type for node in found.unchecked}), _MOST_LISTED)
            nodes = counted(len(set(found.unchecked)), "node")
            notes.append(f"The shapes do not tell all that {nodes} may require ({operators}).")
        return notes

    def broken(self, point: Mapping[str, int], *, surely: bool = True) -> list[Constraint]:
        """List the constraints that these sizes break. With `surely`, list only those that fail every run."""
        if 0 in point.values():  # Runtimes skip many checks on an empty tensor.
            point = {name: size for name, size in point.items() if size}
        found = (each for each, is_certain in self.constraints.found.items() if is_certain or not surely)
        try:
            return [each for each in found if each.names <= point.keys() and not each.holds(point)]
        except OverflowError:
            return []

    def nearest(self, point: Mapping[str, int]) -> dict[str, list[int]]:
        """For each dim that makes these sizes fail, list the nearest sizes that follow the rules."""
        blamed = {name for each in self.broken(point, surely=False) for name in each.names}
        if not blamed or (solution := self.solution) is None:
            return {}
        near = {name: rule.nearest(point.get(name, rule.low)) for name, rule in solution.rules.items()}
        for name in solution.derived:
            ends = (solution.completed({n: sizes[end] for n, sizes in near.items()}) for end in (0, -1))
            near[name] = sorted({int(each[name]) for each in ends})
        return {name: near[name] for name in self.names if name in blamed and near[name] != [point[name]]}


def given_dims(source: Source, sizes: Sizes) -> dict[str, int]:
    return {name: size for name, size in Inputs(source, sizes).symbols.items() if isinstance(size, int)}


def size_advice(source: Source, sizes: Sizes, *, has_failed: bool) -> str:
    """Name the nearest sizes that work, if these sizes are the cause of a failure.

    Unless a failure is already known, give advice only for sizes with which every run fails.
    """
    if not (point := given_dims(source, sizes)):
        return ""
    rules = size_rules(source, sizes)
    if not (nearest := rules.nearest(point)):
        return ""
    if not (has_failed or any(collect_constraints(source, sizes).failing.values())):
        return ""
    parts = [
        f"{name} = {' or '.join(map(str, near))} ({rules.words(name)})" for name, near in nearest.items()
    ]
    return f"The nearest sizes that work: {list_text(parts, _MOST_LISTED)}."
