"""Builds the inputs of a converted model, alone or to match those of its ONNX source."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from viewer.compare.conversion.result import ValuePair
from viewer.formats.document import Document
from viewer.formats.onnx import Source
from viewer.ir import Value
from viewer.ir.sizes import Sizes
from viewer.ir.text import shape_text
from viewer.run.feeds import Feeds, complete, make_feeds
from viewer.run.generated_inputs import generate_input
from viewer.run.input_files import InputFile, read_inputs, refusal
from viewer.run.media.reader import MediaReader


def feeds_for_conversion(
    source: Source,
    converted: Document,
    pairs: Sequence[ValuePair],
    sizes: Sizes,
    seed: int,
    files: Sequence[InputFile],
    input_set: int,
) -> tuple[Feeds, Feeds]:
    """Builds the source's inputs, at the sizes that the conversion fixed, and transposes them for it."""
    paired = {pair.converted for pair in pairs}
    for value in converted.model.main.inputs:
        if value not in paired and not value.initializer:
            raise refusal(
                f"The input {value.name} of {converted.path.name} matches no input of {source.path.name}. "
                "Check that one was converted from the other."
            )
    layouts = {pair: _axes(pair) for pair in pairs}
    fixed = {
        f"{pair.source.name}[{axis}]": dim
        for pair, axes in layouts.items()
        for axis, dim in enumerate(_shape(pair.converted)[at] for at in axes)
        if isinstance(dim, int) and dim > 0
    }
    given, notes = read_inputs(files, source.model.main.inputs, media := MediaReader(source, sizes))
    own = complete(source, given, sizes, seed, input_set=input_set, fixed=fixed)
    own.notes, own.media = notes, media
    other = replace(own, values={}, origins={}, generated=[], notes=list(own.notes))
    for (before, after, known), axes in layouts.items():
        if before.name not in own.values:
            continue
        array, origin = own.values[before.name], own.origins[before.name]
        if list(axes) != sorted(axes):
            array, origin = np.transpose(array, np.argsort(axes)), f"{origin}, transposed"
        elif known is None and len(axes) > 2:
            other.notes.append(f"The layout of {after.name} is not known. It was fed without transposing.")
        _require_fit(after, array)
        other.values[after.name], other.origins[after.name] = array, origin
        other.generated += [after.name] * (before.name in own.generated)
    return own, other


def feeds_alone(document: Document, sizes: Sizes, seed: int, files: Sequence[InputFile]) -> Feeds:
    if source := document.as_onnx:
        return make_feeds(source, sizes, seed, files)
    inputs, forced = document.model.main.inputs, dict(sizes.shapes)
    if sizes.dims or sizes.values or forced.keys() - {value.name for value in inputs}:
        names = ", ".join(value.name for value in inputs)
        raise refusal(f"Without its ONNX source, only --shape and -i can set this model's inputs: {names}.")
    given, notes = read_inputs(files, inputs, media := MediaReader(document, sizes))
    feeds, random = Feeds(notes=notes, media=media), np.random.default_rng(seed)
    shapes = {
        value: forced.get(value.name) or tuple(dim if isinstance(dim, int) else 1 for dim in _shape(value))
        for value in inputs
    }
    for value in inputs:
        if value not in given:
            feeds.generated.append(value.name)
            dims = enumerate(() if value.name in forced else _shape(value))
            feeds.chosen |= {f"{value.name}[{axis}]": 1 for axis, dim in dims if not isinstance(dim, int)}
        found = given.get(value) or generate_input(value, shapes, random, 0)
        feeds.values[value.name], feeds.origins[value.name] = found
        _require_fit(value, found[0])
    return feeds


def _shape(value: Value) -> tuple[object, ...]:
    return (value.declared and value.declared.shape) or ()


def _axes(pair: ValuePair) -> tuple[int, ...]:
    rank = len(_shape(pair.converted))
    if pair.axes is not None and len(pair.axes) == rank:
        return pair.axes
    return tuple(range(rank)) if len(_shape(pair.source)) == rank else ()


def _require_fit(value: Value, array: object) -> None:
    if not (isinstance(array, np.ndarray) and value.declared and (shape := value.declared.shape)):
        return
    sizes = zip(shape, array.shape, strict=False)
    if len(shape) != array.ndim or any(isinstance(dim, int) and 0 <= dim != size for dim, size in sizes):
        raise refusal(
            f"The converted model takes {value.name} as {shape_text(shape)}, and would get "
            f"{list(array.shape)}. Choose the sizes that it was converted at."
        )
