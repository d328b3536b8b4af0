"""Compare the types that the file declares with the types that the walk inferred."""

from __future__ import annotations

from viewer.ir import Graph, Value
from viewer.shapes.facts import Fact
from viewer.shapes.formula import Formula, newest


def clashes(found: Fact, declared: Fact) -> bool:
    """Tell whether an inferred type and a declared type contradict each other."""
    if not found.kind or not declared.kind:
        return False
    if found.kind.removeprefix("sparse_") != declared.kind.removeprefix("sparse_"):
        return "optional" not in (found.kind, declared.kind)
    if found.dtype and declared.dtype and found.dtype != declared.dtype:
        return True
    if found.shape is None or declared.shape is None:
        return bool(found.element and declared.element and clashes(found.element, declared.element))
    return len(found.shape) != len(declared.shape) or any(
        a is not None and b is not None and a != b and isinstance(a - b, int)
        for a, b in zip(found.shape, declared.shape, strict=True)
    )


def is_frozen(found: Fact, declared: Fact) -> bool:
    """Tell whether a dynamic dim is declared as a number. This happens when a model is made dynamic later."""
    pairs = zip(found.shape or (), declared.shape or (), strict=False)
    return any(isinstance(a, Formula) and not a.newest and isinstance(b, int) for a, b in pairs)


def made_dynamic(main: Graph) -> list[Value]:
    """List the dynamic inputs if all declared node outputs are static, and so were recorded at one size."""
    varying = [value for value in main.values if _varies(value)]
    return [] if any(value.producer for value in varying) else varying


def _varies(value: Value) -> bool:
    return value.declared is not None and not all(isinstance(dim, int) for dim in value.declared.shape or ())


def filled(found: Fact, declared: Fact, *, with_sizes: bool) -> Fact:
    """Fill the unknown parts of `found` from a declared type that does not contradict it."""
    if found.kind and found.kind != declared.kind:
        return found
    shape = found.shape
    if with_sizes and declared.shape is not None:
        pairs = zip(declared.shape if shape is None else shape, declared.shape, strict=True)
        shape = tuple(b if a is None or (newest(a) and b is not None) else a for a, b in pairs)
    element = found.element
    if declared.element is not None:
        element = filled(element or Fact(kind=""), declared.element, with_sizes=with_sizes)
    return Fact(found.dtype or declared.dtype, shape, found.elements, declared.kind, element, found.items)
