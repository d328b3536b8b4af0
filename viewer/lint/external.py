"""Reports external operands that ONNX Runtime needs for shape inference, before it reads external data."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from onnx import NodeProto, TensorProto, TypeProto, helper, shape_inference

from viewer.formats.onnx import Source
from viewer.formats.onnx.types import write_type
from viewer.ir import CallStack, Node, Tensor, Value
from viewer.ir.constants import constant_tensor
from viewer.ir.instances import node_instances, passed_value
from viewer.lint.checker import refusal
from viewer.lint.finding import Finding, found, quoted
from viewer.lint.operators import schema_in_force
from viewer.shapes import Shapes, onnx_shapes
from viewer.shapes.facts import MOST_ELEMENTS

_READ_BY_RUNTIME = {("com.microsoft", "ExpandDims"): 1}
"""For operators that onnx does not know, the input that ONNX Runtime's shape inference reads."""
_MOST_SCALES = 16

Constants = dict[Value, Tensor]


def external_findings(source: Source) -> Iterator[Finding]:
    if not any(map(_may_decide_shape, source.tensors.protos)):
        return
    # Use onnx's own inference: ONNX Runtime reads an operand only if that inference knows enough to use it.
    shapes = onnx_shapes(source)
    refused: dict[Node, Finding] = {}
    model = source.model
    for node, calls in node_instances([model.main], limit=len(model.nodes) + model.room_for_calls):
        if node.function or _is_identity(node):
            continue
        constants = {value: tensor for value in node.inputs if value and (tensor := _constant(value, calls))}
        outside = [value for value, tensor in constants.items() if _may_decide_shape(tensor)]
        if not outside or node in refused:
            continue
        if (node.domain, node.op_type) == ("", "If"):
            message = "ONNX Runtime looks for an If's external condition in the working directory."
            refused[node] = found("external-operand", message, node, severity="warning", calls=calls)
        elif _needs_data(source, shapes, node, calls, constants):
            message = (
                f"ONNX Runtime cannot load the model: {node.op_type} needs "
                f"{' and '.join(quoted(value.name) for value in outside)} to work out its shape, "
                "and cannot take that from external data."
            )
            refused[node] = found("external-operand", message, node, calls=calls)
    yield from refused.values()


def _may_decide_shape(tensor: Tensor) -> bool:
    most = MOST_ELEMENTS if tensor.dtype in ("int64", "int32") else _MOST_SCALES
    return tensor.storage.kind == "external" and tensor.stored_count is None and tensor.count <= most


def _is_identity(node: Node) -> bool:
    return (node.domain, node.op_type) == ("", "Identity") and not node.function


def _constant(operand: Value, calls: CallStack) -> Tensor | None:
    """Follow an operand back to a tensor. ONNX Runtime removes an Identity and then infers shapes again."""
    value, calls = passed_value(operand, calls)
    seen = set()
    while value and value.producer and _is_identity(value.producer):
        if value in seen or value in value.graph.outputs:
            return None
        seen.add(value)
        value, calls = passed_value(value.producer.input(0), calls)
    return constant_tensor(value, defaults="never") if value else None


def _needs_data(source: Source, shapes: Shapes, node: Node, calls: CallStack, constants: Constants) -> bool:
    if (slot := _READ_BY_RUNTIME.get((node.domain, node.op_type))) is not None:
        return any(each in constants and _may_decide_shape(constants[each]) for each in node.inputs[slot:])
    schema = schema_in_force(node, source.model)
    if schema is None or node.subgraphs:
        return False
    if node.op_type == "STFT" and not constants.keys() & node.inputs[1:2]:
        return False  # ONNX Runtime stops at an unknown frame_step, but onnx continues.
    alone = NodeProto(op_type=node.op_type, domain=node.domain)
    alone.attribute.extend(each for each in source.node_proto(node).attribute if not each.ref_attr_name)
    alone.input.extend(f"i{slot}" if value else "" for slot, value in enumerate(node.inputs))
    alone.output.extend(f"o{slot}" for slot in range(len(node.outputs)))
    types, data = {}, {}
    for name, value in zip(alone.input, node.inputs, strict=True):
        if value is None:
            continue
        types[name] = TypeProto()
        if known := shapes.of(value, calls):
            write_type(types[name], known)
        proto = source.tensor_proto(constants[value]) if value in constants else None
        if isinstance(proto, TensorProto) and (
            not proto.data_location or _may_decide_shape(constants[value])
        ):
            data[name] = proto
    imports = [helper.make_opsetid(node.domain, schema.since_version)]
    infer = partial(shape_inference.infer_node_outputs, schema, alone, types, data, opset_imports=imports)
    return "from external tensors" in refusal(infer)
