"""A model's inputs for a run: those given in files, and the rest made up from a seed."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from viewer.analysis.run.arrays import dtype_of, numpy_dtype
from viewer.analysis.run.input_files import InputFile, read_inputs
from viewer.analysis.run.input_sizes import input_shapes
from viewer.analysis.run.made_up import made_up
from viewer.analysis.tensors.elements import Array
from viewer.errors import ViewerError
from viewer.model import Value
from viewer.model.sizes import Sizes
from viewer.model.text import type_text
from viewer.reader import Source
from viewer.settings import MEGABYTE, Settings

_MADE_UP_BYTES = 8
"""For each element: a random float32, and its copy."""
_NO_SIZES = Sizes()


@dataclass
class Feeds:
    values: dict[str, Any] = field(default_factory=dict)
    """By input name, as `InferenceSession.run` takes them."""
    origins: dict[str, str] = field(default_factory=dict)
    """A file's name, or how the input was made up."""
    chosen: dict[str, int] = field(default_factory=dict)
    """The sizes that nobody gave, by symbol, or by `input[axis]` for a dim with no name."""
    sizes: Sizes = _NO_SIZES
    """The shapes of the tensors among them, for `refine_shapes`."""


def make_feeds(
    source: Source, sizes: Sizes = _NO_SIZES, seed: int = 0, files: Sequence[InputFile] = ()
) -> Feeds:
    """The same arguments give the same inputs. One that has a default is fed only from a file."""
    return complete(source, read_inputs(files, source.model.main.inputs), sizes, seed)


def complete(source: Source, given: dict[Value, tuple[Array, str]], sizes: Sizes, seed: int) -> Feeds:
    """`given` has arrays, each with its origin."""
    forced = dict(sizes.shapes)
    fitted = {value: _fitted(value, *found, value.name in forced) for value, found in given.items()}
    forced.update((value.name, array.shape) for value, (array, _) in fitted.items() if _is_tensor(value))
    shapes, chosen = input_shapes(source, replace(sizes, shapes=tuple(forced.items())))
    feeds, limit = Feeds(chosen=chosen), Settings.from_environment().worker_memory_mb
    for value in source.model.main.inputs:
        if value in fitted:
            feeds.values[value.name], feeds.origins[value.name] = fitted[value]
        elif value.initializer is None:
            if math.prod(shapes[value]) * _MADE_UP_BYTES > limit * MEGABYTE:
                raise ViewerError(
                    "bad_sizes",
                    f"Making up {value.name} would take more than {limit:,} MB, which is the limit. "
                    "Choose smaller sizes, or raise VIEWER_WORKER_MEMORY_MB.",
                )
            # By name, so that giving one input in a file leaves the others as they were.
            random = np.random.default_rng([seed, zlib.crc32(value.name.encode(errors="replace"))])
            feeds.values[value.name], feeds.origins[value.name] = made_up(value, shapes, random)
    fed = (value for value in shapes if value.name in feeds.values and _is_tensor(value))
    feeds.sizes = Sizes(shapes=tuple(sorted((value.name, shapes[value]) for value in fed)))
    return feeds


def _is_tensor(value: Value) -> bool:
    return not value.declared or value.declared.kind == "tensor"


def _fitted(value: Value, array: Array, origin: str, is_resized: bool) -> tuple[Array, str]:
    declared = value.declared
    if declared and declared.kind == "optional":
        declared = declared.element
    if declared is None:
        return array, origin
    found = f"{dtype_of(array)}{list(array.shape)}"
    misfit = f"{origin} holds {found}, but the input {value.name} is {type_text(declared)}."
    if declared.kind != "tensor":
        raise ViewerError("bad_input", f"{misfit} Only a dense tensor can come from a file.")
    if declared.shape is not None:
        if array.size == 1 and declared.shape in ((), (1,)):
            array = array.reshape((1,) * len(declared.shape))
        pairs = zip(declared.shape, array.shape, strict=False)
        differs = not is_resized and any(isinstance(dim, int) and 0 <= dim != size for dim, size in pairs)
        if differs or len(declared.shape) != array.ndim:
            raise ViewerError("bad_input", f"{misfit} Save it in that shape.")
    if not declared.dtype or declared.dtype == dtype_of(array):
        return array, origin
    if "string" not in (declared.dtype, dtype_of(array)) and array.dtype.kind != "c":
        with np.errstate(all="ignore"):
            converted = array.astype(numpy_dtype(declared.dtype))
            may_round = "float" in declared.dtype and (np.isfinite(converted) == np.isfinite(array)).all()
        if may_round or np.array_equal(converted, array):
            return converted, f"{origin}, converted from {dtype_of(array)}"
    raise ViewerError("bad_input", f"{misfit} Its elements do not fit that type: convert it first.")
