"""The tensors that initializers and Constant nodes hold."""

from __future__ import annotations

from onnx import AttributeProto, SparseTensorProto, TensorProto, helper

from viewer.edit.draft import Draft
from viewer.ir import Value

_LISTED = {
    "value_float": TensorProto.FLOAT,
    "value_int": TensorProto.INT64,
    "value_string": TensorProto.STRING,
}


def held_by(attribute: AttributeProto) -> TensorProto | None:
    """For a Constant's attribute. None if it is sparse, or comes from a function's caller."""
    if attribute.ref_attr_name:
        return None
    if attribute.name == "value":
        return attribute.t
    if (data_type := _LISTED.get(attribute.name.removesuffix("s"))) is None:
        return None
    held = helper.get_attribute_value(attribute)
    is_list = isinstance(held, list)
    return helper.make_tensor("", data_type, [len(held)] if is_list else [], held if is_list else [held])


def stored_proto(draft: Draft, value: Value) -> TensorProto | None:
    """None unless it is a dense constant. Its data may be elsewhere: see `Draft.whole`."""
    node = value.producer
    if node is None:
        proto = None if value.is_input else draft.initializer_proto(value)
        return None if isinstance(proto, SparseTensorProto) else proto
    if (node.domain, node.op_type) == ("", "Constant") and node.attributes:
        return held_by(draft.node_proto(node).attribute[0])
    return None
