"""ONNX's types as ValueTypes."""

from __future__ import annotations

import re
from typing import Any

from onnx import TypeProto

from viewer.formats.onnx.fields import text
from viewer.ir import Dim, ValueType
from viewer.ir.dtypes import DTYPES

_MADE_UP = re.compile(r"unk__\d+")
_DEEPEST = 32


class TypeReader:
    """Most of a model's types are repeats, and encoding one is quicker than walking it."""

    def __init__(self) -> None:
        self._seen: dict[bytes, ValueType | None] = {}

    def read(self, proto: TypeProto) -> ValueType | None:
        key = proto.SerializeToString()
        if key not in self._seen:
            self._seen[key] = value_type(proto)
        return self._seen[key]


def value_type(proto: TypeProto, depth: int = 0) -> ValueType | None:
    """A negative size, and a name that an inference engine made up, are unknown dims."""
    field = proto.WhichOneof("value")
    if field is None or depth > _DEEPEST:
        return None
    inner = getattr(proto, field)
    kind, denotation = field.removesuffix("_type"), text(proto.denotation)
    if kind in ("tensor", "sparse_tensor"):
        dtype = DTYPES.get(inner.elem_type)
        if not inner.HasField("shape"):
            return ValueType(kind, dtype, denotation=denotation)
        dims = inner.shape.dim[:]
        meanings = [dim.denotation for dim in dims]
        denotations = tuple(map(text, meanings)) if any(meanings) else ()
        return ValueType(kind, dtype, tuple(map(_dim, dims)), None, denotation, denotations)
    if kind == "map":
        held = value_type(inner.value_type, depth + 1)
        return ValueType(kind, DTYPES.get(inner.key_type), element=held, denotation=denotation)
    if kind == "opaque":
        name = ".".join(filter(None, (text(inner.domain), text(inner.name))))
        return ValueType(kind, denotation=denotation, opaque_name=name)
    return ValueType(kind, element=value_type(inner.elem_type, depth + 1), denotation=denotation)


def _dim(proto: Any) -> Dim:
    size: int = proto.dim_value
    if size:
        return size if size > 0 else None
    if name := text(proto.dim_param):
        return None if _MADE_UP.fullmatch(name) else name
    return 0 if proto.HasField("dim_value") else None
