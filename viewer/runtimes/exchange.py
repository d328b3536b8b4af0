"""Passes values to and from ONNX Runtime, including element types that its Python API and NumPy lack."""

from __future__ import annotations

import ctypes
import re
from typing import Any

import numpy as np
from onnx import TensorProto, TypeProto, helper, numpy_helper

from viewer.formats.onnx.types import require_dtype
from viewer.ir.dtypes import DTYPES, byte_size

BEYOND_NUMPY = re.compile(r"bfloat16|float[468]|int[24]\b")
"""Matches the name of an element type that NumPy lacks, in NumPy's spelling and in the runtime's."""


def to_runtime(fed: Any) -> Any:
    """Converts an input to a form that `InferenceSession.run` accepts."""
    is_beyond = isinstance(fed, np.ndarray) and BEYOND_NUMPY.search(fed.dtype.name)
    return runtime_value(fed) if is_beyond else fed


def runtime_value(array: Any) -> Any:
    """Copies an array into a new OrtValue."""
    from onnxruntime import OrtValue  # The caller has a session, so the library is already imported.

    tensor = numpy_helper.from_array(array)
    value = OrtValue.ortvalue_from_shape_and_type(array.shape, tensor.data_type)
    if content := tensor.raw_data:
        ctypes.memmove(value.data_ptr(), content, len(content))
    return value


def outputs_of(session: Any, feed: dict[str, Any], options: Any = None) -> list[Any]:
    """Runs a session. Tensors come back as arrays, sequences as lists and maps as dicts."""
    if not any(BEYOND_NUMPY.search(output.type) for output in session.get_outputs()):
        return list(session.run(None, {name: to_runtime(fed) for name, fed in feed.items()}, options))
    values = {name: runtime_value(fed) for name, fed in feed.items()}
    return [_array(value) for value in session.run_with_ort_values(None, values, options)]


def type_proto(spelled: str) -> TypeProto:
    """Parses a type in the runtime's spelling, such as `seq(map(int64,tensor(float)))`. It has no shapes."""
    kind, _, inner = spelled.removesuffix(")").partition("(")
    if kind == "seq":
        return helper.make_sequence_type_proto(type_proto(inner))
    if kind == "optional":
        return helper.make_optional_type_proto(type_proto(inner))
    if kind == "map":
        key, _, held = inner.partition(",")
        return helper.make_map_type_proto(TensorProto.DataType.Value(key.upper()), type_proto(held))
    make = helper.make_sparse_tensor_type_proto if kind == "sparse_tensor" else helper.make_tensor_type_proto
    return make(TensorProto.DataType.Value((inner or kind).upper()), None)


def _array(value: Any) -> Any:
    if not BEYOND_NUMPY.search(value.data_type()):
        return value.numpy().copy()
    number, shape = value.element_type(), value.shape()
    require_dtype(DTYPES[number])
    size = byte_size(DTYPES[number], int(np.prod(shape))) or 0
    content = ctypes.string_at(value.data_ptr(), size) if size else b""
    return numpy_helper.to_array(TensorProto(data_type=number, dims=shape, raw_data=content))
