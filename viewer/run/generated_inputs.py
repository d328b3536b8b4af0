"""Generates data for an input that the user did not give, in a way that real models accept."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from viewer.cost.input_dims import STATE
from viewer.cost.typical_sizes import Shape
from viewer.errors import ViewerError
from viewer.ir import Value, ValueType
from viewer.ir.text import type_text
from viewer.run.arrays import numpy_dtype
from viewer.run.input_sizes import past_length
from viewer.tensors.elements import Array
from viewer.tensors.lookups import element_consumers, table_rows

_SAMPLE_RATE = 16_000
_FEW = 4
_WORDS = ("some words", "other words", "A Word", "1", "")
_RATE = re.compile(r"sr|.*sampl\w*_rate")
_POSITIONS = re.compile("position|pos_ids")
_TOKEN_TYPES = re.compile("token_type|segment")
_FACTOR = re.compile("speed|scale|temperature|penalty")
_LENGTH = re.compile(r"len(gth)?s?$")
WIDE_SETS = {3: (5, 0), 6: (10, 30), 7: (10, -30)}
"""The input sets whose floats are large enough to reach bounds such as that of Relu6.

Each has a standard deviation, and one extreme value that it always contains.
"""
SHIFTED_SETS = (4, 5)
"""The input sets that also change inputs which must agree with others, such as lengths.

A model may refuse these sets.
"""


def generate_input(
    value: Value, shapes: dict[Value, Shape], random: np.random.Generator, input_set: int = 0
) -> tuple[Any, str]:
    """Generates one input, and returns it with a short description of its data."""
    inner = value.declared and value.declared.innermost
    if not value.declared or not inner or inner.kind != "tensor" or not inner.dtype:
        raise ViewerError(
            "bad_input",
            f"The input {value.name} is {type_text(value.declared)}, which cannot be generated. "
            "Give it in a file if it is a dense tensor; sparse ones cannot be fed.",
        )
    varied = _varied(value, inner.dtype, shapes[value], random, input_set) if input_set else None
    if not varied and input_set in SHIFTED_SETS:
        varied = _shifted(value, inner.dtype, shapes, random)
    contents, words = varied or _contents(value, inner.dtype, shapes, random)
    array = np.broadcast_to(contents, shapes[value]).astype(numpy_dtype(inner.dtype), order="C")
    return _wrapped(value.declared, array), words


def _wrapped(declared: ValueType, array: Array) -> Any:
    if declared.element is None:
        return array
    if declared.kind == "map":
        return {"a" if declared.dtype == "string" else 1: array.item(0)}
    inner = _wrapped(declared.element, array)
    return [inner, inner] if declared.kind == "sequence" else inner


def _contents(
    value: Value, dtype: str, shapes: dict[Value, Shape], random: np.random.Generator
) -> tuple[Any, str]:
    name, shape = value.name.lower(), shapes[value]
    if dtype == "string":
        return "some words", "the text “some words”"
    if _RATE.fullmatch(name):
        return _SAMPLE_RATE, str(_SAMPLE_RATE)
    if "mask" in name:
        return 1, "ones"
    if _POSITIONS.search(name) and "int" in dtype and shape:
        past = _past(shapes, shape[-1])
        return np.arange(past, past + shape[-1]), f"positions from {past}"
    if STATE.search(name) and dtype == "bool":  # Such as use_cache_branch.
        return (False, "false") if past_length(shapes) == 0 else (True, "true")
    if STATE.search(name) and dtype in ("int32", "int64") and len(shape) <= 1:
        return (past := past_length(shapes) or 0), str(past)
    if STATE.search(name) and dtype in ("int32", "int64") and "indir" not in name:
        return random.integers(0, table_rows(value) or 2, shape), "random, small"
    if _TOKEN_TYPES.search(name) or (STATE.search(name) and dtype in ("int32", "int64")):
        return 0, "zeros"
    if dtype == "bool":
        return True, "true"
    if "int" not in dtype:
        if _FACTOR.search(name) and np.prod(shape) <= _FEW:
            return 1, "ones"
        return random.random(shape, np.float32), "random, from 0 to 1"
    if rows := table_rows(value):
        rows = min(rows, 256) if dtype == "uint8" else min(rows, 128) if dtype == "int8" else rows
        return random.integers(0, rows, shape), f"random ids below {rows:,}"
    if _LENGTH.search(name) and len(shape) <= 1 and not name.startswith("min"):
        length = next((other[1] for other in shapes.values() if len(other) > 1), 1)
        length += _FEW if name.startswith("max") else 0
        return length, str(length)
    if dtype in ("uint8", "int8"):
        return _integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, random)
    return 1, "ones"


def _varied(
    value: Value, dtype: str, shape: Shape, random: np.random.Generator, input_set: int
) -> tuple[Any, str] | None:
    """Generates more varied data.

    Returns None if the input must agree with the others, or is already random.
    """
    name, is_integer = value.name.lower(), "int" in dtype
    if dtype == "string":
        return random.choice(_WORDS, shape), "random words"
    if _RATE.fullmatch(name) or (STATE.search(name) and (is_integer or dtype == "bool")):
        return None
    if "mask" in name and shape and shape[-1] > 1:
        kept = random.integers(shape[-1] // 2, shape[-1], (*shape[:-1], 1))
        return np.arange(shape[-1]) < kept, "ones, then zeros as padding"
    if dtype == "bool":
        flags = random.integers(0, 2, shape)
        return flags, "random" if flags.size != 1 else "true" if flags.all() else "false"
    if not is_integer:
        if _FACTOR.search(name) and np.prod(shape) <= _FEW:
            return random.uniform(0.5, 1.5, shape), "random, from 0.5 to 1.5"
        return _normal(shape, random, input_set)
    if _POSITIONS.search(name) or _LENGTH.search(name) or dtype in ("uint8", "int8"):
        return None
    if rows := table_rows(value):
        return random.integers(0, rows, shape), f"random ids below {rows:,}"
    if any(node.op_type in ("Div", "Mod") and slot == 1 for node, slot in element_consumers(value)):
        return _integers(1, _FEW, shape, random)  # A zero can crash the runtime.
    # The valid range of an integer input is unknown, so some sets use only the safest numbers.
    low, high = ((0, 1), (1, _FEW), (0 if dtype[0] == "u" else -_FEW, _FEW))[random.integers(3)]
    return _integers(low, high, shape, random)


def _integers(low: int, high: int, shape: Shape, random: np.random.Generator) -> tuple[Array, str]:
    return random.integers(low, high + 1, shape), f"random, from {low} to {high}"


def _normal(shape: Shape, random: np.random.Generator, input_set: int) -> tuple[Array, str]:
    deviation, extreme = WIDE_SETS.get(input_set, (1, 0))
    numbers = np.asarray(random.standard_normal(shape, np.float32) * deviation)
    if extreme and numbers.size:
        numbers.flat[random.integers(numbers.size)] = extreme
    return numbers, "random, normal" + (f" times {deviation}" if deviation > 1 else "")


def _shifted(
    value: Value, dtype: str, shapes: dict[Value, Shape], random: np.random.Generator
) -> tuple[Any, str] | None:
    """Generates other data for an input that `_varied` skips, within the usual range if possible."""
    name, shape = value.name.lower(), shapes[value]
    if _RATE.fullmatch(name):
        return _SAMPLE_RATE // 2, str(_SAMPLE_RATE // 2)
    if dtype == "bool":
        return (False, "false") if past_length(shapes) is None else None
    if not must_fit(value) or "indir" in name or 0 in shape:
        return None
    usual = np.asarray(_contents(value, dtype, shapes, random)[0])
    most = int(usual.max())
    if _POSITIONS.search(name) and usual.size > 1:
        # An offset would have no effect, because rotary embeddings cancel it.
        order = random.permutation(usual)
        return np.roll(usual, 1) if np.array_equal(order, usual) else order, "positions, shuffled"
    if usual.size > 1 or (not most and past_length(shapes) == 0):
        return None
    other = most + 1 if most <= 1 or name.startswith("max") else int(random.integers((most + 1) // 2, most))
    if _LENGTH.search(name) and len(shape) == 1 and shape[0] > 1:
        # A padded batch is as long as its longest item.
        return [most, *[other] * (shape[0] - 1)], f"{most}, then {other}"
    return other, str(other)


def must_fit(value: Value) -> bool:
    """Tells whether an input must agree with other inputs, so that only SHIFTED_SETS change it."""
    name, inner = value.name.lower(), value.declared and value.declared.innermost
    dtype = (inner and inner.dtype) or ""
    if _RATE.fullmatch(name) or (dtype in ("bool", "int32", "int64") and STATE.search(name)):
        return True
    return "int" in dtype and any(each.search(name) for each in (_POSITIONS, _LENGTH))


def _past(shapes: dict[Value, Shape], length: int) -> int:
    """Returns the number of past tokens. An attention mask covers both the past and the new tokens."""
    masks = (shape[-1] for value, shape in shapes.items() if shape and value.name == "attention_mask")
    return max(next(masks, length + (past_length(shapes) or 0)) - length, 0)
