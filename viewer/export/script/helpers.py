"""Generates the `onnx.helper` call for each kind of message, except for tensors and graphs."""

from __future__ import annotations

import keyword
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet
from onnx import AttributeProto, NodeProto, TypeProto, ValueInfoProto

from viewer.export.script.calls import Call, CodeGenerator, data_type, is_text, optional
from viewer.export.script.code import Code, call, filled, literal, literals
from viewer.export.script.fields import LONGEST_LIST, has_odd_nan, only

_FIELDS = {
    AttributeProto.FLOAT: "f",
    AttributeProto.INT: "i",
    AttributeProto.STRING: "s",
    AttributeProto.TENSOR: "t",
    AttributeProto.GRAPH: "g",
    AttributeProto.SPARSE_TENSOR: "sparse_tensor",
    AttributeProto.TYPE_PROTO: "tp",
    AttributeProto.FLOATS: "floats",
    AttributeProto.INTS: "ints",
    AttributeProto.STRINGS: "strings",
    AttributeProto.TENSORS: "tensors",
    AttributeProto.GRAPHS: "graphs",
    AttributeProto.SPARSE_TENSORS: "sparse_tensors",
    AttributeProto.TYPE_PROTOS: "type_protos",
}
_CASTS_TO = [("to", AttributeProto.INT)]
_MAKE_NODE_PARAMETERS = {"op_type", "inputs", "outputs", "name", "doc_string", "domain", "overload"}


def _node(generator: CodeGenerator, proto: NodeProto) -> Call:
    sets, arguments = ["op_type"], list[Code]([literal(proto.op_type if is_text(proto.op_type) else "")])
    for name in ("input", "output"):
        names = getattr(proto, name)[:]
        arguments.append(literals(names if is_text(*names) else []))
        sets += [name] * is_text(*names)
    keywords = optional(generator, proto, ["name", "doc_string"])
    keywords |= optional(generator, proto, ["domain", "overload"], empty=True)
    sets += keywords
    # make_node sorts the attributes by name. In any other order they are added after it.
    attributes = proto.attribute[:]
    if all(map(_can_be_keyword, attributes)) and all(a.name < b.name for a, b in pairwise(attributes)):
        values = {each.name: _value(generator, each) for each in attributes}
        keywords |= {name: value for name, value in values.items() if value is not None}
        if proto.op_type == "Cast" and [(each.name, each.type) for each in attributes] == _CASTS_TO:
            keywords["to"] = data_type(attributes[0].i)
        sets.append("attribute")
    return Call(call("helper.make_node", *arguments, **keywords), sets)


def _attribute(generator: CodeGenerator, proto: AttributeProto) -> Call | None:
    if not is_text(proto.name) or not _has_value(proto) or (value := _value(generator, proto)) is None:
        return None
    code = call("helper.make_attribute", literal(proto.name), value)
    return Call(code, ["name", "type", _FIELDS[proto.type]])


def _can_be_keyword(proto: AttributeProto) -> bool:
    name = proto.name
    # Python would change a name that is not ASCII to its normal form.
    is_word = is_text(name) and name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    is_bare = proto.HasField("name") and len(proto.ListFields()) == 3 and not UnknownFieldSet(proto)
    is_reserved = name in _MAKE_NODE_PARAMETERS or name == "__debug__"
    return is_word and not is_reserved and is_bare and _has_value(proto)


def _has_value(proto: AttributeProto) -> bool:
    """Tell whether the helper can infer the attribute's type from its value, and store it bit for bit."""
    name = _FIELDS.get(proto.type)
    if name is None or all(field.name != name for field, _ in proto.ListFields()):
        return False
    return name not in ("f", "floats") or not has_odd_nan(proto, name)


def _value(generator: CodeGenerator, proto: AttributeProto) -> Code | None:
    name = _FIELDS[proto.type]
    value = getattr(proto, name)
    if name in ("floats", "ints", "strings") and len(value) > LONGEST_LIST:
        return call("long_value", **generator.weights.add(only(proto, ["type", name])))
    return generator.value(proto, name, as_text=True)


def _value_info(generator: CodeGenerator, value: ValueInfoProto) -> Call | None:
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


def _type_proto(generator: CodeGenerator, proto: TypeProto) -> Call | None:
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


def _opset(_: CodeGenerator, opset: Any) -> Call | None:
    if not is_text(opset.domain):
        return None
    return Call(call("helper.make_opsetid", literal(opset.domain), str(opset.version)), ["domain", "version"])


def _sparse(generator: CodeGenerator, sparse: Any) -> Call | None:
    if not sparse.HasField("values") or not sparse.HasField("indices"):
        return None
    parts = generator.message(sparse.values), generator.message(sparse.indices), literals(sparse.dims)
    return Call(call("helper.make_sparse_tensor", *parts), ["values", "indices", "dims"])


HELPERS: dict[str, Callable[[CodeGenerator, Any], Call | None]] = {
    "NodeProto": _node,
    "AttributeProto": _attribute,
    "ValueInfoProto": _value_info,
    "TypeProto": _type_proto,
    "OperatorSetIdProto": _opset,
    "SparseTensorProto": _sparse,
}
