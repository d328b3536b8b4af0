"""Map between keys and the parts of a model that store elements.

A tensor has the key of its value. A tensor in an attribute has the key `NODE>>attribute`, and a tensor in a
list of tensors has `NODE>>attribute>>position`.
"""

from __future__ import annotations

from typing import NamedTuple

from viewer.errors import ViewerError
from viewer.ir import Attribute, CallStack, Keys, Node, Tensor, Value
from viewer.ir.constants import LITERAL_TYPES, attribute_data, constant_data
from viewer.ir.instances import trace_reference
from viewer.ir.keys import escape

WITHIN = ">>"
_LISTS_OF_TENSORS = ("tensors", "sparse_tensors")
_SHORT_LIST = 12

Held = Tensor | Attribute
"""Stored data: a tensor, or an attribute that is a number, a string or a list of them."""


class Located(NamedTuple):
    name: str
    held: Held
    value: Value | None = None
    siblings: int = 0
    """The length of the list of tensors that contains this one, or 0."""


def held_by(value: Value, calls: CallStack = ()) -> Held | None:
    """Return the data that the file stores for a value, including the default of an input."""
    return constant_data(value, calls, defaults="always")


def value_key(keys: Keys, value: Value, calls: CallStack) -> str:
    """Return the key of the tensor that a value stores, or "" if it stores none."""
    return keys.of(value, calls) if held_by(value, calls) else ""


def attribute_key(keys: Keys, node: Node, attribute: Attribute, calls: CallStack) -> str:
    """Return the key of an attribute's data, or "" unless the attribute is a tensor or a long list."""
    if node.is_constant and node.function is None and node.outputs and node.outputs[0] is not None:
        return value_key(keys, node.outputs[0], calls)
    found, key = trace_reference(attribute, node, calls)[0], keys.of(node, calls) + WITHIN
    if found is None or not found.value:
        return ""
    if found.type in _LISTS_OF_TENSORS:
        return f"{key}{escape(attribute.name)}{WITHIN}0"
    is_long = found.type in LITERAL_TYPES and found.type.endswith("s") and len(found.value) > _SHORT_LIST
    return key + escape(attribute.name) if is_long or isinstance(found.value, Tensor) else ""


def locate(keys: Keys, key: str) -> Located:
    owner, *within = key.split(WITHIN)
    part, calls = keys.find(owner) or (None, ())
    if isinstance(part, Value) and not within and (held := held_by(part, calls)):
        return Located(part.name, held, part)
    for attribute in part.attributes if isinstance(part, Node) and within else ():
        if isinstance(part, Node) and escape(attribute.name) == within[0]:
            found = trace_reference(attribute, part, calls)[0]
            name = f"{part.name or part.op_type}.{attribute.name}"
            if held := attribute_data(found):
                return Located(name, held)
            tensors = found.value or () if found and found.type in _LISTS_OF_TENSORS else ()
            for position, tensor in enumerate(tensors):
                if within[1:] == [str(position)]:
                    return Located(f"{name}[{position}]", tensor, siblings=len(tensors))
    raise ViewerError(
        "no_such_part",
        f"This model stores no tensor called {key[:200]!r}. Select a weight or a Constant in the graph.",
    )
