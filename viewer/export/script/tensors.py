"""Generates the code for tensors. Small tensors become literals, and large ones go to the weights file."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from viewer.edit.pieces import RAW_DATA, Piece, external_range, payload_records, plain_range
from viewer.export.script.calls import Call, CodeGenerator, data_type, is_text
from viewer.export.script.code import Code, call, filled, literal, literals
from viewer.export.script.fields import array, has_literals, only, to_literals
from viewer.formats.onnx import wire
from viewer.formats.onnx.tensors import Tensors
from viewer.ir.dtypes import DTYPES, byte_size

MOST_WRITTEN_OUT = 16
"""The most elements that a tensor may have to be written as a literal."""

_HEAD = ("name", "data_type", "dims")
_PLACE = ("external_data", "data_location")
_TYPED = ("float_data", "int32_data", "string_data", "int64_data", "double_data", "uint64_data")
_IN_NUMPY = {
    TensorProto.BOOL: "?",
    TensorProto.FLOAT16: "<f2",
    TensorProto.FLOAT: "<f4",
    TensorProto.DOUBLE: "<f8",
    **{getattr(TensorProto, f"INT{8 * size}"): f"<i{size}" for size in (1, 2, 4, 8)},
    **{getattr(TensorProto, f"UINT{8 * size}"): f"<u{size}" for size in (1, 2, 4, 8)},
}
_MOST_AXES = 32  # In NumPy 1.


class TensorCalls:
    def __init__(self, generator: CodeGenerator, tensors: Tensors, *, all_outside: bool) -> None:
        """With `all_outside`, every large tensor becomes external."""
        self._generator, self._tensors, self._all_outside = generator, tensors, all_outside
        self.has_external = False
        self.unread: dict[str, str] = {}
        """For each data file that cannot be read, the reason."""

    def __call__(self, tensor: TensorProto) -> tuple[TensorProto, Call | None]:
        """Return the tensor as its file has it (without the reader's marker), and the call that builds it."""
        if payload := self._tensors.payload(tensor):
            marked, tensor = tensor, TensorProto()
            tensor.CopyFrom(marked)
            wire.unmark(tensor)
            return tensor, self._left_out(tensor, payload)
        if tensor.data_location == TensorProto.EXTERNAL:
            return tensor, self._external(tensor)
        return tensor, self._inside(tensor)

    def _left_out(self, tensor: TensorProto, payload: wire.Payload) -> Call:
        if byte_range := plain_range(self._tensors, payload):
            if self._all_outside:
                return self._stored("external_weight", tensor, [byte_range], *_PLACE)
            if payload[0].field == RAW_DATA:
                return self._stored("weight", tensor, [byte_range])
        return self._stored("typed_weight", tensor, payload_records(self._tensors, payload))

    def _external(self, tensor: TensorProto) -> Call:
        if byte_range := external_range(self._tensors, tensor):
            return self._stored("external_weight", tensor, [byte_range], *_PLACE)
        storage = self._tensors.storage(tensor)
        self.unread.setdefault(storage.location, storage.problem)
        head = {name: self._generator.value(tensor, name) for name in _HEAD}
        given = {name: code for name, code in head.items() if code is not None}
        return Call(call("TensorProto", **given), given)

    def _inside(self, tensor: TensorProto) -> Call | None:
        typed = [name for name in _TYPED if getattr(tensor, name)]
        count = math.prod(tensor.dims)
        if min(tensor.dims, default=0) < 0 or len(typed) + tensor.HasField("raw_data") > 1:
            return None
        if tensor.HasField("raw_data"):
            if count > MOST_WRITTEN_OUT:
                return self._stored("weight", tensor, [tensor.raw_data], "raw_data")
            return _small_raw(tensor, count)
        if count <= MOST_WRITTEN_OUT:
            return self._small_typed(tensor)
        if typed:
            return self._stored("typed_weight", tensor, [only(tensor, typed)], *typed)
        return None

    def _stored(self, function: str, tensor: TensorProto, pieces: list[Piece], *leaves: str) -> Call:
        self.has_external |= function == "external_weight"
        return _with_head(function, tensor, leaves, **self._generator.weights.add(*pieces))

    def _small_typed(self, tensor: TensorProto) -> Call | None:
        if tensor.data_type != TensorProto.STRING and tensor.data_type not in _IN_NUMPY:
            return None
        name = helper.tensor_dtype_to_field(tensor.data_type)
        stored = getattr(tensor, name)
        if len(stored) != math.prod(tensor.dims):
            return None
        if tensor.data_type == TensorProto.STRING:
            # Older releases of onnx lose a string's last NULs, and fail on no strings.
            is_safe = stored and not any(each.endswith(b"\0") for each in stored)
            strings = self._generator.value(tensor, name, as_text=True) if is_safe else None
            return None if strings is None else _with_head("helper.make_tensor", tensor, [name], strings)
        values = _typed_values(tensor.data_type, stored[:])
        # Reading a field can change a NaN's bits, so the result is compared with the original.
        made = helper.make_tensor("", tensor.data_type, tensor.dims, values.tolist())
        if not has_literals(values) or only(made, [name]) != only(tensor, [name]):
            return None
        return _with_head("helper.make_tensor", tensor, [name], filled(to_literals(values)))


def _typed_values(element_type: int, stored: list[Any]) -> NDArray[Any]:
    if element_type == TensorProto.FLOAT16:
        return np.array(stored, np.int64).astype(np.uint16).view(np.float16)
    wide = np.uint64 if element_type in (TensorProto.UINT32, TensorProto.UINT64) else None
    return np.array(stored, wide).astype(_IN_NUMPY[element_type])


def _small_raw(tensor: TensorProto, count: int) -> Call | None:
    raw, dtype = tensor.raw_data, _IN_NUMPY.get(tensor.data_type)
    if len(raw) != byte_size(DTYPES.get(tensor.data_type), count) or not dtype:
        return None
    if len(tensor.dims) > _MOST_AXES or math.prod(filter(None, tensor.dims)) >= 2**31:
        return None
    values = np.frombuffer(raw, dtype).reshape(tensor.dims[:])
    if not has_literals(values) or (dtype == "?" and max(raw, default=0) > 1):
        return None
    if tensor.name and is_text(tensor.name):
        code = call("numpy_helper.from_array", array(values), literal(tensor.name))
        return Call(code, (*_HEAD, "raw_data"))
    return Call(call("numpy_helper.from_array", array(values)), ("data_type", "dims", "raw_data"))


def _with_head(
    function: str, tensor: TensorProto, leaves: Collection[str], *rest: Code, **keywords: Code
) -> Call:
    name = tensor.name if is_text(tensor.name) else ""
    head = literal(name), data_type(tensor.data_type), literals(tensor.dims)
    return Call(call(function, *head, *rest, **keywords), _HEAD, leaves)
