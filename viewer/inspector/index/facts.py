"""Collects the properties of a node or a value that a search can match."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from viewer.inspector.index.columns import Facts
from viewer.ir import Attribute, CallStack, Element, Node, Tensor, Value, ValueType
from viewer.ir.instances import resolve_attribute
from viewer.ir.tensor import FEW_ELEMENTS
from viewer.ir.text import dim_text, element_text, type_text

_LONGEST_TEXT = 200


def node_facts(node: Node, calls: CallStack) -> Facts:
    operator = f"{node.domain}.{node.op_type}" if node.domain else node.op_type
    if not node.attributes or node.is_constant:
        return Facts(operator)
    seen = (resolve_attribute(attribute, node, calls) for attribute in node.attributes)
    return Facts(operator, attributes=tuple((a.name, _attribute_texts(a) or ()) for a in seen if a))


def value_facts(value: Value, known: ValueType | None, calls: CallStack) -> Facts:
    facts = _type_facts(known)
    elements = None
    if value.producer is None:
        if value.initializer is not None:
            elements = _texts(value.initializer.elements())
    elif value.producer.is_constant and value.producer.attributes:
        attribute = resolve_attribute(value.producer.attributes[0], value.producer, calls)
        elements = _attribute_texts(attribute) if attribute else None
    if elements is None:
        return facts
    return Facts(facts.note, dtype=facts.dtype, dims=facts.dims, elements=elements)


@lru_cache(maxsize=4096)
def _type_facts(known: ValueType | None) -> Facts:
    if known is None:
        return Facts()
    inner = known
    while inner.element is not None:
        inner = inner.element
    dims = None if inner.shape is None else tuple(map(dim_text, inner.shape))
    return Facts(type_text(known), dtype=inner.dtype or "", dims=dims)


def _attribute_texts(attribute: Attribute) -> tuple[str, ...] | None:
    value = attribute.value
    if isinstance(value, Tensor):
        return _texts(value.elements())
    if attribute.type in ("int", "float", "string") and value is not None:
        return _texts([value])
    return _texts(value) if attribute.type in ("ints", "floats", "strings") else None


def _texts(elements: Sequence[Element] | None) -> tuple[str, ...] | None:
    """Write each element as text.

    Return None if there are too many, since a partial list would look complete.
    """
    if elements is None or len(elements) > FEW_ELEMENTS:
        return None
    return tuple(_cut(each) if isinstance(each, str) else element_text(each) for each in elements)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"
