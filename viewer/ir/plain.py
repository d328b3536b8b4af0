"""Convert numbers, types and model properties to a form that strict JSON can hold exactly."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from viewer.ir.graph import Model
from viewer.ir.text import element_text
from viewer.ir.types import Dim, ValueType

_EXACT = 2**53


def plain(item: Any) -> Any:
    """Convert NaN, infinities and integers beyond 2^53 to strings, and a complex number to a pair."""
    if isinstance(item, int):
        return item if -_EXACT <= item <= _EXACT else str(item)
    if isinstance(item, float):
        return item if math.isfinite(item) else element_text(item)
    if isinstance(item, complex):
        return [plain(item.real), plain(item.imag)]
    return item


def plain_shape(shape: Sequence[Dim] | None) -> list[Dim] | None:
    return None if shape is None else [plain(dim) for dim in shape]


def plain_type(value_type: ValueType | None) -> dict[str, Any]:
    if value_type is None:
        return {"kind": None, "dtype": None, "shape": None}
    is_map = value_type.kind == "map"
    described: dict[str, Any] = {
        "kind": value_type.kind,
        "dtype": None if is_map else value_type.dtype,
        "shape": plain_shape(value_type.shape),
    }
    if is_map:
        described["key"] = value_type.dtype
    if value_type.element is not None:
        described["element"] = plain_type(value_type.element)
    if value_type.opaque_name:
        described["opaque_name"] = value_type.opaque_name
    if value_type.denotation:
        described["denotation"] = value_type.denotation
    if value_type.dim_denotations:
        described["dim_denotations"] = list(value_type.dim_denotations)
    return described


def plain_header(model: Model) -> dict[str, Any]:
    return {
        "ir_version": plain(model.ir_version),
        "opsets": {domain: plain(version) for domain, version in model.opsets.items()},
        "producer": " ".join(filter(None, (model.producer_name, model.producer_version))),
        "producer_name": model.producer_name,
        "producer_version": model.producer_version,
        "domain": model.domain,
        "version": plain(model.version),
        "doc": model.doc,
        "metadata": dict(model.metadata),
    }
