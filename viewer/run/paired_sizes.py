"""Chooses the sizes at which two models are compared, when their inputs declare different dims."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir.sizes import Sizes
from viewer.run.ports import pair_inputs

Dim = int | str
"""A size, a name, or "" for neither."""


def sizes_for_new(old: Source, new: Source, sizes: Sizes) -> tuple[Sizes, dict[str, int]]:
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
    return Sizes(tuple(dims.items()), sizes.shapes), unnamed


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
    for now, was in pair_inputs(old.model.main, new.model.main).items():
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
