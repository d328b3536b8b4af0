"""Compares two models on further sets of inputs, once they agree on the first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir.text import list_text
from viewer.run.divergence import combined
from viewer.run.feeds import Feeds
from viewer.run.generated_inputs import WIDE_SETS
from viewer.run.input_sets import checksums, has_generated_floats, is_calibrated, later_sets
from viewer.run.records import RunReport

_MOST_LISTED = 4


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
    numbers, seen, limits = later_sets(new, usual, old), checksums(usual), []
    # If only one model clips its values, large inputs would only measure its calibration.
    is_clipped = is_calibrated(old) != is_calibrated(new)
    lacks_wide = has_generated_floats(usual)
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
        seen |= checksums(feeds(number))
        lacks_wide &= number not in WIDE_SETS
    if lacks_wide:
        why = (
            "only one model is quantised to a fixed range"
            if is_clipped
            else "the old model does not take them"
        )
        limits.append(f"Large input values were not compared, since {why}.")
    if same := sorted(name for name, count in Counter(name for name, _ in seen).items() if count == 1):
        limits.append(
            f"Only one value of {list_text(same, _MOST_LISTED)} was compared. Give others as input files."
        )
    first.comparison.limits = limits
    return first
