"""The inputs on which models are run to verify an edit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir.sizes import Sizes
from viewer.run.feeds import Feeds, complete
from viewer.run.generated_inputs import WIDE_SETS
from viewer.run.input_sets import later_sets

Kind = Literal["usual", "larger", "varied", "empty"]

_SET_WITH_OTHER_SIZES = 2
_MOST_EMPTIED = 4
_MOST_LISTED = 4


class InputSet(NamedTuple):
    kind: Kind
    values: dict[str, Any]
    words: str
    """A phrase for messages, such as "on generated inputs (N=2)"."""
    is_wide: bool = False
    """Whether its floats are much larger than usual."""


def trials(
    source: Source, sizes: Sizes, fixed: Mapping[str, int], *, search: bool = True
) -> Iterator[InputSet]:
    """Yields the usual inputs, and then larger, more varied and empty ones that can reveal other faults.

    `fixed` has the sizes that the other model needs, by `input[axis]`. Input sets with other sizes are
    skipped. Raises ViewerError if no inputs can be generated.
    """

    def make(sizes: Sizes, number: int = 0) -> Feeds:
        return complete(source, {}, sizes, 0, input_set=number, fixed=fixed, search=search)

    def trial(kind: Kind, feeds: Feeds, chosen: dict[str, int]) -> Iterator[InputSet]:
        dims = (
            (f"{name}[{at}]", size) for name, shape in feeds.sizes.shapes for at, size in enumerate(shape)
        )
        if all(fixed.get(dim, size) == size for dim, size in dims):
            listed = ", ".join(f"{name}={size}" for name, size in list(chosen.items())[:_MOST_LISTED])
            yield InputSet(kind, feeds.values, "on generated inputs" + (f" ({listed})" if listed else ""))

    usual = make(sizes)
    yield from trial("usual", usual, usual.chosen)
    with suppress(ViewerError):
        if (other := make(sizes, _SET_WITH_OTHER_SIZES)).sizes != usual.sizes:
            yield from trial("larger", make(other.sizes), other.chosen)
        for number in later_sets(source, [usual]):
            varied = make(sizes, number)
            if number == 1:  # So that the other branch of an If is taken.
                flags = ((name, usual.values[name]) for name in usual.generated)
                varied.values |= {name: np.asarray(~on) for name, on in flags if _is_flag(on)}
            for each in trial("varied", varied, varied.chosen):
                yield each._replace(is_wide=number in WIDE_SETS)
    for dim in list(usual.chosen)[:_MOST_EMPTIED]:
        with suppress(ViewerError):
            yield from trial("empty", make(_emptied(dim, sizes, usual)), {dim: 0})


def _is_flag(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == bool and value.size == 1


def _emptied(dim: str, sizes: Sizes, usual: Feeds) -> Sizes:
    """Returns sizes in which one dim is 0. `dim` is a symbol, or `input[axis]` for a dim with no name."""
    shapes = tuple(
        (name, tuple(0 if f"{name}[{axis}]" == dim else size for axis, size in enumerate(shape)))
        for name, shape in usual.sizes.shapes
    )
    if shapes == usual.sizes.shapes:
        return replace(sizes, dims=(*sizes.dims, (dim, 0)))
    return replace(usual.sizes, shapes=shapes)
