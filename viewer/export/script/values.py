"""Generates the calls for types and value_info entries."""

from __future__ import annotations

from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet
from onnx import TypeProto, ValueInfoProto

from viewer.export.script.calls import Call, CodeGenerator, data_type, is_text, optional
from viewer.export.script.code import Code, call, filled, literal


def value_info(generator: CodeGenerator, value: ValueInfoProto) -> Call | None:
    if not is_text(value.name):
        return None
    name = literal(value.name)
    if not value.HasField("type"):
        return Call(call("helper.make_empty_tensor_value_info", name), ["name"])
    doc = optional(generator, value, ["doc_string"])
    if _has(value.type, "tensor_type") and (plain := _plain_tensor(value.type.tensor_type)):
        code = call("helper.make_tensor_value_info", name, *plain, **doc)
    else:
        code = call("helper.make_value_info", name, generator.message(value.type), **doc)
    return Call(code, ["name", "type", *doc])


def type_proto(generator: CodeGenerator, proto: TypeProto) -> Call | None:
    kind = proto.WhichOneof("value")
    if kind is None:
        return None
    inner, arguments = getattr(proto, kind), None
    if kind in ("tensor_type", "sparse_tensor_type"):
        arguments = _plain_tensor(inner)
    elif kind in ("sequence_type", "optional_type") and _has(inner, "elem_type"):
        arguments = [generator.message(inner.elem_type)]
    elif kind == "map_type" and _has(inner, "key_type", "value_type"):
        arguments = [data_type(inner.key_type), generator.message(inner.value_type)]
    return Call(call(f"helper.make_{kind}_proto", *arguments), [kind]) if arguments else None


def _plain_tensor(tensor: Any) -> list[Code] | None:
    """Return the element type and the shape, or None if the type has any other field."""
    if _has(tensor, "elem_type"):
        return [data_type(tensor.elem_type), "None"]
    if not _has(tensor, "elem_type", "shape") or UnknownFieldSet(tensor.shape):
        return None
    dims = []
    for dim in tensor.shape.dim:
        kind = dim.WhichOneof("value")
        if dim.HasField("denotation") or UnknownFieldSet(dim) or not is_text(dim.dim_param):
            return None
        dims.append(literal(getattr(dim, kind)) if kind else "None")
    return [data_type(tensor.elem_type), filled(dims)]


def _has(message: Any, *names: str) -> bool:
    """Tell whether a message has exactly these fields, given in the order of their numbers."""
    return tuple(field.name for field, _ in message.ListFields()) == names and not UnknownFieldSet(message)
