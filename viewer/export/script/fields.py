"""Generates literals for fields and arrays, and protobuf bytes for what no literal can express.

A number is written as the shortest literal that gives the same bits.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.unknown_fields import UnknownFieldSet
from numpy.typing import NDArray

from viewer.export.script.calls import data_type, is_text
from viewer.export.script.code import Code, call, filled, flat, listed, literal, literals
from viewer.export.script.weights import WeightsFile

LONGEST_LIST = 256
"""A longer list goes to the weights file."""

_LONGEST_BYTES = 1024
_FLOATS = {FieldDescriptor.TYPE_FLOAT: np.float32, FieldDescriptor.TYPE_DOUBLE: np.float64}
_NAMED = {"nan": "np.nan", "inf": "np.inf", "-inf": "-np.inf"}


def plain_value(message: Any, name: str, weights: WeightsFile, *, as_text: bool) -> Code | None:
    """Return a field's literal, or None if it needs protobuf bytes.

    `as_text` writes UTF-8 bytes as a string.
    """
    field, value = message.DESCRIPTOR.fields_by_name[name], getattr(message, name)
    is_single = isinstance(value, str | bytes | int | float)
    if not is_single and len(value) > LONGEST_LIST and field.type != field.TYPE_STRING:
        return None
    values = [value] if is_single else value[:]
    if field.type in _FLOATS:
        if has_odd_nan(message, name):
            return None
        words = to_literals(np.array(values, _FLOATS[field.type]))
    elif field.type == field.TYPE_STRING and not is_text(*values):
        return None
    elif field.type == field.TYPE_BYTES:
        words = [flat(encoded(each, weights, as_text=as_text)) for each in values]
    elif field.enum_type:
        words = [f"{class_name(field.containing_type)}.{field.enum_type.values_by_number[value].name}"]
    elif name in ("data_type", "elem_type", "key_type"):
        words = [data_type(value)]
    else:
        words = list(map(literal, values))
    return words[0] if is_single else filled(words)


def class_name(descriptor: Any) -> str:
    name: str = descriptor.full_name
    return "TensorProto" if name == "onnx.TensorProto" else name


def has_odd_nan(message: Any, name: str) -> bool:
    """Detect a NaN with a sign or payload. Reading a field can change its bits, so encodings are compared."""
    value = getattr(message, name)
    values = [value] if isinstance(value, float) else value[:]
    if not any(map(math.isnan, values)):
        return False
    plain = [math.nan if math.isnan(each) else each for each in values]
    again = type(message)(**{name: plain[0] if isinstance(value, float) else plain})
    return bool(again.SerializeToString() != only(message, [name]))


def only(message: Any, names: Collection[str], *, unknown: bool = False) -> bytes:
    """Serialise only the named fields and, if `unknown` is true, the fields that onnx does not know."""
    if not names and not (unknown and UnknownFieldSet(message)):
        return b""
    part = type(message)()
    part.CopyFrom(message)
    for field, _ in part.ListFields():
        if field.name not in names:
            part.ClearField(field.name)
    if not unknown:
        part.DiscardUnknownFields()
    return bytes(part.SerializeToString())


def encoded(data: bytes, weights: WeightsFile, *, as_text: bool = False) -> Code:
    if len(data) > _LONGEST_BYTES:
        return call("read_weights", **weights.add(data))
    try:
        return literal(data.decode() if as_text else data)
    except UnicodeDecodeError:
        return literal(data)


def has_literals(values: NDArray[Any]) -> bool:
    """Tell whether literals can express the values. No literal gives a NaN with a sign or a payload."""
    if values.dtype.kind != "f":
        return True
    nans = values[np.isnan(values)]
    return bool(nans.tobytes() == np.full_like(nans, np.nan).tobytes())


def to_literals(values: NDArray[Any]) -> list[str]:
    if values.dtype.kind != "f":
        return list(map(repr, values.ravel().tolist()))
    with np.errstate(all="ignore"):
        return [_float(value) for value in values.ravel()]


def array(values: NDArray[Any]) -> Code:
    words = to_literals(values)
    dtype = "bool" if values.dtype.kind == "b" else f"np.{values.dtype.name}"
    shape: Sequence[int] = values.shape
    if len(shape) < 2:
        return call("np.array", filled(words) if shape else words[0], dtype)
    if len(shape) == 2 and words:
        rows = (filled(words[at : at + shape[1]]) for at in range(0, len(words), shape[1]))
        return call("np.array", listed(rows), dtype)
    return call("np.reshape", call("np.array", filled(words), dtype), literals(shape))


def _float(value: np.floating[Any]) -> str:
    # Python reads a literal as a double first, and rounding twice can end on the neighbouring value.
    short = float(str(value))
    text = repr(short if type(value)(short) == value else float(value))
    return _NAMED.get(text, text)
