"""Removes all stored data from a model, except scalars and small operands that determine shapes."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence

from onnx import (
    AttributeProto,
    FunctionProto,
    NodeProto,
    SparseTensorProto,
    TensorProto,
)

from viewer.edit.draft import Draft
from viewer.formats.copies import is_blob, is_setting
from viewer.formats.onnx.fields import domain_name
from viewer.formats.onnx.tensors import Tensors
from viewer.formats.onnx.walk import messages
from viewer.ir import Node
from viewer.ir.dtypes import DTYPES, byte_size
from viewer.ir.tensor import LEFT_OUT, LEFT_OUT_LOCATION

MOST_SIZES = 1024
MOST_SCALES = 16
_TYPED = ("float_data", "int32_data", "string_data", "int64_data", "double_data", "uint64_data")
_LISTS = {"floats": TensorProto.FLOAT, "ints": TensorProto.INT64, "strings": TensorProto.STRING}
_BLANKS = {"floats": math.nan, "ints": 0, "strings": b""}
_REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"
SHAPE_INPUTS: dict[str, tuple[int, ...]] = {
    op: places
    for places, ops in {
        (0,): "ConstantOfShape If HannWindow HammingWindow BlackmanWindow",
        (1,): "Reshape Expand Squeeze Unsqueeze Split SplitToSequence TopK Upsample OneHot AffineGrid "
        "CenterCropPad " + " ".join("Reduce" + name for name in _REDUCTIONS.split()),
        (2,): "MaxUnpool",
        (0, 1): "Loop MelWeightMatrix",
        (1, 2): "Tile Col2Im DFT",
        (1, 3): "Pad STFT",
        (0, 1, 2): "Range",
        (1, 2, 3): "Resize",
        (1, 2, 3, 4): "Slice",
    }.items()
    for op in ops.split()
}
_ARITHMETIC = (
    "Abs Add And Cast Ceil Clip Concat Div Equal Expand Flatten Floor Gather GatherElements Greater "
    "GreaterOrEqual Identity Less LessOrEqual Max Min Mod Mul Neg Not Or Pad Pow Range Reciprocal ReduceMax "
    "ReduceMin ReduceProd ReduceSum Reshape Round ScatterElements ScatterND Slice Split Sqrt Squeeze Sub "
    "Sum Tile Transpose Unsqueeze Where"
)
PASSES_ON = frozenset(_ARITHMETIC.split())


def remove_weights(draft: Draft) -> None:
    """Remove the weights. Each tensor keeps its name, type and shape."""
    model, tensors = draft.proto, draft.original.tensors
    model.DiscardUnknownFields()
    # The list keeps the messages alive, because a message's id() is stable only while it is referenced.
    operands = _ShapeOperands(draft).find()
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
    return MOST_SIZES if data_type in (TensorProto.INT64, TensorProto.INT32) else MOST_SCALES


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
        or any(map(is_blob, tensor.string_data))
    )


def _leave_out(tensor: TensorProto) -> None:
    for field in (*_TYPED, "raw_data", "external_data"):
        tensor.ClearField(field)
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=LEFT_OUT_LOCATION)


def _strip_attribute(attribute: AttributeProto, node: NodeProto, decides_shape: bool) -> None:
    if is_blob(attribute.s):
        attribute.s, attribute.doc_string = b"", LEFT_OUT
    domain = domain_name(node.domain)
    for field, data_type in _LISTS.items():
        values = getattr(attribute, field)
        count = len(values)
        has_blob = field == "strings" and any(map(is_blob, values))
        if count <= _most_elements(data_type, decides_shape) and not has_blob:
            continue
        if (domain, node.op_type) == ("", "Constant"):
            attribute.Clear()
            attribute.name, attribute.type = "value", AttributeProto.TENSOR
            attribute.t.data_type = data_type
            attribute.t.dims.append(count)
            _leave_out(attribute.t)
        elif has_blob or not is_setting(attribute.name, field, count, domain):
            # Keep the length, which can determine a shape. The doc string marks the values as removed.
            values[:] = [_BLANKS[field]] * count
            attribute.doc_string = LEFT_OUT


class _ShapeOperands:
    """Finds the stored tensors and attributes that determine shapes, by following the data flow.

    The flow passes through values and through the attributes of functions, which are (function, name).
    """

    def __init__(self, draft: Draft) -> None:
        self._sources: dict[Hashable, list[Hashable]] = defaultdict(list)
        self._stored: dict[Hashable, list[object]] = defaultdict(list)
        self._deciding: list[Hashable] = []
        for graph in (each for each in draft.source.model.graphs if each.top.kind != "training"):
            for value in graph.values:
                if value.initializer:
                    self._stored[value].append(draft.initializer_proto(value))
            for default in getattr(draft.graph_proto(graph), "attribute_proto", ()):
                self._stored[graph, default.name].append(default)
            for node in graph.nodes:
                self._node(node, draft.node_proto(node).attribute)

    def find(self) -> list[object]:
        reached, pending = set(), list(self._deciding)
        while pending:
            if (value := pending.pop()) is not None and value not in reached:
                reached.add(value)
                pending += self._sources.get(value, ())
        return [stored for value in reached for stored in self._stored.get(value, ())]

    def _node(self, node: Node, attributes: Sequence[AttributeProto]) -> None:
        if node.function:
            self._join(node.function.inputs, node.inputs)
            self._join(node.outputs, node.function.outputs)
            for attribute in attributes:
                self._attribute((node.function, attribute.name), attribute, node)
        elif not node.domain:
            self._deciding += map(node.input, SHAPE_INPUTS.get(node.op_type, ()))
            for output in node.outputs:
                if node.op_type in PASSES_ON:
                    self._sources[output] += node.inputs
                elif node.op_type == "CastLike":
                    self._sources[output] += node.inputs[:1]
                elif node.op_type == "Constant":
                    for attribute in attributes:
                        self._attribute(output, attribute, node)
        for body in node.subgraphs:
            # A subgraph's inputs and outputs match those of its node, counted from the end.
            self._join(body.inputs[::-1], node.inputs[::-1])
            self._join(node.outputs[::-1], body.outputs[::-1])

    def _attribute(self, value: Hashable, attribute: AttributeProto, node: Node) -> None:
        if attribute.ref_attr_name:
            self._sources[value].append((node.graph.top, attribute.ref_attr_name))
        else:
            self._stored[value].append(attribute)

    def _join(self, values: Sequence[Hashable], sources: Sequence[Hashable]) -> None:
        for value, source in zip(values, sources, strict=False):
            self._sources[value].append(source)
