"""Chooses a shape for each input. A size that the user did not give is guessed from the dim's name."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping

from viewer.formats.onnx import Source
from viewer.ir import Value, ValueType
from viewer.ir.sizes import Sizes
from viewer.shapes.dynamic_dims import follows_from_others
from viewer.shapes.inputs import Inputs

Shape = tuple[int, ...]

_LENGTH = 16
_PAST_LENGTH = 8
_IMAGE_SIDE = 224
_SIGNAL = 512
_SECOND_OF_SOUND = 16_000
_PAST = re.compile(r"past|cache", re.IGNORECASE)
_TOTAL = re.compile(r"total|past.*\+", re.IGNORECASE)
_ONE_STEP = re.compile(r"past\w*\s*\+\s*1")
STATE = re.compile(r"past|cache|(?<!hidden_)state|^(h|c|hn|cn|h0|c0)$", re.IGNORECASE)
"""Matches the name of an input that carries state from earlier steps, such as a KV cache."""


def input_shapes(
    source: Source, sizes: Sizes, input_set: int = 0, fixed: Mapping[str, int] | None = None
) -> tuple[dict[Value, Shape], dict[str, int]]:
    """Returns the input shapes, and the sizes that had to be chosen.

    Every third input set has a batch of 2 and an empty cache.
    """
    forced, symbols = dict(sizes.shapes), Inputs(source, sizes).symbols
    needed = [
        value for value in source.model.main.inputs if value.name not in forced and not value.initializer
    ]
    known = {name: size for name, size in symbols.items() if isinstance(size, int)}
    # Exporters write `past + 1` for a mask that covers the past and all that is new.
    given = dict(sizes.dims)
    known = {name: size for name, size in known.items() if name in given or not _ONE_STEP.fullmatch(name)}
    chosen: dict[str, int] = {}
    totals = []
    for value in needed:
        for axis, dim in enumerate(_dims(value, symbols)):
            if isinstance(dim, int) or dim in known or dim in chosen or follows_from_others(dim, symbols):
                continue
            if (size := (fixed or {}).get(f"{value.name}[{axis}]")) is not None:
                chosen[dim] = size
            elif _TOTAL.search(dim):
                totals.append(dim)
            else:
                chosen[dim] = _usual(value, axis, dim, is_other=input_set % 3 == 2)
    known |= chosen
    past = next((size for name, size in known.items() if _PAST.search(name)), 0)
    fresh = (size for name, size in known.items() if "seq" in name.lower() and not _PAST.search(name))
    chosen |= dict.fromkeys(totals, past + next(fresh, _LENGTH))
    named = tuple((name, size) for name, size in chosen.items() if name in symbols)
    solved = Inputs(source, Sizes((*sizes.dims, *named), sizes.shapes)).symbols
    known |= chosen | {name: size for name, size in solved.items() if isinstance(size, int)}
    shapes = {value: forced[value.name] for value in source.model.main.inputs if value.name in forced}
    for value in needed:
        dims = _dims(value, symbols)
        shapes[value] = tuple(dim if isinstance(dim, int) else known.get(dim, _LENGTH) for dim in dims)
    return shapes, chosen


def past_length(shapes: Mapping[Value, Shape]) -> int | None:
    """Returns the number of earlier steps that the caches hold, or None if no dim gives it."""
    for value, shape in shapes.items():
        for dim, size in zip(value.declared.shape or () if value.declared else (), shape, strict=False):
            if isinstance(dim, str) and _PAST.search(dim) and not _TOTAL.search(dim):
                return size
    return None


def innermost(declared: ValueType | None) -> ValueType | None:
    while declared and declared.element:
        declared = declared.element
    return declared


def _dims(value: Value, symbols: Container[str]) -> list[int | str]:
    declared = innermost(value.declared)
    return [
        dim if dim is not None and (isinstance(dim, int) or dim in symbols) else f"{value.name}[{axis}]"
        for axis, dim in enumerate(declared.shape or () if declared else ())
    ]


def _usual(value: Value, axis: int, dim: str, is_other: bool) -> int:
    declared = innermost(value.declared)
    assert declared and declared.shape
    is_unnamed = dim == f"{value.name}[{axis}]"
    name, rank = "" if is_unnamed else dim.lower(), len(declared.shape)
    is_real = "float" in (declared.dtype or "") or declared.dtype == "uint8"
    if "batch" in name:
        return 2 if is_other else 1
    if _PAST.search(name):
        return 0 if is_other else _PAST_LENGTH
    if axis == 0 and (rank > 1 or not name) and not re.search("seq|len|height", name):
        return 2 if is_other and rank > 1 else 1
    if STATE.search(value.name) and "seq" not in name:
        return 1
    if "channel" in name or (is_real and rank == 4 and axis == 1 and is_unnamed and 3 not in declared.shape):
        return 3
    if re.search("height|width", name) or (is_real and rank == 4 and "seq" not in name):
        return _IMAGE_SIDE
    if is_real and axis == rank - 1 and re.search("sample|audio|wav", name + value.name.lower()):
        return _SECOND_OF_SOUND
    return _SIGNAL if is_real and rank == 2 and "mask" not in value.name else _LENGTH
