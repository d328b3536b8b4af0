"""Format types, shapes and numbers for display."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence

from viewer.ir.tensor import Element
from viewer.ir.types import Dim, ValueType

_PLAIN_DIM = re.compile(r"(?!\d+$)[\w.()+\-*/%, ]+")


def dim_text(dim: Dim) -> str:
    """Format a dim. Quote a name that could be mistaken for a number, an unknown dim or two dims."""
    if dim is None:
        return "?"
    if isinstance(dim, int):
        return str(dim)
    is_plain = _PLAIN_DIM.fullmatch(dim) and ("," not in dim or "(" in dim) and dim != "-1"
    return dim if is_plain else json.dumps(dim, ensure_ascii=False)


def shape_text(shape: Sequence[Dim] | None) -> str:
    """Format a shape. `[]` is a scalar, and `[…]` is an unknown rank."""
    return "[…]" if shape is None else "[" + ", ".join(map(dim_text, shape)) + "]"


def type_text(value_type: ValueType | None) -> str:
    """Format a type, for example as `float32[1, n]` or `sequence<map<int64, float32>>`."""
    if value_type is None:
        return "unknown"
    dtype = value_type.dtype or "unknown"
    if value_type.kind == "tensor":
        return dtype + shape_text(value_type.shape)
    if value_type.kind == "sparse_tensor":
        return f"sparse<{dtype}{shape_text(value_type.shape)}>"
    if value_type.kind == "opaque":
        return f"opaque<{value_type.opaque_name}>"
    element = type_text(value_type.element).removesuffix("[…]")
    if value_type.kind == "map":
        return f"map<{dtype}, {element.removesuffix('[]')}>"
    return f"{value_type.kind}<{element}>"


def element_text(element: Element) -> str:
    if isinstance(element, bool):
        return "true" if element else "false"
    if isinstance(element, str):
        return json.dumps(element, ensure_ascii=False)
    if isinstance(element, float) and not math.isfinite(element):
        return "NaN" if math.isnan(element) else "Infinity" if element > 0 else "-Infinity"
    return repr(element)


def counted(count: int, noun: str) -> str:
    """Format a count with its noun, for example `1 node` or `1,200 nodes`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def list_text(names: Sequence[str], most: int) -> str:
    """Join at most `most` names, for example as `a, b and 3 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def count_text(count: int) -> str:
    """Abbreviate a count, for example as `950`, `23.5 K` or `1.20 G`."""
    return _scaled(count, ("", " K", " M", " G", " T", " P"))


def bytes_text(count: int) -> str:
    """Format a byte count, in powers of 1,000."""
    return _scaled(count, (" B", " kB", " MB", " GB", " TB", " PB"))


def _scaled(count: int, units: Sequence[str]) -> str:
    if count < 1000:
        return f"{count}{units[0]}"
    for power, unit in enumerate(units):
        if count < 999.5 * 1000**power:
            return f"{count / 1000**power:#.3g}".rstrip(".") + unit
    return f"10^{len(str(count)) - 1}{units[0]}"
