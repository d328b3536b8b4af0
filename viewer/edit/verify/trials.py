"""The inputs on which models are run to verify an edit."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import numpy as np

from viewer.analysis.run.feeds import Feeds, make_feeds
from viewer.errors import ViewerError
from viewer.model.sizes import Sizes
from viewer.reader import Source

_MOST_EMPTIED = 4
_MOST_LISTED = 4


class Trial(NamedTuple):
    kind: Literal["usual", "larger", "signed", "empty"]
    values: dict[str, Any]
    words: str
    """Such as "on generated inputs (N=2)"."""


def trials(source: Source, sizes: Sizes) -> Iterator[Trial]:
    """The usual inputs, then others that show what those hide. Raises ViewerError if none can be made."""
    usual = make_feeds(source, sizes)
    yield Trial("usual", usual.values, _words(usual.chosen))
    if ones := {name: 2 for name, size in usual.chosen.items() if size == 1}:
        with suppress(ViewerError):
            yield Trial("larger", _resized(source, sizes, ones).values, _words(usual.chosen | ones))
    if usual.values:
        random = np.random.default_rng(0)
        signed = {name: _signed(name, value, random) for name, value in usual.values.items()}
        yield Trial("signed", signed, _words(usual.chosen))
    for name in list(usual.chosen)[:_MOST_EMPTIED]:
        with suppress(ViewerError):
            yield Trial("empty", _resized(source, sizes, {name: 0}).values, _words({name: 0}))


def _words(chosen: dict[str, int]) -> str:
    listed = ", ".join(f"{name}={size}" for name, size in list(chosen.items())[:_MOST_LISTED])
    return f"on generated inputs ({listed})" if listed else "on generated inputs"


def _resized(source: Source, sizes: Sizes, changes: dict[str, int]) -> Feeds:
    """`changes` goes by symbol, or by `input[axis]` for a dim with no name."""
    names = [value.name for value in source.model.main.inputs]
    unnamed = {key for key in changes if key.rpartition("[")[0] in names}
    dims = (*sizes.dims, *(each for each in changes.items() if each[0] not in unnamed))
    feeds = make_feeds(source, Sizes(dims, sizes.shapes), 1)
    if not unnamed:
        return feeds
    shapes = tuple(
        (name, tuple(changes.get(f"{name}[{axis}]", size) for axis, size in enumerate(shape)))
        for name, shape in feeds.sizes.shapes
    )
    return make_feeds(source, Sizes(shapes=shapes), 1)


def _signed(name: str, value: Any, random: np.random.Generator) -> Any:
    """The usual floats are positive, so a lost Relu would not show. Nor would a branch that is not taken."""
    if not isinstance(value, np.ndarray) or "mask" in name.lower():
        return value
    if value.dtype == bool:
        return np.asarray(~value if value.size == 1 else random.random(value.shape) < 0.5)
    if "float" in value.dtype.name:
        wide = value.astype(np.float64)
        return np.asarray(wide * 8 - 4).astype(value.dtype) if (wide % 1).any() else value
    if value.dtype.kind in "iu" and value.size > 1 and (value == 1).all():
        return random.integers(1, 4, value.shape).astype(value.dtype)
    return value
