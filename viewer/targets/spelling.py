"""Converts a type to the spelling of operator schemas, and to a TypeProto."""

from __future__ import annotations

from onnx import TensorProto, TypeProto

from viewer.ir import ValueType
from viewer.ir.dtypes import DTYPE_NUMBERS

_ELEMENTS = {
    dtype: TensorProto.DataType.Name(number).lower()
    for dtype, number in DTYPE_NUMBERS.items()
    if number in TensorProto.DataType.values()
}
_HOLDERS = {"sequence": "seq", "optional": "optional"}
_OURS = {f"tensor({theirs})": ours for ours, theirs in _ELEMENTS.items()}


def schema_spelling(known: ValueType | None) -> str | None:
    """Spells a type as in `seq(tensor(float))`. Returns None if the type is not fully known."""
    if known is None:
        return None
    if known.kind in _HOLDERS:
        inner = schema_spelling(known.element)
        return inner and f"{_HOLDERS[known.kind]}({inner})"
    element = _ELEMENTS.get(known.dtype or "")
    return f"{known.kind}({element})" if element and known.kind in ("tensor", "sparse_tensor") else None


def our_spelling(spelling: str) -> str:
    return _OURS.get(spelling, spelling)


def type_proto(known: ValueType | None) -> TypeProto | None:
    """Builds a TypeProto in which symbolic dims are unknown. Returns None if the type is not fully known."""
    if known is None:
        return None
    proto, number = TypeProto(), DTYPE_NUMBERS.get(known.dtype or "")
    if known.kind == "tensor" and number:
        proto.tensor_type.elem_type = number
        if known.shape is not None:
            proto.tensor_type.shape.SetInParent()
            for size in known.shape:
                dim = proto.tensor_type.shape.dim.add()
                if isinstance(size, int) and 0 <= size < 2**63:
                    dim.dim_value = size
        return proto
    if (inner := type_proto(known.element)) is None:
        return None
    if known.kind == "map":
        proto.map_type.key_type = number or 0
        proto.map_type.value_type.CopyFrom(inner)
    else:
        getattr(proto, f"{known.kind}_type").elem_type.CopyFrom(inner)
    return proto
