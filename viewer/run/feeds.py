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
from viewer.ir.caches import main_inputs_first
from viewer.ir.sizes import Sizes
from viewer.ir.text import type_text
from viewer.run.arrays import dtype_of, numpy_dtype, widened
from viewer.run.generated_inputs import generate_input
from viewer.run.input_files import InputFile, read_inputs, refusal
from viewer.run.input_sizes import input_shapes
from viewer.run.measure import result_type
from viewer.run.media.reader import MediaReader
from viewer.run.records import Fed
from viewer.runtimes.exchange import BEYOND_NUMPY
from viewer.settings import MEGABYTE, Settings
from viewer.shapes.input_dims import named_inputs
from viewer.shapes.inputs import Inputs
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
    guessed: dict[str, int] = field(default_factory=dict)
    """The chosen sizes, without those that a compared model fixes."""
    sizes: Sizes = _NO_SIZES
    """The shapes of the tensor inputs and the input values, for `refine_shapes`."""
    generated: list[str] = field(default_factory=list)
    """The inputs that neither a file nor an input value gave."""
    notes: list[str] = field(default_factory=list)
    media: MediaReader | None = None


def make_feeds(
    source: Source, sizes: Sizes = _NO_SIZES, seed: int = 0, files: Sequence[InputFile] = ()
) -> Feeds:
    """Reads or generates each input.

    The same arguments always give the same inputs. An input that has a default is fed only if it is given.
    """
    given, notes = read_inputs(files, source.model.main.inputs, media := MediaReader(source, sizes))
    notes += overruled_sizes(source, given, sizes)
    return replace(complete(source, given, sizes, seed), notes=notes, media=media)


def overruled_sizes(source: Source, given: dict[Value, tuple[Array, str]], sizes: Sizes) -> list[str]:
    """Describes each file that has another size than the one that the user set for its input."""
    notes, dims, shapes = [], dict(sizes.dims), dict(sizes.shapes)
    types = named_inputs(source) if given and dims else {}
    for value, (array, origin) in given.items():
        pairs = zip(known.shape or () if (known := types.get(value)) else (), array.shape, strict=False)
        unused = [
            f"{dim}={dims[dim]}"
            for dim, size in pairs
            if isinstance(dim, str) and dims.get(dim, size) != size
        ]
        if math.prod(shape := shapes.get(value.name, array.shape)) != array.size or (
            len(shape) == array.ndim and shape != array.shape
        ):
            unused = [str(list(shape))]
        if unused:
            fed = f"{value.name} has the shape {list(array.shape)} of {origin}"
            notes.append(f"{fed}, and not {', '.join(unused)} as set.")
    return notes


def fed_inputs(source: Source, feeds: Feeds) -> list[Fed]:
    """Describes what each input is given, with a KV cache last."""
    return [
        Fed(name, result_type(feeds.values[name]), feeds.origins[name], name in feeds.generated)
        for name in (value.name for value in main_inputs_first(source.model.main))
        if name in feeds.origins
    ]


def complete(
    source: Source,
    given: dict[Value, tuple[Array, str]],
    sizes: Sizes,
    seed: int,
    *,
    input_set: int = 0,
    fixed: Mapping[str, int] | None = None,
    search: bool = True,
) -> Feeds:
    """Generates the inputs that `given` lacks.

    `given` has arrays, each with its origin. `fixed` has the sizes to use, by `input[axis]`. An `input_set`
    above 0 is more varied, and a model is more likely to refuse it.
    """
    forced = dict(sizes.shapes)
    fits = {value: _fitted(value, *found, value.name in forced) for value, found in given.items()}
    fits |= _input_values(source, sizes, fits)
    forced.update((value.name, array.shape) for value, (array, _) in fits.items() if _is_tensor(value))
    shapes, chosen, guessed = input_shapes(
        source, replace(sizes, shapes=tuple(forced.items())), input_set, fixed, search=search
    )
    feeds, limit = Feeds(chosen=chosen, guessed=guessed), Settings.from_environment().worker_memory_mb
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
            generated = generate_input(value, shapes, random, input_set)
            feeds.values[value.name], feeds.origins[value.name] = generated
            feeds.generated.append(value.name)
    fed = (value for value in shapes if value.name in feeds.values and _is_tensor(value))
    feeds.sizes = Sizes((), tuple(sorted((value.name, shapes[value]) for value in fed)), sizes.values)
    return feeds


def _input_values(
    source: Source, sizes: Sizes, files: dict[Value, tuple[Array, str]]
) -> dict[Value, tuple[Array, str]]:
    """Returns the arrays for `sizes.values`. A file may give such an input too, if it holds the same."""
    if not sizes.values:
        return {}
    texts, found = dict(sizes.values), {}
    known = {v.name: array.shape for v, (array, _) in files.items() if _is_tensor(v) and v.name not in texts}
    fixed = Inputs(source, replace(sizes, shapes=tuple((dict(sizes.shapes) | known).items()))).values
    for value in (value for value in source.model.main.inputs if value.name in fixed):
        dtype, shape, elements = fixed[value.name]
        array = np.array(elements, dtype).reshape(shape)
        if value not in files:
            found[value] = array, f"the value {texts[value.name]}"
        elif not np.array_equal(files[value][0].ravel(), array.ravel(), equal_nan=True):
            raise refusal(
                f"{value.name} is given the value {texts[value.name]}, but {files[value][1]} holds another. "
                "Leave one of the two out."
            )
    return found


def _is_tensor(value: Value) -> bool:
    return not value.declared or value.declared.kind == "tensor"


def _fitted(value: Value, array: Array, origin: str, is_resized: bool) -> tuple[Array, str]:
    """Converts an array to its input's shape and element type, and notes any conversion in its origin."""
    declared = value.declared
    if declared and declared.kind == "optional":
        declared = declared.element
    if array.dtype.type is np.void:
        array = _typed(array, (declared and declared.dtype) or "", origin)
        origin += f", read as {dtype_of(array)}"
    if declared is None:
        return array, origin
    found = f"{dtype_of(array)}{list(array.shape)}"
    misfit = f"{origin} holds {found}, but the input {value.name} is {type_text(declared)}."
    if declared.kind != "tensor":
        raise refusal(f"{misfit} Only a dense tensor can come from a file.")
    if declared.shape is not None:
        if array.size == 1 and declared.shape in ((), (1,)):
            array = array.reshape((1,) * len(declared.shape))
        elif array.ndim == 1 and declared.shape[1:] == (1,):
            array = array.reshape(-1, 1)
        pairs = zip(declared.shape, array.shape, strict=False)
        differs = not is_resized and any(isinstance(dim, int) and 0 <= dim != size for dim, size in pairs)
        if differs or len(declared.shape) != array.ndim:
            raise refusal(f"{misfit} Save it in that shape.")
    if not declared.dtype or declared.dtype == dtype_of(array):
        return array, origin
    if "string" in (declared.dtype, dtype_of(array)) or array.dtype.kind == "c":
        raise refusal(f"{misfit} Its elements do not fit that type: convert it first.")
    given = widened(array)
    with np.errstate(all="ignore"):
        converted = given.astype(numpy_dtype(declared.dtype))
        result = widened(converted)
        # Either comparison alone can be fooled: one by rounding to float64, the other by wrapping.
        kept = ((result == given) & (result.real.astype(given.dtype) == given)) | np.isnan(given + result)
        kept &= np.isnan(given) == np.isnan(result)
    origin += f", converted from {dtype_of(array)}"
    if kept.all():
        return converted, origin
    if given.dtype.kind == "f" and result.dtype.kind in "fc":
        kept = np.isfinite(result) == np.isfinite(given)
        if kept.all():
            return converted, f"{origin} with rounding"
    raise refusal(
        f"{misfit} Its elements do not fit that type: {given[~kept][0].item()} would become "
        f"{result[~kept][0].item()}. If that is what you want, convert it first."
    )


def _typed(array: Array, dtype: str, origin: str) -> Array:
    """Restores a type from ml_dtypes, which NumPy saves without its name. Only bfloat16 has two bytes."""
    if array.itemsize == numpy_dtype("bfloat16").itemsize:
        return array.view(numpy_dtype("bfloat16"))
    if BEYOND_NUMPY.search(dtype) and numpy_dtype(dtype).itemsize == array.itemsize:
        return array.view(numpy_dtype(dtype))
    raise refusal(
        f"{origin} does not say what type its elements have. "
        "Convert it before you save it: x.astype('float32')."
    )
