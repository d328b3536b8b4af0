"""Compares two models on further sets of inputs, once they agree on the first.

The first set is the one that a single model gets. Most models accept it, because it has no negative numbers
and no padding. So it cannot reveal a missing Relu or mask, and the other sets are more varied.
"""

from __future__ import annotations

import math
import pickle
import zlib
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir.text import list_text
from viewer.run.divergence import combined
from viewer.run.feeds import Feeds
from viewer.run.generated_inputs import SHIFTED_SETS, WIDE_SETS, must_fit
from viewer.run.records import RunReport
from viewer.tensors.keys import held_by
from viewer.tensors.weights import weights

_MOST_LISTED = 4
_FEW_SETS, _MANY_SETS = 3, 8
_SMALL_NODES = 200
_SMALL_BYTES = 1 << 20


def compare_further(
    old: Source,
    new: Source,
    first: RunReport,
    feeds: Callable[[int], list[Feeds]],
    observe: Callable[..., RunReport],
) -> RunReport:
    """Returns the report of the first input set on which the models differ.

    If there is none, returns `first` with the results of the other sets added.
    """
    assert first.old and first.comparison
    if first.comparison.verdict == "different" or first.failure or first.old.failure:
        return first
    usual = feeds(0)
    numbers, seen, limits = later_sets(new, usual, old), _checksums(usual), []
    # If only one model clips its values, large inputs would only measure its calibration.
    is_clipped = _is_calibrated(old) != _is_calibrated(new)
    lacks_wide = _has_generated_floats(usual)
    for number in numbers:
        if is_clipped and number in WIDE_SETS:
            continue
        try:
            later = observe(input_set=number)
        except ViewerError as error:
            if error.code in ("bad_input", "bad_sizes"):
                continue
            raise
        assert later.old and later.comparison
        overflows = number in WIDE_SETS and later.old.first_infinity and not first.old.first_infinity
        if later.old.failure or overflows:  # The old model cannot take these inputs.
            continue
        if later.failure or later.comparison.verdict == "different":
            later.comparison.input_set, later.comparison.input_sets = number, first.comparison.input_sets + 1
            return later
        first.comparison = combined(first.comparison, later.comparison)
        seen |= _checksums(feeds(number))
        lacks_wide &= number not in WIDE_SETS
    if lacks_wide:
        why = "the old model does not take them"
        if is_clipped:
            why = "only one model is quantised to a fixed range"
        limits.append(f"Large input values were not compared, since {why}.")
    if same := sorted(name for name, count in Counter(name for name, _ in seen).items() if count == 1):
        limits.append(
            f"Only one value of {list_text(same, _MOST_LISTED)} was compared. Give others as input files."
        )
    first.comparison.limits = limits
    return first


def later_sets(new: Source, first: Sequence[Feeds], old: Source | None = None) -> list[int]:
    """Lists the numbers of the input sets to run after the first. `first` has that set for each model.

    A small model gets all sets, since a few elements can agree by chance and a run costs little.
    """
    if not (generated := {name for feeds in first for name in feeds.generated}):
        return []
    stored = sum(weight.nbytes or 0 for weight in weights(new.model))
    fed = sum(math.prod(shape) for _, shape in first[-1].sizes.shapes)
    if len(new.model.nodes) <= _SMALL_NODES and stored + fed <= _SMALL_BYTES:
        return list(range(1, _MANY_SETS))
    inputs = (value for side in (old, new) if side for value in side.model.main.inputs)
    is_shifted = any(value.name in generated and must_fit(value) for value in inputs)
    wide = [min(WIDE_SETS)] if _has_generated_floats(first) else []
    return [*range(1, _FEW_SETS), *wide, *(SHIFTED_SETS if is_shifted else ())]


def _has_generated_floats(both: Sequence[Feeds]) -> bool:
    """Tells whether a generated input has floats. A sequence or a map counts, since it may hold floats."""
    generated = (feeds.values[name] for feeds in both for name in feeds.generated)
    return any(not isinstance(held, np.ndarray) or "float" in held.dtype.name for held in generated)


def _is_calibrated(source: Source) -> bool:
    """Tells whether a model is statically quantised, so that it clips values outside its calibrated range."""
    return any(
        node.op_type == "QuantizeLinear" and (scale := next(iter(node.inputs[1:]), None)) and held_by(scale)
        for node in source.model.nodes
    )


def _checksums(both: Sequence[Feeds]) -> set[tuple[str, int]]:
    """Returns the name and checksum of each generated input that is not empty.

    Repeats along the batch axis are ignored.
    """
    found = {name: feeds.values[name] for feeds in both for name in feeds.generated}
    return {
        (name, zlib.crc32(pickle.dumps(_without_repeats(held))))
        for name, held in found.items()
        if not isinstance(held, np.ndarray) or held.size
    }


def _without_repeats(held: object) -> object:
    if isinstance(held, np.ndarray) and held.ndim and (held == held[:1]).all():
        return held[:1].copy()
    return held
