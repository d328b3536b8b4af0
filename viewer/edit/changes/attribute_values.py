"""Parses the text that a user writes into an attribute value of a given type."""

from __future__ import annotations

import json
import math
from contextlib import suppress
from typing import Any

import numpy as np
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from viewer.edit.changes.change import refusal
from viewer.ir.dtypes import DTYPE_NUMBERS, DTYPES
from viewer.ir.tensor import LEFT_OUT

_FORMS = {
    "int": "a whole number",
    "float": "a number that fits float32",
    "string": "a text",
    "ints": "whole numbers, such as 1,2",
    "floats": "numbers that fit float32, such as 0.5,2",
    "strings": "texts, such as a,b",
    "tensor": "numbers of its element type, such as [[1,2],[3,4]]",
}
_SINGLE_FIELDS = {"int": "i", "float": "f", "string": "s"}
_KEPT_FIELDS = ("name", "doc_string")
_LONGEST_SHOWN = 80


def put_value(proto: AttributeProto, kind: str | None, given: Any, title: str) -> str:
    """Set the attribute, and return its value as text. If `kind` is None, infer it from the value."""
    value = _read(given, kind) if isinstance(given, str) else given
    kind = kind or _kind_of(value)
    if kind not in _FORMS:
        raise refusal(f"The attribute {title} cannot be set as {kind}. These types can: {', '.join(_FORMS)}.")
    made = AttributeProto(type=kind.upper())
    try:
        if kind == "tensor":
            made.t.CopyFrom(_tensor(value, proto.t))
        elif kind in _SINGLE_FIELDS:
            setattr(made, _SINGLE_FIELDS[kind], _item(kind, value))
        else:
            value = value if isinstance(value, list) else [value]
            getattr(made, kind).extend([_item(kind.removesuffix("s"), each) for each in value])
    except (ValueError, TypeError, OverflowError, KeyError):
        raise refusal(f"The attribute {title} takes {_FORMS[kind]}, not {_shown(value)}.") from None
    for field, _ in proto.ListFields():
        if field.name not in _KEPT_FIELDS:
            proto.ClearField(field.name)
    if proto.doc_string == LEFT_OUT:
        proto.ClearField("doc_string")
    proto.MergeFrom(made)
    return _shown(value)


def _shown(value: Any) -> str:
    shown = json.dumps(value, ensure_ascii=False)
    return shown if len(shown) <= _LONGEST_SHOWN else shown[:_LONGEST_SHOWN] + "…"


def _read(words: str, kind: str | None) -> Any:
    """Parse JSON, or a looser form in which lists need no brackets and strings need no quotes."""
    with suppress(ValueError, RecursionError):
        value = json.loads(words)
        if kind not in ("string", "strings") or _kind_of(value) in ("string", kind) or value == []:
            return value
    if kind == "string":
        return words
    bare = words.strip().lstrip("[(").rstrip("])")
    items = [each.strip() for each in bare.split(",") if each.strip()]
    values = items if kind == "strings" else list(map(_number, items))
    if kind is None and (not values or any(isinstance(each, str) for each in values)):
        return words
    return values[0] if len(values) == 1 and bare == words.strip() else values


def _number(word: str) -> int | float | str:
    for read in (int, float):
        with suppress(ValueError):
            return read(word)
    return {"true": 1, "false": 0}.get(word.lower(), word)


def _kind_of(value: Any) -> str:
    items = value if isinstance(value, list) else [value]
    if any(isinstance(each, list) for each in items):
        return "tensor"
    kinds = {type(each) for each in items}
    kind = "string" if str in kinds else "float" if float in kinds else "int"
    return kind + "s" * isinstance(value, list)


def _item(kind: str, value: Any) -> Any:
    if kind == "string":
        return str.encode(value)
    if kind == "int" and isinstance(value, str):
        return DTYPE_NUMBERS[value.lower()]  # As in Cast's to=float16.
    if not isinstance(value, int | float):
        raise TypeError
    if kind == "int" and value == int(value):
        return int(value)
    if kind == "float" and not (math.isfinite(value) and abs(value) > 3.4028235677973366e38):
        return float(value)
    raise ValueError


def _tensor(value: Any, old: TensorProto) -> TensorProto:
    """Build a tensor of the old element type.

    A single number keeps the shape of an old one-element tensor.
    """
    given = np.array(value)
    if given.dtype.kind not in "bif":
        raise TypeError
    if old.data_type in DTYPES and old.data_type != TensorProto.STRING:
        dtype = helper.tensor_dtype_to_np_dtype(old.data_type)
    else:
        dtype = np.dtype("float32") if given.dtype.kind == "f" else given.dtype
    with np.errstate(all="ignore"):
        array = given.astype(dtype)
    is_whole = "int" in dtype.name or dtype.name == "bool"
    if (array != given).any() if is_whole else (np.isfinite(given) & ~np.isfinite(array)).any():
        raise ValueError
    if not array.shape and math.prod(old.dims) == 1:
        array = array.reshape(tuple(old.dims))
    return numpy_helper.from_array(array, old.name if isinstance(old.name, str) else None)
