"""The sets of inputs on which two models are compared.

The first is the one that a single model gets. It is chosen to be accepted, so it has no negative numbers
and no padding, and cannot show a Relu or a mask that was dropped. The others are more varied.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from viewer.analysis.run.feeds import Feeds, complete
from viewer.analysis.run.input_files import InputFile, read_inputs
from viewer.analysis.run.input_sizes import fixed_by
from viewer.analysis.run.ports import pair_inputs
from viewer.analysis.weights import weights
from viewer.model.sizes import Sizes
from viewer.reader import Source

_FEW_SETS, _MANY_SETS = 3, 8
_SMALL_NODES = 200
_SMALL_BYTES = 1 << 20


def set_count(new: Source, first: Feeds) -> int:
    """A small model gets more, since a few elements can agree by chance and a run costs little."""
    if not first.generated:
        return 1
    stored = sum(weight.nbytes or 0 for weight in weights(new.model))
    fed = sum(math.prod(shape) for _, shape in first.sizes.shapes)
    is_small = len(new.model.nodes) <= _SMALL_NODES and stored + fed <= _SMALL_BYTES
    return _MANY_SETS if is_small else _FEW_SETS


def feeds_for_both(
    old: Source, new: Source, sizes: tuple[Sizes, Sizes], seed: int, files: Sequence[InputFile], number: int
) -> list[Feeds]:
    """For the old model and the new one. The old one gets the new one's inputs, wherever it has a match."""
    pairs = pair_inputs(old.model.main, new.model.main)
    given, notes = read_inputs(files, new.model.main.inputs)
    feeds = complete(new, given, sizes[1], seed, input_set=number, fixed=fixed_by(pairs))
    fed = {was: (feeds.values[now.name], now.name) for now, was in pairs.items() if now.name in feeds.values}
    arrays = {was: (held, f"The new model's {name}") for was, (held, name) in fed.items() if _is_array(held)}
    former = complete(old, arrays, sizes[0], seed, input_set=number)
    for was, (held, name) in fed.items():
        if was not in arrays and was.name != name:
            former.values[was.name] = held
    notes += [f"The old model's {was.name} got {name}." for was, (_, name) in fed.items() if was.name != name]
    notes += [
        f"Only the old model has the input {value.name}. It holds: {former.origins[value.name]}."
        for value in old.model.main.inputs
        if value not in fed and value.name in former.values
    ]
    return [former, replace(feeds, notes=notes)]


def _is_array(held: object) -> bool:
    return isinstance(held, np.ndarray)
