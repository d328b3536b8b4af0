"""Generates literals for scalar fields, and protobuf bytes for fields that no literal can express."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.unknown_fields import UnknownFieldSet

from viewer.export.script import numbers
from viewer.export.script.calls import data_type, is_text
from viewer.export.script.code import Code, filled, flat, literal
from viewer.export.script.weights import WeightsFile

LONGEST_LIST = 256
"""A longer list goes to the weights file."""

_LONGEST_BYTES = 1024
_FLOATS = {FieldDescriptor.TYPE_FLOAT: np.float32, FieldDescriptor.TYPE_DOUBLE: np.float64}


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
        words = numbers.to_literals(np.array(values, _FLOATS[field.type]))
    elif field.type == field.TYPE_STRING and not is_text(*values):
        return None
    elif field.type == field.TYPE_BYTES:
        words = [flat(_bytes(each, weights, as_text)) for each in values]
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


def encoded(data: bytes, weights: WeightsFile) -> Code:
    return _bytes(data, weights, as_text=False)


def _bytes(data: bytes, weights: WeightsFile, as_text: bool) -> Code:
    if len(data) > _LONGEST_BYTES:
        return weights.reading(data)
    try:
        return literal(data.decode() if as_text else data)
    except UnicodeDecodeError:
        return literal(data)
