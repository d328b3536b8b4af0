"""Reports external operands that ONNX Runtime needs for shape inference, before it reads external data."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial

import onnx
from onnx import NodeProto, TensorProto, TypeProto, helper, shape_inference

from viewer.formats.onnx import Source
from viewer.ir import CallStack, Graph, Node, Tensor, Value
from viewer.ir.constants import constant_tensor
from viewer.lint.checker import refusal
from viewer.lint.finding import Finding, found, quoted
from viewer.lint.operators import schema_in_force
from viewer.shapes import Shapes, infer_shapes
from viewer.shapes.facts import MOST_ELEMENTS
from viewer.shapes.present import write_type

_READ_BY_RUNTIME = {("com.microsoft", "ExpandDims"): 1}
"""For operators that onnx does not know, the input that ONNX Runtime's shape inference reads."""
_MOST_SCALES = 16
_DEEPEST = 64

Constants = dict[Value, Tensor]


def external_findings(source: Source) -> Iterator[Finding]:
    if not any(map(_may_decide_shape, source.tensors.protos)):
        return
    # Use onnx's own inference: ONNX Runtime reads an operand only if that inference knows enough to use it.
    shapes = cache(partial(infer_shapes, source))
    refused: dict[Node, Finding] = {}
    for node, calls, constants in _constant_consumers(source.model.main, (), {}, set()):
        outside = [value for value, tensor in constants.items() if _may_decide_shape(tensor)]
        if not outside or node in refused:
            continue
        if (node.domain, node.op_type) == ("", "If"):
            message = "ONNX Runtime looks for an If's external condition in the working directory."
            refused[node] = found("external-operand", message, node, severity="warning", calls=calls)
        elif _needs_data(source, shapes(), node, calls, constants):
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


def _constant_consumers(
    top: Graph, calls: CallStack, given: Constants, seen: set[object]
) -> Iterator[tuple[Node, CallStack, Constants]]:
    """Yield each node with its constant operands. A function is entered once per set of small arguments."""
    known = dict(given)
    for graph in top.with_nested():
        for node in graph.sorted_nodes:
            constants = {
                value: tensor
                for value in filter(None, node.inputs)
                if (tensor := known.get(value) or constant_tensor(value, defaults="never"))
            }
            if function := node.function:
                pairs = zip(function.inputs, node.inputs, strict=False)
                passed = {formal: constants[actual] for formal, actual in pairs if actual in constants}
                key = (function, *((v, t) for v, t in passed.items() if _may_decide_shape(t)))
                if key not in seen and len(calls) < _DEEPEST:
                    seen.add(key)
                    yield from _constant_consumers(function, (*calls, node), passed, seen)
            elif constants and (node.domain, node.op_type) == ("", "Identity"):
                # ONNX Runtime removes the Identity and then infers shapes again.
                made = [value for value in node.outputs if value and value not in graph.outputs]
                known.update(zip(made, constants.values(), strict=False))
            elif constants:
                yield node, calls, constants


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
    infer = partial(shape_inference.infer_node_outputs, schema, alone, types, data)
    return "from external tensors" in refusal(
        partial(infer, opset_imports=imports, ir_version=onnx.IR_VERSION)
    )
