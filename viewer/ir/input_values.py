"""Input values: check the text of `--input-value` against an input's type, and give it a shape."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from viewer.errors import ViewerError
from viewer.ir.graph import Value
from viewer.ir.sizes import Sizes
from viewer.ir.text import list_text, type_text
from viewer.ir.types import ValueType

Number = bool | int | float

_MOST_LISTED = 12
_INTEGER = re.compile(r"(u?)int(8|16|32|64)")
_FLOAT_CODES = {"float16": "e", "float32": "f", "float64": "d"}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class InputValue(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    elements: tuple[Number, ...]
    """Flat, and exactly as the element type holds them."""


def takes_value(known: ValueType | None) -> bool:
    """Tell whether an input of this type can be given a value."""
    dtype = known.dtype if known and known.kind == "tensor" else None
    return bool(dtype and (dtype == "bool" or dtype in _FLOAT_CODES or _INTEGER.fullmatch(dtype)))


def input_type(value: Value) -> ValueType | None:
    """Return an input's declared type, or else that of its default."""
    default = value.initializer
    return value.declared or (ValueType("tensor", default.dtype, default.shape) if default else None)


def input_values(
    sizes: Sizes, types: Mapping[Value, ValueType | None], symbols: Mapping[str, int | None]
) -> dict[str, InputValue]:
    """Convert `sizes.values` to tensors, by input name.

    `types` has the model's inputs. `symbols` has the names of dims that identify a size, each with its size
    if that is set.
    """
    by_name = {value.name: known or input_type(value) for value, known in types.items()}
    typed = {name: _type_of(name, by_name) for name, _ in sizes.values}
    sized, forced, found = dict(symbols), dict(sizes.shapes), {}
    # An input of a lower rank leaves less choice, so it sets the symbols first.
    for name, text in sorted(sizes.values, key=lambda each: len(typed[each[0]].shape or ())):
        known, words = typed[name], [word for word in text.strip("[]").split(",") if word]
        elements = tuple(_element(name, known.dtype or "", word) for word in words)
        dims = forced.get(name, known.shape)
        if dims is None:
            dims = () if len(words) == 1 and not text.startswith("[") else (None,)
        shape = _shape(name, dims, len(words), sized)
        pairs = zip(dims, shape, strict=True)
        sized.update((dim, size) for dim, size in pairs if isinstance(dim, str) and dim in sized)
        found[name] = InputValue(known.dtype or "", shape, elements)
    return found


def _type_of(name: str, types: Mapping[str, ValueType | None]) -> ValueType:
    if name not in types:
        listed = list_text(list(types), _MOST_LISTED) or "none"
        raise _refusal(f"The model has no input named {name}. Its inputs are {listed}.")
    known = types[name]
    if known is None or not takes_value(known):
        raise _refusal(
            f"{name} is {type_text(known) or 'of an unknown type'}. A value can be given only to a tensor of "
            "bool, of an integer type of 8 bits or more, or of float16, float32 or float64."
        )
    return known


def _shape(
    name: str, dims: tuple[int | str | None, ...], count: int, symbols: Mapping[str, int | None]
) -> tuple[int, ...]:
    """Fit `count` elements. The last dim that is open takes them, and the other open dims are 1."""
    known = [symbols.get(dim) if isinstance(dim, str) else dim for dim in dims]
    unset = [axis for axis, size in enumerate(known) if size is None or size < 0]
    shape = [1 if size is None or size < 0 else size for size in known]
    step = math.prod(shape)
    if unset and step:
        last = dims[unset[-1]]
        axes = [axis for axis in unset if dims[axis] == last] if last in symbols else unset[-1:]
        for axis in axes:
            shape[axis] = round((count / step) ** (1 / len(axes)))
    if math.prod(shape) != count:
        parts = (
            f"{dim}={size}" if isinstance(dim, str) and size is not None else "?" if dim is None else str(dim)
            for dim, size in zip(dims, known, strict=True)
        )
        form = f"[{', '.join(parts)}]" if dims else "a scalar"
        wanted = "1 value" if step == 1 else f"{step:,} values"
        if unset and step:
            wanted = f"a multiple of {wanted}" if step > 1 else "values that fill that shape"
        raise _refusal(f"{name} is {form}: give {wanted}, not {count}.")
    return tuple(shape)


def _element(name: str, dtype: str, word: str) -> Number:
    if dtype == "bool":
        if word not in _BOOLEANS:
            raise _refusal(f"{name} is bool: give true or false, not {word}.")
        return _BOOLEANS[word]
    if word in ("true", "false"):
        raise _refusal(f"{name} is {dtype}: give a number, not {word}.")
    number = Decimal(word)
    if match := _INTEGER.fullmatch(dtype):
        bits = int(match[2])
        low, high = (0, 2**bits - 1) if match[1] else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        if not number.is_finite() or not low <= number <= high or number != int(number):
            raise _refusal(f"{name} is {dtype}: give a whole number from {low} to {high}, not {word}.")
        return int(number)
    held = _nearest(float(word), dtype)
    if not number.is_finite():
        return held
    if math.isinf(held):
        raise _refusal(f"{name} is {dtype}, and {word} is beyond its range. Give a number nearer to 0.")
    # No float is exactly 0.1, so a number fits if the type keeps every digit that was written.
    if Decimal(f"{held:.{len(number.as_tuple().digits)}g}") != number:
        short = next(t for n in range(1, 18) if _nearest(float(t := f"{held:.{n}g}"), dtype) == held)
        nearest = f"{held:.0f}" if held.is_integer() and abs(held) < 2**63 else short
        raise _refusal(f"{name} is {dtype}, which cannot hold {word}. Give {nearest}, which is the nearest.")
    return held


def _nearest(number: float, dtype: str) -> float:
    code = "<" + _FLOAT_CODES[dtype]
    try:
        return float(struct.unpack(code, struct.pack(code, number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def _refusal(message: str) -> ViewerError:
    return ViewerError("bad_sizes", message)
