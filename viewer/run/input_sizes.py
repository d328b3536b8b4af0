"""Chooses a shape for each input of a run. The lengths are short, so that the run is quick."""

from __future__ import annotations

from collections.abc import Mapping

from viewer.cost.input_dims import PAST, STATE, TOTAL
from viewer.cost.typical_sizes import Lengths, Shape, SizeChooser
from viewer.formats.onnx import Source
from viewer.ir import Value
from viewer.ir.sizes import Sizes
from viewer.ir.text import list_text
from viewer.shapes.inputs import Inputs

_MOST_LISTED = 8
_USUAL = Lengths(batch=1, sequence=16, past=8)
_OTHER = Lengths(batch=2, sequence=16, past=0)


def input_shapes(
    source: Source,
    sizes: Sizes,
    input_set: int = 0,
    fixed: Mapping[str, int] | None = None,
    *,
    search: bool = True,
) -> tuple[dict[Value, Shape], dict[str, int], dict[str, int]]:
    """Returns the input shapes, the sizes that had to be chosen, and those of them that `fixed` did not give.

    Every third input set has a batch of 2 and an empty cache. Without `search`, the usual sizes are kept even
    if they do not fit the model.
    """
    chooser = SizeChooser(source, sizes)
    found = chooser.choose(_lengths(source, sizes, input_set), fixed, search=search)
    given = {
        dim.label
        for dim in chooser.dims
        for value, axis in dim.places
        if f"{value.name}[{axis}]" in (fixed or ())
    }
    return (
        found.inputs,
        found.chosen,
        {name: size for name, size in found.chosen.items() if name not in given},
    )


def guess_text(guessed: Mapping[str, int]) -> str:
    """Returns the sentence that comes before a failure at guessed sizes, or "" if none was guessed."""
    listed = list_text([f"{name}={size}" for name, size in guessed.items()], _MOST_LISTED)
    return f"The sizes were guessed ({listed}), and the model may work at others." if guessed else ""


def fits_usual_sizes(source: Source, sizes: Sizes, input_set: int) -> bool:
    return SizeChooser(source, sizes).choose(_lengths(source, sizes, input_set), search=False).misfit is None


def _lengths(source: Source, sizes: Sizes, input_set: int) -> Lengths:
    lengths = _OTHER if input_set % 3 == 2 else _USUAL
    # With a flag such as use_cache_branch off, a mask that also covers the past would not fit.
    given = Inputs(source, sizes).values.items()
    if any(STATE.search(name) and each.dtype == "bool" and each.elements == (False,) for name, each in given):
        lengths = lengths._replace(past=0)
    return lengths


def past_length(shapes: Mapping[Value, Shape]) -> int | None:
    """Returns the number of earlier steps that the caches hold, or None if no dim gives it."""
    for value, shape in shapes.items():
        for dim, size in zip(value.declared.shape or () if value.declared else (), shape, strict=False):
            if isinstance(dim, str) and PAST.search(dim) and not TOTAL.search(dim):
                return size
    return None
