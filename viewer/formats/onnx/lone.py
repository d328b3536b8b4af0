"""Read a file that holds only a tensor, a sequence or a graph, and wrap it in a small model."""

from __future__ import annotations

import mmap
import re
from typing import Any

from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from onnx import IR_VERSION, GraphProto, ModelProto, SequenceProto, TensorProto

from viewer.errors import ViewerError
from viewer.formats.onnx import wire
from viewer.formats.onnx.fields import text
from viewer.ir.dtypes import DTYPES

MESSAGES: dict[str, Any] = {
    "model": ModelProto,
    "tensor": TensorProto,
    "sequence": SequenceProto,
    "graph": GraphProto,
}
WRAPPER_NOTE = "The model around it is made only to show it."
_SEQUENCE_OPSET = 21
_HELD = ("", "tensor_values", "sparse_tensor_values", "sequence_values", "map_values", "optional_values")
_DATA = ("raw_data", "float_data", "int32_data", "int64_data", "double_data", "uint64_data", "string_data")


def decode_lone(data: bytes | mmap.mmap, name: str) -> tuple[ModelProto, list[wire.Payload], str] | None:
    """Parse the bytes as a sequence, a tensor or a graph, or return None if they are none of these.

    Binary protobuf does not name its message type, so each type is tried and the result is checked.
    """
    for kind, is_valid in (("sequence", _is_sequence), ("tensor", _is_tensor), ("graph", _is_graph)):
        try:
            stripped, payloads = wire.scan(data, kind)
            message = MESSAGES[kind].FromString(stripped)
        except (wire.MalformedError, DecodeError):
            continue
        if not len(UnknownFieldSet(message)) and is_valid(message):
            return as_model(message, name), payloads, kind
    return None


def _is_tensor(tensor: TensorProto) -> bool:
    has_data = tensor.external_data or 0 in tensor.dims or any(getattr(tensor, field) for field in _DATA)
    return tensor.data_type in DTYPES and min(tensor.dims, default=0) >= 0 and bool(has_data)


def _is_sequence(sequence: SequenceProto) -> bool:
    if not 0 < sequence.elem_type < len(_HELD) or not text(sequence.name).isprintable():
        return False
    present = {field.name for field, _ in sequence.ListFields()}
    is_typed = all(tensor.data_type for tensor in sequence.tensor_values)
    return is_typed and present <= {"name", "elem_type", _HELD[sequence.elem_type]}


def _is_graph(graph: GraphProto) -> bool:
    has_operators = all(re.fullmatch(r"\w[\w.:]*", text(node.op_type)) for node in graph.node)
    return has_operators and bool(graph.node or graph.output or graph.initializer)


def as_model(message: Any, file_name: str) -> ModelProto:
    if isinstance(message, ModelProto):
        return message
    model = ModelProto(ir_version=IR_VERSION)
    kind = next(kind for kind, message_type in MESSAGES.items() if isinstance(message, message_type))
    model.doc_string = f"This file holds a lone {kind}. {WRAPPER_NOTE}"
    if kind == "graph":
        model.graph.CopyFrom(message)
        return model
    model.opset_import.add(domain="", version=_SEQUENCE_OPSET)
    model.graph.name = kind
    name = _add(model.graph, message, text(message.name) or kind, file_name)
    model.graph.output.add(name=name)
    return model


def _add(graph: GraphProto, held: Any, name: str, file_name: str) -> str:
    if isinstance(held, TensorProto):
        graph.initializer.append(held)
        graph.initializer[-1].name = name
    elif not isinstance(held, SequenceProto):
        graph.sparse_initializer.append(held)
        graph.sparse_initializer[-1].values.name = name
    elif held.map_values or held.optional_values:
        raise ViewerError(
            "unreadable",
            f"{file_name} is a sequence of maps or optionals, which cannot be shown. "
            "Read it with onnx.numpy_helper.to_list.",
        )
    else:
        members = (*held.tensor_values, *held.sparse_tensor_values, *held.sequence_values)
        inputs = [
            _add(graph, member, f"{name}[{place}] {text(getattr(member, 'name', ''))}".rstrip(), file_name)
            for place, member in enumerate(members)
        ]
        graph.node.add(op_type="SequenceConstruct", input=inputs, output=[name])
    return name
