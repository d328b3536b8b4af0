"""Removes all stored data from a model, except scalars and small operands that determine shapes."""

from __future__ import annotations

import math

from onnx import AttributeProto, FunctionProto, ModelProto, NodeProto, SparseTensorProto, TensorProto

from viewer.edit.operands import ShapeOperands
from viewer.edit.walk import messages
from viewer.formats.onnx.fields import domain_name
from viewer.formats.onnx.tensors import Tensors
from viewer.ir.dtypes import DTYPES, byte_size
from viewer.ir.tensor import LEFT_OUT, LEFT_OUT_LOCATION

_MOST_SIZES = 1024
_MOST_SCALES = 16
_LONGEST_SETTING = 16
_LONGEST_TEXT = 256
_TYPED = ("float_data", "int32_data", "string_data", "int64_data", "double_data", "uint64_data")
_LISTS = {"floats": TensorProto.FLOAT, "ints": TensorProto.INT64, "strings": TensorProto.STRING}
_BLANKS = {"floats": math.nan, "ints": 0, "strings": b""}
_FLOAT_SETTINGS = ("scales", "activation_alpha", "activation_beta")
_VOCABULARIES = ("pool_int64s", "pool_strings", "stopwords")


def remove_weights(model: ModelProto, tensors: Tensors) -> None:
    """Remove the weights. Each tensor keeps its name, type and shape."""
    model.DiscardUnknownFields()
    # The list keeps the messages alive, because a message's id() is stable only while it is referenced.
    operands: list[object] = [*ShapeOperands(model).find()]
    operands += [each.t for each in operands if isinstance(each, AttributeProto) and each.HasField("t")]
    deciding = set(map(id, operands))
    for message in messages(model):
        if isinstance(message, TensorProto):
            _strip_tensor(message, tensors, id(message) in deciding)
        elif isinstance(message, SparseTensorProto):
            _leave_out(message.values)
            _leave_out(message.indices)
        elif isinstance(message, NodeProto):
            for attribute in message.attribute:
                _strip_attribute(attribute, message, id(attribute) in deciding)
        elif isinstance(message, FunctionProto):
            for attribute in message.attribute_proto:
                _strip_attribute(attribute, NodeProto(domain="function"), id(attribute) in deciding)


def _most_elements(data_type: int, decides_shape: bool) -> int:
    if not decides_shape:
        return 1
    return _MOST_SIZES if data_type in (TensorProto.INT64, TensorProto.INT32) else _MOST_SCALES


def _strip_tensor(tensor: TensorProto, tensors: Tensors, decides_shape: bool) -> None:
    count = math.prod(tensor.dims)
    is_small = 0 <= count <= _most_elements(tensor.data_type, decides_shape)
    whole = tensors.whole(tensor) if is_small else None
    if whole is None or _holds_more(whole, count):
        _leave_out(tensor)
    elif whole is not tensor:
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
        whole.ClearField("dims")
        tensor.MergeFrom(whole)


def _holds_more(tensor: TensorProto, count: int) -> bool:
    """Tell whether a tensor holds more data than its shape needs. A scalar can hide a large blob."""
    parts = 2 if tensor.data_type in (TensorProto.COMPLEX64, TensorProto.COMPLEX128) else 1
    return (
        len(tensor.raw_data) > (byte_size(DTYPES.get(tensor.data_type), count) or 0)
        or sum(len(getattr(tensor, field)) for field in _TYPED) > count * parts
        or any(map(_is_blob, tensor.string_data))
    )


def _leave_out(tensor: TensorProto) -> None:
    for field in (*_TYPED, "raw_data", "external_data"):
        tensor.ClearField(field)
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=LEFT_OUT_LOCATION)


def _strip_attribute(attribute: AttributeProto, node: NodeProto, decides_shape: bool) -> None:
    if _is_blob(attribute.s):
        attribute.s, attribute.doc_string = b"", LEFT_OUT
    domain = domain_name(node.domain)
    for field, data_type in _LISTS.items():
        values = getattr(attribute, field)
        count = len(values)
        has_blob = field == "strings" and any(map(_is_blob, values))
        if count <= _most_elements(data_type, decides_shape) and not has_blob:
            continue
        if (domain, node.op_type) == ("", "Constant"):
            attribute.Clear()
            attribute.name, attribute.type = "value", AttributeProto.TENSOR
            attribute.t.data_type = data_type
            attribute.t.dims.append(count)
            _leave_out(attribute.t)
        elif has_blob or not _is_setting(attribute.name, field, count, domain):
            # Keep the length, which can determine a shape. The doc string marks the values as removed.
            values[:] = [_BLANKS[field]] * count
            attribute.doc_string = LEFT_OUT


def _is_setting(name: str, field: str, count: int, domain: str) -> bool:
    """Tell whether a list configures an operator, as strides do, and is not learned data."""
    if domain == "ai.onnx.ml" or name in _VOCABULARIES:
        return False
    if field == "floats":
        return not domain and name in _FLOAT_SETTINGS
    return not domain or count <= _LONGEST_SETTING


def _is_blob(content: bytes) -> bool:
    if len(content) > _LONGEST_TEXT:
        return True
    try:
        return not "".join(content.decode().split()).isprintable()
    except UnicodeError:
        return True
