"""Computes the statistics that a run keeps for each value."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import TypeProto

from viewer.ir import CallStack, Keys, Node, Value, ValueType
from viewer.ir.dtypes import DTYPES
from viewer.ir.plain import plain
from viewer.ir.text import type_text
from viewer.run.arrays import dtype_of, widened
from viewer.run.records import PartLink, Seen
from viewer.tensors.elements import CHUNK, Array

_KINDS: dict[object, str] = {list: "sequence", dict: "map", type(None): "optional"}


def place_of(keys: Keys, part: Node | Value | None, calls: CallStack = ()) -> PartLink | None:
    if part is None:
        return None
    return PartLink(keys.of(part, calls), part.name, part.op_type if isinstance(part, Node) else "")


def measure(
    keys: Keys, value: Value, result: Any, typed: TypeProto | None = None, calls: CallStack = ()
) -> Seen:
    key, node = keys.of(value, calls), place_of(keys, value.producer, calls)
    if isinstance(result, np.ndarray):
        dtype, text = dtype_of(result), result_type(result)
        seen = Seen(key, value.name, node, "tensor", dtype, list(result.shape), text)
        _add_statistics(seen, [result])
        return seen
    kind = _KINDS.get(type(result), "other")
    arrays = [each for each in result if isinstance(each, np.ndarray)] if kind == "sequence" else []
    maps = [each for each in (result if kind == "sequence" else [result]) if isinstance(each, dict)]
    held = DTYPES.get(typed.sequence_type.elem_type.tensor_type.elem_type) if typed else None
    seen = Seen(key, value.name, node, kind, held, None, result_type(result))
    if len({array.shape for array in arrays}) == 1:
        seen.shape = list(arrays[0].shape)
    _add_statistics(seen, arrays or [np.array(list(each.values())) for each in maps])
    return seen


def result_type(result: Any) -> str:
    """Writes the type of a value of a run, with the type of a sequence's items if they all have one."""
    if isinstance(result, np.ndarray):
        return type_text(ValueType("tensor", dtype_of(result), result.shape))
    if isinstance(result, list):
        items = set(map(result_type, result))
        return f"sequence of {len(result):,}" + (f": {items.pop()}" if len(items) == 1 else "")
    return f"map of {len(result):,}" if isinstance(result, dict) else "empty" if result is None else "?"


def chunks(array: Array) -> Iterator[Array]:
    flat = array.reshape(-1)
    return (widened(flat[start : start + CHUNK]) for start in range(0, flat.size, CHUNK))


def _add_statistics(seen: Seen, arrays: list[Array]) -> None:
    lows, highs, total, count = [], [], 0.0, 0
    with np.errstate(all="ignore"):
        for whole in (chunk for array in arrays if dtype_of(array) != "string" for chunk in chunks(array)):
            seen.checksum = zlib.crc32(whole.tobytes(), seen.checksum)
            chunk = np.abs(whole) if whole.dtype.kind == "c" else whole
            low, high = chunk.min().item(), chunk.max().item()
            if not (math.isfinite(low) and math.isfinite(high)):
                seen.nans += int(np.isnan(chunk).sum())
                seen.infinities += int(np.isinf(chunk).sum())
                seen.negative_infinities += int(np.isneginf(chunk).sum())
                if not (chunk := chunk[np.isfinite(chunk)]).size:
                    continue
                low, high = chunk.min().item(), chunk.max().item()
            lows.append(low + 0)  # A bool becomes a number.
            highs.append(high + 0)
            total, count = total + float(chunk.sum(dtype=np.float64)), count + chunk.size
    if count:
        seen.min, seen.max = plain(min(lows)), plain(max(highs))
        seen.mean = total / count if math.isfinite(total) else None


def number_text(number: float | str | None, digits: int = 4) -> str:
    """Writes a number. Its whole part is never rounded, unless it is a float above 2^53."""
    if not isinstance(number, float):
        return "" if number is None else str(number).lower() if isinstance(number, bool) else str(number)
    if 10 ** (digits - 1) <= abs(number) <= 2**53:
        return f"{number:.{0 if number.is_integer() else 1}f}"
    return f"{number:.{digits}g}"


def range_text(seen: Seen) -> str:
    low, high = number_text(seen.min), number_text(seen.max)
    parts = [low if seen.min == seen.max else f"{low} to {high}"]
    parts += [f"{seen.nans:,} NaN"] if seen.nans else []
    parts += [f"{seen.infinities:,} infinite"] if seen.infinities else []
    return ", ".join(filter(None, parts))
