"""Pairs the inputs and outputs of two models as a caller would, and gives paired inputs the same data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir import Graph, Value
from viewer.ir.sizes import Sizes
from viewer.ir.text import shape_text
from viewer.run.feeds import Feeds, complete, overruled_sizes
from viewer.run.input_files import InputFile, read_inputs, refusal
from viewer.run.input_sizes import fits_usual_sizes
from viewer.run.media.reader import MediaReader
from viewer.shapes.inputs import Inputs

Dim = int | str
"""A size, a name, or "" for neither."""


def pair_outputs(old: Graph, new: Graph) -> dict[Value, Value]:
    """Maps new outputs to old ones by name, and the rest by position."""
    return _pair(list(dict.fromkeys(old.outputs)), list(dict.fromkeys(new.outputs)))


def _pair_inputs(old: Graph, new: Graph) -> dict[Value, Value]:
    """Maps new inputs to old ones by name.

    The rest are paired by position, if they have no default and their types are alike.
    """
    named = _by_name(old.inputs, new.inputs)
    taken = {*named, *named.values()}
    before, after = ([v for v in graph.inputs if not v.initializer or v in taken] for graph in (old, new))
    pairs = _pair(before, after).items()
    return {now: was for now, was in pairs if now in named or _are_alike(was, now)}


def _by_name(old: Sequence[Value], new: Sequence[Value]) -> dict[Value, Value]:
    names = {value.name: value for value in old}
    return {value: names[value.name] for value in new if value.name in names}


def _pair(old: Sequence[Value], new: Sequence[Value]) -> dict[Value, Value]:
    pairs = _by_name(old, new)
    taken = set(pairs.values())
    before, after = [v for v in old if v not in taken], [v for v in new if v not in pairs]
    if len(before) == len(after):
        return pairs | dict(zip(after, before, strict=True))
    level = zip(new, old, strict=False)
    return pairs | {now: was for now, was in level if now not in pairs and was not in taken}


def _are_alike(old: Value, new: Value) -> bool:
    if not (old.declared and new.declared):
        return True
    ranks = {len(each.shape) for each in (old.declared, new.declared) if each.shape is not None}
    floats = {"float" in (each.dtype or "") for each in (old.declared, new.declared)}
    return old.declared.kind == new.declared.kind and len(ranks) <= 1 and len(floats) == 1


def feeds_for_both(
    old: Source, new: Source, sizes: tuple[Sizes, Sizes], seed: int, files: Sequence[InputFile], number: int
) -> list[Feeds]:
    """Builds the inputs of the old model and of the new one. Inputs that match get the same data."""
    pairs = _pair_inputs(old.model.main, new.model.main)
    given, notes = read_inputs(files, new.model.main.inputs, media := MediaReader(new, sizes[1]))
    own, unnamed = _sizes_for_new(old, new, sizes[1])
    # Sizes that suit only the new model would hide that it refuses some which the old one takes.
    search = not fits_usual_sizes(old, sizes[0], number)
    feeds = complete(new, given, own, seed, input_set=number, fixed=_fixed_by(pairs) | unnamed, search=search)
    fed = {was: (feeds.values[now.name], now.name) for now, was in pairs.items() if now.name in feeds.values}
    arrays = {
        was: (held, f"The new model's {name}")
        for was, (held, name) in fed.items()
        if isinstance(held, np.ndarray)
    }
    _require_same_sizes(pairs, feeds, sizes[0])
    paired = {was.name for was in arrays}
    values = tuple(each for each in sizes[0].values if each[0] not in paired)
    former = complete(old, arrays, replace(sizes[0], values=values), seed, input_set=number)
    for was, (held, name) in fed.items():
        if was.name != name:
            notes.append(f"The old model's {was.name} got {name}.")
            if was not in arrays:
                former.values[was.name] = held
    notes += [
        f"Only the old model has the input {value.name}. It holds: {former.origins[value.name]}."
        for value in old.model.main.inputs
        if value not in fed and value.name in former.values
    ]
    former.guessed |= feeds.guessed
    former.media = feeds.media = media
    return [former, replace(feeds, notes=notes + overruled_sizes(new, given, own))]


def _require_same_sizes(pairs: Mapping[Value, Value], feeds: Feeds, old_sizes: Sizes) -> None:
    """Refuses two models that fix an input at different sizes or ranks, unless the user gave its shape."""
    for now, was in pairs.items():
        if now.name not in feeds.values or was.name in dict(old_sizes.shapes):
            continue
        before, after = (each.declared.shape if each.declared else None for each in (was, now))
        if (
            before is None
            or after is None
            or {before, after} == {(), (1,)}
            or (len(after) == 1 and before[1:] == (1,))
        ):
            continue
        dims = zip(before, after, strict=False)
        if len(before) != len(after) or any(
            isinstance(one, int) and isinstance(other, int) and 0 <= one != other >= 0 for one, other in dims
        ):
            raise refusal(
                f"The two models have different fixed sizes: {was.name} is {shape_text(before)} "
                f"in the old model, and {now.name} is {shape_text(after)} in the new one. "
                "No input fits both. Export them at the same size, or run each model alone."
            )


def _fixed_by(pairs: Mapping[Value, Value]) -> dict[str, int]:
    """Returns the fixed sizes of each input's match in another model, by `input[axis]`."""
    return {
        f"{value.name}[{axis}]": dim
        for value, other in pairs.items()
        for axis, dim in enumerate(other.declared.shape or () if other.declared else ())
        if isinstance(dim, int) and dim > 0
    }


def _sizes_for_new(old: Source, new: Source, sizes: Sizes) -> tuple[Sizes, dict[str, int]]:
    """Transfers the size of a dim that only the old model names to the new model.

    Sizes of dims that have no name there are returned separately, by `input[axis]`.
    """
    before, after = ({dim for dims in _declared(each).values() for dim in dims or ()} for each in (old, new))
    carried = {name: size for name, size in sizes.dims if name in before - after}
    dims = {name: size for name, size in sizes.dims if name not in carried}
    unnamed = {}
    for name, axis, was, now in _paired_dims(old, new):
        if not isinstance(was, str) or (size := carried.get(was)) is None:
            continue
        if isinstance(now, int) and now != size:
            raise ViewerError(
                "bad_sizes",
                f"Only the old model has the dim {was}. The new one fixes {name}[{axis}] at {now}, so they "
                f"cannot be compared at {was}={size}. Leave that size out, or make the dim dynamic again.",
            )
        if now == "":
            unnamed[f"{name}[{axis}]"] = size
        elif isinstance(now, str):
            dims.setdefault(now, size)
    only_old = _declared(old).keys() - _declared(new).keys()
    values = tuple(each for each in sizes.values if each[0] not in only_old)
    Inputs(old, Sizes(values=tuple(each for each in sizes.values if each not in values)))  # Checks them.
    return Sizes(tuple(dims.items()), sizes.shapes, values), unnamed


def fixed_in_one(old: Source, new: Source, fed: Sizes) -> list[str]:
    """Describes each dim that is fixed in one model and dynamic in the other.

    `fed` has the input shapes of the new model.
    """
    shapes = dict(fed.shapes)
    places: dict[tuple[Dim, ...], list[str]] = {}
    for name, axis, was, now in _paired_dims(old, new):
        if isinstance(was, int) != isinstance(now, int) and axis < len(shapes.get(name, ())):
            sides = ("new", "old", now, was) if isinstance(now, int) else ("old", "new", was, now)
            places.setdefault((*sides, shapes[name][axis]), []).append(f"{name}[{axis}]")
    return [
        f"The {one} model fixes {names[0]}{f' and {len(names) - 1:,} more' if names[1:] else ''} at {fixed}, "
        f"where the {other} one has a dynamic dim{f' ({dim})' if dim else ''}. Only size {size} was compared."
        for (one, other, fixed, dim, size), names in places.items()
    ]


def _paired_dims(old: Source, new: Source) -> Iterator[tuple[str, int, Dim, Dim]]:
    """Yields the new input's name, the axis, and the dim in each model.

    If a rank is unknown, all its dims count as dynamic.
    """
    before, after = _declared(old), _declared(new)
    for now, was in _pair_inputs(old.model.main, new.model.main).items():
        ones, others = before.get(was.name), after.get(now.name)
        ones = [""] * len(others or ()) if ones is None else ones
        others = [""] * len(ones) if others is None else others
        if len(ones) == len(others):
            yield from ((now.name, axis, *dims) for axis, dims in enumerate(zip(ones, others, strict=True)))


def _declared(source: Source) -> dict[str, list[Dim] | None]:
    """Reads input dims from the protobuf, since the IR drops names such as `unk__6` that --dim accepts."""
    return {
        info.name: [
            dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param
            for dim in info.type.tensor_type.shape.dim
        ]
        if info.type.tensor_type.HasField("shape")
        else None
        for info in source.proto.graph.input
    }
