"""Builds a model's inputs for a run: some are read from files, and the rest are generated from a seed."""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir import Value
from viewer.ir.sizes import Sizes
from viewer.run.fitting import fitted
from viewer.run.generated_inputs import generate_input
from viewer.run.input_files import InputFile, read_inputs
from viewer.run.input_sizes import input_shapes
from viewer.settings import MEGABYTE, Settings
from viewer.tensors.elements import Array

_GENERATED_BYTES = 8
"""The memory for each generated element: a random float32, and its copy."""
_NO_SIZES = Sizes()


@dataclass
class Feeds:
    values: dict[str, Any] = field(default_factory=dict)
    """The values by input name, as `InferenceSession.run` takes them."""
    origins: dict[str, str] = field(default_factory=dict)
    """For each input, the name of its file or a description of the generated data."""
    chosen: dict[str, int] = field(default_factory=dict)
    """The sizes that the user did not give, by symbol, or by `input[axis]` for a dim with no name."""
    sizes: Sizes = _NO_SIZES
    """The shapes of the tensor inputs, for `refine_shapes`."""
    generated: list[str] = field(default_factory=list)
    """The inputs that no file gave."""
    notes: list[str] = field(default_factory=list)


def make_feeds(
    source: Source, sizes: Sizes = _NO_SIZES, seed: int = 0, files: Sequence[InputFile] = ()
) -> Feeds:
    """Reads or generates each input.

    The same arguments always give the same inputs. An input that has a default is fed only from a file.
    """
    given, notes = read_inputs(files, source.model.main.inputs)
    return replace(complete(source, given, sizes, seed), notes=notes)


def complete(
    source: Source,
    given: dict[Value, tuple[Array, str]],
    sizes: Sizes,
    seed: int,
    *,
    input_set: int = 0,
    fixed: Mapping[str, int] | None = None,
) -> Feeds:
    """Generates the inputs that `given` lacks.

    `given` has arrays, each with its origin. `fixed` has the sizes to use, by `input[axis]`. An `input_set`
    above 0 is more varied, and a model is more likely to refuse it.
    """
    forced = dict(sizes.shapes)
    fits = {value: fitted(value, *found, value.name in forced) for value, found in given.items()}
    forced.update((value.name, array.shape) for value, (array, _) in fits.items() if _is_tensor(value))
    shapes, chosen = input_shapes(source, replace(sizes, shapes=tuple(forced.items())), input_set, fixed)
    feeds, limit = Feeds(chosen=chosen), Settings.from_environment().worker_memory_mb
    for value in source.model.main.inputs:
        if value in fits:
            feeds.values[value.name], feeds.origins[value.name] = fits[value]
        elif value.initializer is None:
            if math.prod(shapes[value]) * _GENERATED_BYTES > limit * MEGABYTE:
                raise ViewerError(
                    "bad_sizes",
                    f"Generating {value.name} would take more than {limit:,} MB, which is the limit. "
                    "Choose smaller sizes, or raise VIEWER_WORKER_MEMORY_MB.",
                )
            # The seed includes the name, so that giving one input in a file does not change the others.
            name = zlib.crc32(value.name.encode(errors="replace"))
            random = np.random.default_rng([seed, name, input_set])
            feeds.values[value.name], feeds.origins[value.name] = generate_input(
                value, shapes, random, input_set
            )
            feeds.generated.append(value.name)
    fed = (value for value in shapes if value.name in feeds.values and _is_tensor(value))
    feeds.sizes = Sizes(shapes=tuple(sorted((value.name, shapes[value]) for value in fed)))
    return feeds


def _is_tensor(value: Value) -> bool:
    return not value.declared or value.declared.kind == "tensor"
