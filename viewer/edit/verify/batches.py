"""Checks a copy whose batch size was made dynamic: two samples together must give what each gives alone."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from viewer.edit.changes import naming
from viewer.edit.changes.downstream import downstream_values
from viewer.edit.changes.reshapes import is_batch
from viewer.edit.changes.stored_types import declared_shape
from viewer.edit.verify.dynamic_axes import OldSizes, dynamic_axes
from viewer.edit.verify.results import NotComparable, ending_at
from viewer.edit.verify.rounding import Noise, NumericDifference, difference
from viewer.edit.verify.steps import EditStep
from viewer.edit.verify.versions import Version
from viewer.formats.onnx import Source
from viewer.ir import Dim, Value
from viewer.ir.sizes import Sizes
from viewer.ir.text import shape_text
from viewer.run.feeds import complete

Values = dict[str, Any]

_VARIED, _USUAL = 1, 0


class BatchAxis(NamedTuple):
    axis: int
    size: int
    """The size of the axis before the edit."""


def batch_axes(steps: list[EditStep]) -> dict[str, BatchAxis]:
    """Finds the copy's inputs whose axis 0 was made dynamic, and those with the same symbol elsewhere."""
    shapes, found = _shapes(steps[-1].after), dict[str, BatchAxis]()
    symbols: dict[Dim, int] = {}
    for (name, axis), size in dynamic_axes(steps).items():
        if name in shapes and is_batch(axis, dim := shapes[name][axis]):
            found[name] = BatchAxis(0, symbols.setdefault(dim, size) if dim else size)
    for name, shape in shapes.items():
        for axis, dim in enumerate(shape):
            if dim in symbols:
                found.setdefault(name, BatchAxis(axis, symbols[dim]))
    return found


def _shapes(source: Source) -> dict[str, tuple[Dim, ...]]:
    types = {value.name: value.declared for value in source.model.main.inputs if not value.initializer}
    return {name: each.shape for name, each in types.items() if each and each.kind == "tensor" and each.shape}


def wrong_rank(source: Source, results: Values) -> str:
    """Names the first output whose rank is not the declared one, as a clause. Empty if there is none."""
    for value in source.model.main.outputs:
        declared, result = declared_shape(value), results.get(value.name)
        if declared is not None and isinstance(result, np.ndarray) and result.ndim != len(declared):
            return f"The output {value.name} is declared {shape_text(declared)}, but is {_shape(result)}"
    return ""


def batch_fault(copy: Version, axes: dict[str, BatchAxis], held: OldSizes) -> str:
    """Returns a sentence if a batch gives wrong results, or else "".

    The axes in `held` keep their old size. Raises NotComparable if that cannot be decided.
    """
    if copy.is_random:
        raise NotComparable("The model draws random numbers.")
    feeds, alone = _run_alone(copy, axes, held)
    feed = feeds[0] | {name: np.concatenate([each[name] for each in feeds], axes[name].axis) for name in axes}
    outcome = copy.run(feed)
    if outcome.result == "refused":
        return f"The copy fails on a batch of twice the old size: {outcome.message}"
    if not outcome.is_ok:
        raise NotComparable(outcome.message)
    reruns: list[Values] | None = None
    doubt = ""
    for name, together in outcome.value.items():
        diff = _batch_difference(alone[0][name], alone[1][name], together, copy.coarsest)
        if diff.is_within_rounding:
            if not diff.compared and not (isinstance(together, np.ndarray) and not together.size):
                doubt = f"The generated inputs gave no numbers to compare in {name}."
            continue
        own = 0.0
        if math.isfinite(diff.error):
            reruns = Noise(copy).reruns(feed) if reruns is None else reruns
            own = max((difference(together, each[name]).error for each in reruns), default=0)
        if diff.exceeds(own):
            return (
                f"Samples in one batch do not give what each gives alone: the output {name} {diff.words}. "
                f"{_mixing_node(copy, name, [*feeds, feed])}"
                "If axis 0 is a sequence and not a batch, give it a name such as `sequence`."
            )
        if diff.may_hide_damage(own):
            doubt = f"The output {name} {diff.words}, but it varies as much with rounding."
    if all(np.array_equal(feeds[0][name], feeds[1][name]) for name in axes):
        doubt = "Two different samples could not be generated."
    if doubt:
        raise NotComparable(doubt)
    return ""


def _mixing_node(copy: Version, output: str, feeds: list[Values]) -> str:
    """Names the node at which the samples begin to affect each other, by bisection, or returns "".

    `feeds` has the two samples, and then both together.
    """
    model = copy.source.model
    fed = downstream_values(model, [value for value in model.main.inputs if not value.initializer])
    mixed = next(value for value in model.main.outputs if value.name == output)
    values = [each for node in model.main.sorted_nodes for each in node.outputs if each and each in fed]
    suspects = _upstream(mixed) - {mixed}
    while values := [each for each in values if each in suspects]:
        middle = values[len(values) // 2]
        part = copy.changed(ending_at(copy, [middle]))
        outcomes = [part.run(feed) for feed in feeds]
        if not all(each.is_ok for each in outcomes):
            return ""
        first, second, together = (each.value[middle.name] for each in outcomes)
        if not isinstance(together, np.ndarray) or together.dtype.kind != "f":
            suspects.remove(middle)  # It may be a size, which differs for good reason.
        elif _has_same_numbers(first, second, together, copy.coarsest):
            suspects -= _upstream(middle)
        else:
            mixed, suspects = middle, _upstream(middle) - {middle}
    return f"The difference arises at {naming.place(mixed.producer)}. " if mixed.producer else ""


def _upstream(value: Value) -> set[Value]:
    found, pending = {value}, [value]
    for each in pending:
        if node := each.producer:
            fresh = {operand for operand in (*node.inputs, *node.captures) if operand} - found
            found |= fresh
            pending += fresh
    return found


def _has_same_numbers(first: Any, second: Any, together: Any, coarsest: str) -> bool:
    """Compares in any order, since the samples of an inner value may be interleaved."""
    if together.size == first.size + second.size:
        alone = np.sort(np.concatenate([first, second], None))
        return difference(alone, np.sort(together, None), coarsest).is_within_rounding
    return _batch_difference(first, second, together, coarsest).is_within_rounding


def _run_alone(
    copy: Version, axes: dict[str, BatchAxis], held: OldSizes
) -> tuple[list[Values], list[Values]]:
    """Runs two feeds of the old size that differ only in their samples.

    Returns the feeds and their outputs.
    """
    fixed = {f"{name}[{axis}]": size for name, (axis, size) in axes.items()}
    fixed |= {f"{name}[{axis}]": size for (name, axis), size in held.items()}
    for number in (_VARIED, _USUAL):  # A model may refuse the varied inputs.
        first, second = (
            complete(copy.source, {}, Sizes(), seed, input_set=number, fixed=fixed).values for seed in (0, 1)
        )
        feeds, results = [first, first | {name: second[name] for name in axes}], []
        for feed in feeds:
            if not (outcome := copy.run(feed)).is_ok:
                break
            results.append(outcome.value)
        else:
            return feeds, results
        if outcome.result != "refused":
            break
    raise NotComparable(f"The copy could not be run at its old size. {outcome.message}")


def _batch_difference(first: Any, second: Any, together: Any, coarsest: str) -> NumericDifference:
    """Compares an output for both samples with the outputs for each, in the layout that fits best."""
    diffs = [difference(each, together, coarsest) for each in _joined(first, second, together)]
    if _shape(first) == _shape(second) == _shape(together):
        if isinstance(together, list):
            items = [_batch_difference(*each, coarsest) for each in zip(first, second, together, strict=True)]
        else:  # With no batch axis, it must be the same for every sample.
            items = [difference(each, together, coarsest) for each in (first, second)]
        diffs.append(max(items, key=NumericDifference.severity, default=NumericDifference(compared=1)))
    unfit = NumericDifference(math.inf, f"is {_shape(together)} for both, and {_shape(first)} for one")
    return min(diffs, key=NumericDifference.severity, default=unfit)


def _joined(first: Any, second: Any, together: Any) -> Iterator[Any]:
    """Yields each concatenation of the two results that has the shape of `together`."""
    parts = first, second, together
    if all(isinstance(each, list) for each in parts) and len(first) + len(second) == len(together):
        yield first + second
    elif all(isinstance(each, np.ndarray) for each in parts) and first.ndim == second.ndim == together.ndim:
        for axis in range(together.ndim):
            others = {each.shape[:axis] + each.shape[axis + 1 :] for each in parts}
            if len(others) == 1 and first.shape[axis] + second.shape[axis] == together.shape[axis]:
                yield np.concatenate([first, second], axis)


def _shape(value: Any) -> str:
    if isinstance(value, list):
        return f"a sequence of {len(value):,}"
    return shape_text(value.shape) if isinstance(value, np.ndarray) else "no tensor"
