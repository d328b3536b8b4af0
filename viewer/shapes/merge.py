"""Compare and combine two types of the same value."""

from __future__ import annotations

from dataclasses import replace

from viewer.ir import Tensor, ValueType


def tensor_type(tensor: Tensor) -> ValueType:
    kind = "tensor" if tensor.stored_count is None else "sparse_tensor"
    return ValueType(kind, tensor.dtype, tuple(dim if dim >= 0 else None for dim in tensor.shape))


def contradicts(one: ValueType | None, other: ValueType | None) -> bool:
    if one is None or other is None or one is other:
        return False
    if one.kind.removeprefix("sparse_") != other.kind.removeprefix("sparse_"):
        return True
    if one.dtype and other.dtype and one.dtype != other.dtype:
        return True
    if one.shape is None or other.shape is None:
        return contradicts(one.element, other.element)
    return len(one.shape) != len(other.shape) or any(
        isinstance(a, int) and isinstance(b, int) and a != b
        for a, b in zip(one.shape, other.shape, strict=True)
    )


def refine(base: ValueType | None, more: ValueType | None) -> ValueType | None:
    """Fill the unknown parts of `base` from a type that does not contradict it."""
    if base is None or more is None or base == more:
        return base or more
    shape = more.shape if base.shape is None else base.shape
    if base.shape is not None and more.shape is not None:
        dims = zip(base.shape, more.shape, strict=False)
        shape = tuple(b if a is None or isinstance(b, int) else a for a, b in dims)
    dtype, element = base.dtype or more.dtype, refine(base.element, more.element)
    if (dtype, shape, element) == (base.dtype, base.shape, base.element):
        return base
    return replace(base, dtype=dtype, shape=shape, element=element)


def loosen(first: ValueType, later: ValueType) -> ValueType:
    """Return `first`, with each dim made unknown where `later` has a different number."""
    if first.shape is None or later.shape is None:
        return first
    if len(first.shape) != len(later.shape):
        return replace(first, shape=None, dim_denotations=())
    dims = zip(first.shape, later.shape, strict=True)
    shape = tuple(None if isinstance(a, int) and isinstance(b, int) and a != b else a for a, b in dims)
    return replace(first, shape=shape)
