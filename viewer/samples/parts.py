"""The inputs, outputs and tensors of the sample models. Weights are random, with a fixed seed."""

import math
import zlib
from collections.abc import Sequence

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper


def port(name: str, *shape: int | str | None, dtype: int = TensorProto.FLOAT) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, dtype, shape)


def weight(name: str, *shape: int) -> TensorProto:
    random = np.random.default_rng(zlib.crc32(name.encode()))
    array = random.normal(scale=1 / math.sqrt(math.prod(shape[1:]) or 1), size=shape)
    return numpy_helper.from_array(array.astype(np.float32), name)


def constant(name: str, value: float | Sequence[int]) -> TensorProto:
    dtype = np.float32 if isinstance(value, float) else np.int64
    return numpy_helper.from_array(np.array(value, dtype), name)
