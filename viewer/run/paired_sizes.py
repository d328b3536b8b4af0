"""The sizes at which two models are compared, where their inputs do not declare the same dims."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir.sizes import Sizes
from viewer.run.ports import pair_inputs

Dim = int | str
"""A size, a name, or "" for neither."""


def sizes_for_new(old: Source, new: Source, sizes: Sizes) -> tuple[Sizes, dict[str, int]]:
    """Carries a dim that only the old model names over to the new one. Unnamed ones go by `input[axis]`."""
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
    """A sentence for each dim that one model fixes and the other leaves open. `fed` is for the new one."""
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
    """The new input's name, the axis, and the dim in each model. An unknown rank leaves every dim open."""
    before, after = _declared(old), _declared(new)
    for now, was in pair_inputs(old.model.main, new.model.main).items():
        ones, others = before.get(was.name), after.get(now.name)
        ones = [""] * len(others or ()) if ones is None else ones
        others = [""] * len(ones) if others is None else others
        if len(ones) == len(others):
            yield from ((now.name, axis, *dims) for axis, dims in enumerate(zip(ones, others, strict=True)))


def _declared(source: Source) -> dict[str, list[Dim] | None]:
    """From the file, since the reader drops a name such as `unk__6`, which --dim accepts."""
    return {
        info.name: [
            dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param
            for dim in info.type.tensor_type.shape.dim
        ]
        if info.type.tensor_type.HasField("shape")
        else None
        for info in source.proto.graph.input
    }
