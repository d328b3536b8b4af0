"""Turn an operator's builtin or custom options into attributes, named as in the schema."""

from __future__ import annotations

import json
import re
import struct
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import tflite
from flatbuffers import flexbuffers

from viewer.formats.flatbuffer import Guard
from viewer.formats.tflite.tables import Span, Table, as_table, enum_names, span_of
from viewer.ir import Attribute

# The bindings do not say which enum a field holds.
_ENUMS = {
    "Algorithm": tflite.RngAlgorithm,
    "Combiner": tflite.CombinerType,
    "CompareType": tflite.StablehloComparisonType,
    "ComparisonDirection": tflite.StablehloComparisonDirection,
    "CompositeAttributesFormat": tflite.CustomOptionsFormat,
    "FusedActivationFunction": tflite.ActivationFunctionType,
    "KernelType": tflite.LSTMKernelType,
    "Mode": tflite.MirrorPadMode,
    "Padding": tflite.Padding,
    "PrecisionConfig": tflite.StablehloPrecisionConfig,
    "ReduceFunction": tflite.ReduceWindowFunction,
    "Type": tflite.LSHProjectionType,
    "WeightsFormat": tflite.FullyConnectedOptionsWeightsFormat,
    **dict.fromkeys(("IdxOutType", "InDataType", "OutDataType", "OutType", "OutputType"), tflite.TensorType),
    **dict.fromkeys(("KeyDtype", "QuantizedBiasType", "ValueDtype"), tflite.TensorType),
}
_OPAQUE = ("CompositeAttributes", "CustomAttributes")
_KINDS = {bool: "int", int: "int", float: "float", str: "string"}
_MOST_DECODED = 1 << 16
"""Custom options of more bytes hold compiled code or a vocabulary, and are only described."""


def builtin_options(guard: Guard, operator: Table) -> Iterator[Attribute]:
    for union, number, read in (
        (tflite.BuiltinOptions, operator.BuiltinOptionsType(), operator.BuiltinOptions),
        (tflite.BuiltinOptions2, operator.BuiltinOptions2Type(), operator.BuiltinOptions2),
    ):
        if not number or (stored := read()) is None:
            continue
        if name := enum_names(union).get(number):
            yield from _fields(guard, as_table(getattr(tflite, name), stored))
        else:
            yield Attribute("options", "string", f"type {number}, which is newer than the tflite package")


@cache
def _field_names(cls: type) -> list[tuple[str, str, bool]]:
    """List each field's accessor and name, and whether it is a vector."""
    members = vars(cls)
    return [
        (field, re.sub(r"(?<!^)(?=[A-Z])", "_", field).lower(), field + "Length" in members)
        for field, member in members.items()
        if callable(member) and field != "Init" and not field.endswith(("AsNumpy", "Length", "IsNone"))
    ]


def _fields(guard: Guard, options: Table) -> Iterator[Attribute]:
    for field, name, is_vector in _field_names(options.__class__):
        if field in _OPAQUE:
            yield from custom_options(guard, span_of(guard, options, field), name)
            continue
        stored = list(guard.numbers(options, field)) if is_vector else [getattr(options, field)()]
        if stored in ([], [None]) or (field == "QuantizedBiasType" and stored == [0]):
            continue  # The field is not set.
        names = enum_names(_ENUMS[field]) if field in _ENUMS else None
        shown = [
            guard.text(each) if isinstance(each, bytes) else names.get(each, str(each)) if names else each
            for each in stored
        ]
        yield _attribute(name, shown if is_vector else shown[0])


def custom_options(guard: Guard, span: Span, name: str) -> list[Attribute]:
    """Read a FlexBuffers map. An operator may use any other encoding, of which only the size is given."""
    if not (size := span.length):
        return []
    if size <= _MOST_DECODED:
        data = guard.read(*span)
        try:
            found = _plain(flexbuffers.GetRoot(data), iter(range(2 * size)))
            if isinstance(found, dict):
                return [_attribute(key, value) for key, value in found.items()]
            if isinstance(found, list) and found and isinstance(found[0], str):
                # A Flex operator stores its name, and then a TensorFlow NodeDef.
                return [Attribute("operator", "string", found[0]), _undecoded(name, size)]
        except (
            ValueError,
            TypeError,
            LookupError,
            ArithmeticError,
            RuntimeError,
            StopIteration,
            struct.error,
        ):
            pass
    return [_undecoded(name, size)]


def _undecoded(name: str, size: int) -> Attribute:
    return Attribute(name, "string", f"{size:,} bytes in the operator's own encoding")


def _plain(entry: Any, budget: Iterator[int]) -> Any:
    """Decode an entry like its `Value` does, but stop if shared entries expand beyond the budget."""
    next(budget)
    if entry.IsMap:
        pairs = zip(entry.AsMap.Keys, entry.AsMap.Values, strict=False)
        return {_plain(key, budget): _plain(value, budget) for key, value in pairs}
    if entry.IsTypedVector or entry.IsFixedTypedVector or entry.IsVector:
        kind = (
            "AsTypedVector" if entry.IsTypedVector else "AsVector" if entry.IsVector else "AsFixedTypedVector"
        )
        return [_plain(each, budget) for each in getattr(entry, kind)]
    value = entry.AsStringBytes if entry.IsString else entry.Value
    if isinstance(value, bytes | bytearray | str):
        for _ in range(len(value) // 16):
            next(budget)
    return value.decode("utf-8", "replace") if isinstance(value, bytes | bytearray) else value


def _attribute(name: str, value: Any) -> Attribute:
    entries = value if isinstance(value, list) else [value]
    kinds = {_KINDS.get(type(each)) for each in entries} or {"int"}
    if len(kinds) > 1 or (kind := kinds.pop()) is None:
        return Attribute(name, "string", json.dumps(value, ensure_ascii=False))
    entries = [int(each) if kind == "int" else _short(each) if kind == "float" else each for each in entries]
    return (
        Attribute(name, kind + "s", entries) if isinstance(value, list) else Attribute(name, kind, entries[0])
    )


def _short(number: float) -> float:
    """Write a float32 as its shortest decimal. FlexBuffers may also hold a float64, which stays as it is."""
    with np.errstate(over="ignore"):
        narrow = np.float32(number)
    return float(str(narrow)) if float(narrow) == number else number
