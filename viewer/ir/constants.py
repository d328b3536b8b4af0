"""Constant lookup: the data that an initializer or a Constant node stores for a value."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import Any, Literal

from viewer.ir.graph import Attribute, CallStack, Value
from viewer.ir.instances import trace_reference
from viewer.ir.tensor import Element, Tensor

InputDefaults = Literal["never", "fixed_shape", "always"]
"""When the default of a graph input counts as a constant. The user can replace a default at run time.

- never: for edits and verdicts, which must hold for every input.
- fixed_shape: for shape inference. The input must be top-level, and declare no shape but its default's.
- always: for showing and counting what the file stores.
"""

_NUMBERS = frozenset(("float", "floats", "int", "ints"))
LITERAL_TYPES = _NUMBERS | {"string", "strings"}
_LITERAL_DTYPES = {"float": "float32", "int": "int64", "string": "string"}


def constant_data(
    value: Value, calls: CallStack = (), *, defaults: InputDefaults, any_domain: bool = False
) -> Tensor | Attribute | None:
    """Return the tensor that a value stores, or the Constant's attribute if that is a number, string or list.

    `calls` resolves an attribute reference. `any_domain` also accepts a custom operator or a
    model-local function named Constant: that is good enough for drawing, but its meaning is not known.
    """
    node = value.producer
    if node is None:
        tensor = value.initializer
        if tensor is None or not value.is_input or defaults == "always":
            return tensor
        may_vary = value.declared is not None and value.declared.shape not in (None, tensor.shape)
        return None if defaults == "never" or may_vary or value.graph.parent else tensor
    is_custom = node.domain or node.function is not None
    if node.op_type != "Constant" or not node.attributes or (is_custom and not any_domain):
        return None
    return attribute_data(trace_reference(node.attributes[0], node, calls)[0])


def attribute_data(attribute: Attribute | None) -> Tensor | Attribute | None:
    """Return an attribute's tensor, or the attribute itself if it is a number, string or list of them."""
    if attribute is None or attribute.value is None:
        return None
    if isinstance(attribute.value, Tensor):
        return attribute.value
    return attribute if attribute.type in LITERAL_TYPES else None


def literal_tensor(attribute: Attribute) -> tuple[str, tuple[int, ...], Sequence[Any]]:
    """Return the element type, shape and elements of an attribute whose type is in LITERAL_TYPES."""
    dtype = _LITERAL_DTYPES[attribute.type.removesuffix("s")]
    if attribute.type.endswith("s"):
        return dtype, (len(attribute.value),), attribute.value
    return dtype, (), [attribute.value]


def constant_tensor(value: Value, *, defaults: InputDefaults, any_domain: bool = False) -> Tensor | None:
    """Return the tensor that a value stores. A Constant written as a number or a list has no tensor."""
    data = constant_data(value, defaults=defaults, any_domain=any_domain)
    return data if isinstance(data, Tensor) else None


def constant_elements(
    value: Value | None, *, defaults: InputDefaults, any_domain: bool = False
) -> Sequence[Element] | None:
    """Return the flat elements of a small stored tensor, or the numbers that a Constant lists."""
    data = constant_data(value, defaults=defaults, any_domain=any_domain) if value else None
    if isinstance(data, Tensor):
        return data.elements()
    if data is None or data.type not in _NUMBERS:
        return None
    return list(literal_tensor(data)[2])


def skip_copies(value: Value | None, limit: int, op_types: Container[str] = ("Identity",)) -> Value | None:
    """Follow a value back through at most `limit` standard nodes that pass their first input on."""
    for _ in range(limit):
        node = value.producer if value else None
        if node is None or node.domain or node.op_type not in op_types:
            break
        value = node.input(0)
    return value
