"""Finds changes that break callers although no declared input or output shows it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Literal, NamedTuple

from viewer.compare.refused_sizes import refused_sizes, sample_sizes
from viewer.formats.onnx import Source
from viewer.ir import Model, Value, ValueType
from viewer.ir.caches import find_kv_cache
from viewer.ir.sizes import Sizes
from viewer.ir.text import type_text
from viewer.ir.types import Dim
from viewer.shapes import Shapes, refine_shapes
from viewer.shapes.merge import contradicts
from viewer.size_rules.rules import size_rules

Verdict = Literal["fail", "unknown"]
Problem = tuple[Verdict, str]


class Side(NamedTuple):
    source: Source
    shapes: Shapes
    sized: Shapes
    """The shapes at `sizes`."""
    sizes: Sizes

    @property
    def model(self) -> Model:
        return self.source.model


def hidden_breaks(old: Side, new: Side) -> list[Problem]:
    """Compare what the graphs really take and give. Their declared inputs and outputs are compatible."""
    problems = [
        *_narrowed_inputs(old, new),
        *_changed_outputs(old, new),
        *_moved_outputs(old.model, new.model),
        *_crossed_caches(old.model, new.model),
    ]
    return list(dict.fromkeys(problems))


def sized_differently(old: Side, new: Side) -> str:
    """If one model fixes an axis and the other was given another size for it, say so."""
    before, after = ([e for e in side.model.main.inputs if e.initializer is None] for side in (old, new))
    pairs = _by_name(before, after)
    kept = {was.name for was, _ in pairs}
    renamed = zip(*([e for e in inputs if e.name not in kept] for inputs in (before, after)), strict=False)
    for was, now in (*pairs, *renamed):
        declared = zip(_dims(was.declared), _dims(now.declared), strict=False)
        sized = zip(_dims(old.sized.of(was)), _dims(new.sized.of(now)), strict=False)
        for axis, (free, sizes) in enumerate(zip(declared, sized, strict=False)):
            is_fixed_in_one = isinstance(free[0], int) != isinstance(free[1], int)
            if is_fixed_in_one and sizes[0] != sizes[1] and all(isinstance(size, int) for size in sizes):
                return (
                    f"Axis {axis} of {now.name} is {sizes[0]} in the baseline, and {sizes[1]} now. "
                    "Give the dynamic one the size of the other in dims."
                )
    return ""


def _by_name(old: Sequence[Value], new: Sequence[Value]) -> list[tuple[Value, Value]]:
    named = {value.name: value for value in new}
    return [(value, named[value.name]) for value in old if value.name in named]


def _dims(known: ValueType | None) -> Sequence[Dim]:
    return known.innermost.shape or () if known else ()


def _has_rank(known: ValueType | None) -> bool:
    return known is not None and known.innermost.shape is not None


def _narrowed_inputs(old: Side, new: Side) -> Iterator[Problem]:
    """Find inputs that accept fewer sizes than they did."""
    first_use: dict[str, tuple[Dim, str]] = {}
    for was, now in _by_name(old.model.main.inputs, new.model.main.inputs):
        change = f"The input {now.name} was {type_text(was.declared)}, and is now {type_text(now.declared)}."
        if _has_rank(now.declared) and not _has_rank(was.declared):
            yield "fail", change
        for axis, (before, after) in enumerate(zip(_dims(was.declared), _dims(now.declared), strict=False)):
            if isinstance(after, int) and after != before:
                yield "fail", change
            elif isinstance(after, str):
                place = f"axis {axis} of {now.name}"
                other, other_place = first_use.setdefault(after, (before, place))
                # Axes without a name say nothing about whether they were independent.
                if None not in (before, other) and before != other:
                    yield "fail", f"{after} now ties {place} to {other_place}, which could differ."
    if refused := refused_sizes(size_rules(old.source, old.sizes), size_rules(new.source, new.sizes)):
        yield "fail", refused


def _changed_outputs(old: Side, new: Side) -> Iterator[Problem]:
    """Compare the inferred types of the outputs, because the declared ones may be missing or stale."""
    renamed: dict[Dim, set[Dim]] = {}
    for was, now in _by_name(old.model.main.inputs, new.model.main.inputs):
        for one, other in zip(_dims(old.shapes.of(was)), _dims(new.shapes.of(now)), strict=False):
            if one is not None:
                renamed.setdefault(one, set()).add(other)
    symbols = {dim for value in new.model.main.inputs for dim in _dims(new.shapes.of(value))} - {None}
    samples = cache(partial(_sample_shapes, old, new))
    for was, now in _by_name(old.model.main.outputs, new.model.main.outputs):
        before, after = old.shapes.of(was), new.shapes.of(now)
        sized = old.sized.of(was), new.sized.of(now)
        verdicts: list[Verdict] = ["fail"] * contradicts(before, after)
        if before and (not after or (_has_rank(before) and not _has_rank(after))):
            verdicts.append("unknown")
        for axis, (one, other) in enumerate(zip(_dims(before), _dims(after), strict=False)):
            if one != other and other not in renamed.get(one, ()):
                if isinstance(one, int):
                    verdicts.append("fail" if other in symbols else "unknown")
                elif one in renamed:
                    verdicts.append("fail" if other in symbols or isinstance(other, int) else "unknown")
                elif one and any(_uses(one, name) for name in renamed if isinstance(name, str)):
                    tried = [sized] * (not sized_differently(old, new))
                    tried += [(first.of(was), second.of(now)) for first, second in samples()]
                    verdicts += _formula_verdict(tried, axis)
        if "fail" not in verdicts and contradicts(*sized) and not sized_differently(old, new):
            verdicts, (before, after) = ["fail"], sized
        if verdicts:
            yield (
                "fail" if "fail" in verdicts else "unknown",
                f"The output {now.name} was {type_text(before)}, and is now {type_text(after)}.",
            )


def _uses(formula: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", formula))


def _sample_shapes(old: Side, new: Side) -> list[tuple[Shapes, Shapes]]:
    def at(side: Side, point: dict[str, int]) -> Shapes:
        return refine_shapes(side.source, Sizes(tuple(point.items()), values=side.sizes.values))

    points = sample_sizes(size_rules(old.source, old.sizes), size_rules(new.source, new.sizes))
    return [(at(old, before), at(new, after)) for before, after in points]


def _formula_verdict(tried: Sequence[tuple[ValueType | None, ValueType | None]], axis: int) -> list[Verdict]:
    """Compare two formulas by their values, because one size can be written in several ways."""
    sizes = [[dim for each in pair for dim in _dims(each)[axis : axis + 1]] for pair in tried]
    known = [pair for pair in sizes if len(pair) == 2 and all(isinstance(dim, int) for dim in pair)]
    return ["fail"] * any(one != other for one, other in known) if known else ["unknown"]


def _moved_outputs(old: Model, new: Model) -> Iterator[Problem]:
    for place, (was, now) in enumerate(zip(old.main.outputs, new.main.outputs, strict=False)):
        if was.name != now.name:
            yield "fail", f"Output {place} was {was.name}, and is now {now.name}. Add new outputs at the end."
            return


def _crossed_caches(old: Model, new: Model) -> Iterator[Problem]:
    """Find cache inputs that now reach the output of another, which callers would feed back wrongly."""

    def pairs(model: Model) -> dict[str, str]:
        tensors = found.tensors if (found := find_kv_cache(model.main)) else ()
        return {
            each.past.name: each.present.name
            for each in tensors
            if each.past and each.present and each.update
        }

    before = pairs(old)
    for past, present in pairs(new).items():
        if before.get(past, present) != present and present in before.values():
            yield "fail", f"The cache input {past} went to {before[past]}, and now goes to {present}."
