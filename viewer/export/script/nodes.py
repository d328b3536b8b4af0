"""Generates the calls for nodes and their attributes."""

from __future__ import annotations

import keyword
from itertools import pairwise

from google.protobuf.unknown_fields import UnknownFieldSet
from onnx import AttributeProto, NodeProto

from viewer.export.script.calls import Call, CodeGenerator, data_type, is_text, optional
from viewer.export.script.code import Code, call, literal, literals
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
_NOT_FOR_ATTRIBUTES = {
    "op_type",
    "inputs",
    "outputs",
    "name",
    "doc_string",
    "domain",
    "overload",
    "__debug__",
}


def node(generator: CodeGenerator, proto: NodeProto) -> Call:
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


def attribute(generator: CodeGenerator, proto: AttributeProto) -> Call | None:
    if not is_text(proto.name) or not _has_value(proto) or (value := _value(generator, proto)) is None:
        return None
    return Call(
        call("helper.make_attribute", literal(proto.name), value), ["name", "type", _FIELDS[proto.type]]
    )


def _can_be_keyword(proto: AttributeProto) -> bool:
    name = proto.name
    # Python would change a name that is not ASCII to its normal form.
    is_word = is_text(name) and name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    is_bare = proto.HasField("name") and len(proto.ListFields()) == 3 and not UnknownFieldSet(proto)
    return is_word and name not in _NOT_FOR_ATTRIBUTES and is_bare and _has_value(proto)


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
