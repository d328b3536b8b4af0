"""The sets of inputs on which two models are compared.

The first set is the one that a single model gets. Most models accept it, because it has no negative numbers
and no padding. So it cannot reveal a missing Relu or mask, and the other sets are more varied.
"""

from __future__ import annotations

import math
import pickle
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from viewer.formats.onnx import Source
from viewer.ir.sizes import Sizes
from viewer.run.feeds import Feeds, complete
from viewer.run.generated_inputs import SHIFTED_SETS, WIDE_SETS, must_fit
from viewer.run.input_files import InputFile, read_inputs
from viewer.run.input_sizes import fixed_by
from viewer.run.paired_sizes import sizes_for_new
from viewer.run.ports import pair_inputs
from viewer.tensors.elements import Array
from viewer.tensors.keys import held_by
from viewer.tensors.weights import weights

_FEW_SETS, _MANY_SETS = 3, 8
_SMALL_NODES = 200
_SMALL_BYTES = 1 << 20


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
    wide = [min(WIDE_SETS)] if has_generated_floats(first) else []
    return [*range(1, _FEW_SETS), *wide, *(SHIFTED_SETS if is_shifted else ())]


def has_generated_floats(both: Sequence[Feeds]) -> bool:
    """Tells whether a generated input has floats. A sequence or a map counts, since it may hold floats."""
    generated = (feeds.values[name] for feeds in both for name in feeds.generated)
    return any(not _is_array(held) or "float" in held.dtype.name for held in generated)


def is_calibrated(source: Source) -> bool:
    """Tells whether a model is statically quantised, so that it clips values outside its calibrated range."""
    return any(
        node.op_type == "QuantizeLinear" and (scale := next(iter(node.inputs[1:]), None)) and held_by(scale)
        for node in source.model.nodes
    )


def checksums(both: Sequence[Feeds]) -> set[tuple[str, int]]:
    """Returns the name and checksum of each generated input that is not empty.

    Repeats along the batch axis are ignored.
    """
    found = {name: feeds.values[name] for feeds in both for name in feeds.generated}
    return {
        (name, zlib.crc32(pickle.dumps(_without_repeats(held) if _is_array(held) else held)))
        for name, held in found.items()
        if not _is_array(held) or held.size
    }


def _without_repeats(array: Array) -> Array:
    return array[:1].copy() if array.ndim and (array == array[:1]).all() else array


def feeds_for_both(
    old: Source, new: Source, sizes: tuple[Sizes, Sizes], seed: int, files: Sequence[InputFile], number: int
) -> list[Feeds]:
    """Builds the inputs of the old model and of the new one. Inputs that match get the same data."""
    pairs = pair_inputs(old.model.main, new.model.main)
    given, notes = read_inputs(files, new.model.main.inputs)
    own, unnamed = sizes_for_new(old, new, sizes[1])
    feeds = complete(new, given, own, seed, input_set=number, fixed=fixed_by(pairs) | unnamed)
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
