"""Finds and updates the types that a file stores for its values, and the symbols in their dims."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from onnx import FunctionProto, TypeProto, ValueInfoProto

from viewer.edit.changes.scopes import around
from viewer.edit.draft import Draft
from viewer.formats.onnx.fields import text
from viewer.formats.onnx.types import value_type, write_type
from viewer.ir import Dim, Value, ValueType
from viewer.ir.dtypes import DTYPE_NUMBERS

_LONGEST_FORMULA = 1000
_WORD = re.compile(r"(?<![\w.])[^\W\d]\w*(?![\w.(])")


def stored_types(draft: Draft) -> dict[Value, list[ValueInfoProto]]:
    """Map each value to the input, output and value_info entries that describe it, in any graph."""
    model, found = draft.source.model, dict[Value, list[ValueInfoProto]]()
    names = {graph: {value.name: value for value in graph.values} for graph in model.graphs}
    for graph in model.graphs:
        proto, scopes = draft.graph_proto(graph), [names[each] for each in around(model, graph)]
        pairs: list[tuple[Value | None, ValueInfoProto]] = []
        if not isinstance(proto, FunctionProto):
            inputs = {value.name: value for value in graph.inputs}
            pairs += [(inputs.get(text(info.name)), info) for info in proto.input]
            pairs += zip(graph.outputs, proto.output, strict=True)
        for info in proto.value_info:
            name = text(info.name)
            pairs.append((next((scope[name] for scope in scopes if name in scope), None), info))
        for value, info in pairs:
            if value is not None:
                found.setdefault(value, []).append(info)
    return found


def declared_shape(value: Value) -> tuple[Dim, ...] | None:
    return value.declared.shape if value.declared else None


def named_dims(draft: Draft) -> Iterator[Any]:
    for proto in draft.source.protos.graphs:
        ports = () if isinstance(proto, FunctionProto) else (*proto.input, *proto.output)
        for info in (*ports, *proto.value_info):
            if (tensor := tensor_part(info.type)) is not None:
                yield from (dim for dim in tensor.shape.dim if dim.dim_param)


def tensor_part(proto: TypeProto) -> Any:
    """Return the tensor type inside any sequences, maps and optionals, or None if there is none."""
    while field := proto.WhichOneof("value"):
        inner = getattr(proto, field)
        if field.endswith("tensor_type"):
            return inner
        if field == "opaque_type":
            break
        proto = inner.value_type if field == "map_type" else inner.elem_type
    return None


def is_storable(known: ValueType | None) -> bool:
    """Tell whether a type can be stored. A tensor type without an element type is invalid."""
    return known is not None and known.innermost.kind.endswith("tensor") and bool(known.innermost.dtype)


def put_dim(proto: Any, dim: Dim) -> None:
    if isinstance(dim, int):
        proto.dim_value = dim
    elif dim is not None:
        proto.dim_param = dim
    elif field := proto.WhichOneof("value"):
        proto.ClearField(field)


def put_type(proto: TypeProto, known: ValueType) -> None:
    """Update a stored type. Keep denotations, unknown fields and the file's way of writing unknown dims."""
    stored = value_type(proto)
    if stored is None or _kinds(stored) != _kinds(known):
        if field := proto.WhichOneof("value"):
            proto.ClearField(field)
        write_type(proto, known)
        return
    tensor, old, new = tensor_part(proto), stored.innermost, known.innermost
    if tensor is None:
        return
    if new.dtype and new.dtype != old.dtype:
        tensor.elem_type = DTYPE_NUMBERS[new.dtype]
    if new.shape is None:
        tensor.ClearField("shape")
        return
    had = old.shape
    if had is None or len(had) != len(new.shape):
        del tensor.shape.dim[:]
        tensor.shape.SetInParent()
        had = (None,) * len(new.shape)
        for _ in had:
            tensor.shape.dim.add()
    for dim, before, after in zip(tensor.shape.dim, had, new.shape, strict=True):
        if before != after:
            put_dim(dim, after)


def _kinds(known: ValueType | None) -> list[str]:
    return [known.kind, *_kinds(known.element)] if known else []


@lru_cache(maxsize=4096)
def symbols_in(name: str) -> tuple[str, ...]:
    """Return the whole name and then, for a formula such as `past + 1`, its symbols."""
    try:
        tree = ast.parse(name.strip(), mode="eval").body if len(name) <= _LONGEST_FORMULA else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        tree = None
    return (name, *_WORD.findall(name)) if isinstance(tree, ast.BinOp | ast.Call) else (name,)


def with_symbol_renamed(name: str, old: str, new: str) -> str:
    if name == old:
        return new
    operand = new if new.isidentifier() else f"({new})"
    return _WORD.sub(lambda word: operand if word[0] == old else word[0], name)
