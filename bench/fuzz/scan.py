"""Check that the weight-skipping scan agrees with onnx's parse of the same bytes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from onnx import ModelProto, TensorProto, helper, numpy_helper

from viewer.formats.onnx import wire

SMALL = 16
"""Replaces wire.LARGE, so that an input of a few hundred bytes reaches every code path."""


@contextmanager
def leaving_out_above(size: int) -> Iterator[None]:
    usual, wire.LARGE = wire.LARGE, size
    try:
        yield
    finally:
        wire.LARGE = usual


def tensors() -> list[TensorProto]:
    """Build one tensor for each field that can hold data."""
    numbers = range(200, 212)
    typed = (TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64, TensorProto.DOUBLE, TensorProto.UINT64)
    return [
        numpy_helper.from_array(np.array(numbers, np.float32), "w"),
        *(helper.make_tensor(f"typed{dtype}", dtype, [12], numbers) for dtype in typed),
        numpy_helper.from_array(np.array(numbers).astype(str).astype(object), "words"),
    ]


def models() -> list[ModelProto]:
    """Build models that hold each test tensor in each place where a model can hold one."""
    made = []
    for tensor in tensors():
        places = helper.make_tensor("", TensorProto.INT64, [12], range(130, 142))
        sparse = helper.make_sparse_tensor(tensor, places, [150])
        body = helper.make_graph([], "body", [], [], [tensor], sparse_initializer=[sparse])
        made.append(ModelProto(ir_version=10, graph=body))
        for value in (tensor, sparse, body):
            attributes: dict[str, Any] = {"one": value, "some": [value]}
            node = helper.make_node("Odd", ["x"], ["y"], **attributes)
            made.append(ModelProto(ir_version=10, graph={"node": [node]}))
        function = {"node": [node], "attribute_proto": [helper.make_attribute("default", tensor)]}
        made.append(ModelProto(ir_version=10, graph={}, functions=[function]))
        training = {"initialization": body, "algorithm": body}
        made.append(ModelProto(ir_version=10, graph={}, training_info=[training]))
    return made


def restore(message: Any, payloads: list[wire.Payload], read: Callable[[int, int], bytes]) -> None:
    """Put each skipped payload back into the message, reading it from its recorded byte range."""
    marks = {f"{wire.MARK}{number}": payload for number, payload in enumerate(payloads)}
    waiting = [message]
    while waiting:
        part = waiting.pop()
        if isinstance(part, TensorProto) and part.external_data and part.external_data[-1].value in marks:
            payload = marks.pop(part.external_data[-1].value)
            wire.unmark(part)
            for span in payload:
                data = read(span.offset, span.length)
                part.MergeFromString(wire.sized_record(span.field, data) if span.packed else data)
        for field, held in part.ListFields():
            if field.message_type:
                waiting += [held] if hasattr(held, "ListFields") else held
    assert not marks, "No tensor has this payload."


def check_scan(data: bytes) -> str:
    """Check that the scan and onnx both refuse the bytes or both give the same message, and return which."""
    try:
        theirs = ModelProto.FromString(data).SerializeToString()
    except DecodeError:
        theirs = None
    try:
        stripped, payloads = wire.scan(data)
        ours = ModelProto.FromString(stripped)
        restore(ours, payloads, lambda offset, length: data[offset : offset + length])
    except (wire.MalformedError, wire.TooDeepError, DecodeError):
        assert theirs is None, "The scan refuses what onnx reads."
        return "invalid"
    assert theirs is not None, "The scan reads what onnx refuses."
    assert ours.SerializeToString() == theirs, "The scan reads something else than onnx."
    return "valid, with weights skipped" if payloads else "valid"
