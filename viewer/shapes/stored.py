"""Convert stored tensors to facts. Only tensors that are small enough to describe a shape are read."""

from __future__ import annotations

from onnx import TensorProto, numpy_helper

from viewer.formats.onnx import Source
from viewer.ir import Tensor, Value
from viewer.ir.constants import constant_tensor
from viewer.shapes.facts import MOST_ELEMENTS, Fact

_MOST_FLOATS = 32
_MOST_READ = {
    **dict.fromkeys(("int64", "int32", "bool"), MOST_ELEMENTS),
    **dict.fromkeys(("float32", "float64", "float16", "int16", "uint32", "uint64"), _MOST_FLOATS),
}


def stored_fact(source: Source, tensor: Tensor) -> Fact:
    shape = tuple(dim if dim >= 0 else None for dim in tensor.shape)
    if None in shape or tensor.count > _MOST_READ.get(tensor.dtype or "", -1):
        return Fact(tensor.dtype, shape)
    proto = source.tensor_proto(tensor)
    whole = source.tensors.filled(proto, tensor.storage) if isinstance(proto, TensorProto) else None
    try:
        elements = tensor.elements() if whole is None else numpy_helper.to_array(whole).ravel().tolist()
    except (ValueError, TypeError):
        elements = None
    return Fact(tensor.dtype, shape, None if elements is None else tuple(elements))


def overwritten_constants(source: Source) -> dict[Value, Fact]:
    """Find constants whose name is stored twice. ONNX Runtime gives every consumer the last tensor."""
    found = {}
    for graph in source.model.graphs:
        last = {value.name: value for value in graph.values}
        for value in graph.values if len(last) < len(graph.values) else ():
            later = last[value.name]
            if later is not value and constant_tensor(value, defaults="fixed_shape"):
                tensor = constant_tensor(later, defaults="fixed_shape")
                if tensor is not None:
                    found[value] = stored_fact(source, tensor)
    return found
