"""Builds the section for a node's attributes: first those that it sets, then the defaults of the others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from viewer.inspector.details.context import Context
from viewer.inspector.details.items import FactItem
from viewer.inspector.details.literals import list_row, literal_text, text_row
from viewer.inspector.details.panel import Row, Section
from viewer.ir import Attribute, Graph, Node, Tensor
from viewer.ir.class_labels import holds_class_labels
from viewer.ir.dtypes import DTYPES, ELEMENT_TYPE_ATTRIBUTES
from viewer.ir.instances import trace_reference
from viewer.ir.tensor import LEFT_OUT
from viewer.ir.text import bytes_text, element_text
from viewer.ops.docs import OperatorDoc
from viewer.tensors.keys import attribute_key


def attributes_section(context: Context, node: Node, doc: OperatorDoc | None) -> Section:
    """Build the Attributes section. Graph attributes are left out, because they have their own section."""
    given = {attribute.name for attribute in node.attributes}
    rows: list[tuple[str, Callable[[], Row]]] = [
        (found.name, partial(_given_row, context, node, found, doc))
        for found in node.attributes
        if not _is_graph(found)
    ]
    for name, default in _defaults(node, doc).items():
        if name not in given and default is not None:
            fact = FactItem(name, tag="default", style="muted", hint=_hint(default, doc))
            rows.append((name, partial(attribute_row, context, fact, default, doc)))
    for name, described in doc.attributes.items() if doc else ():
        if described.required and name not in given:
            unset = partial(
                FactItem, name, "required, but not set", style="danger", hint=described.description
            )
            rows.append((name, unset))
    # What a classifier returns matters more than its long lists of coefficients.
    if node.domain == "ai.onnx.ml":
        rows.sort(key=lambda row: (not holds_class_labels(node, row[0]), row[0] != "post_transform"))
    return Section("attributes", "Attributes", len(rows), lambda position: rows[position][1](), first_rows=24)


def attribute_row(
    context: Context, fact: FactItem, attribute: Attribute, doc: OperatorDoc | None = None
) -> Row:
    """Complete a row with the attribute's value."""
    value = attribute.value
    if attribute.doc == LEFT_OUT:
        return FactItem(attribute.name, "left out of this copy", style="plain", hint=fact.hint)
    if isinstance(value, Graph):
        fact.link = context.link(value)
        return fact
    if isinstance(value, str):
        is_short = len(value) <= 200 and "\n" not in value
        return text_row(fact, element_text(value) if is_short else value)
    if _is_graph(attribute):
        return list_row(fact, [graph.name for graph in value])
    if isinstance(value, Sequence):
        return list_row(fact, value)
    if isinstance(value, Tensor):
        size = "" if value.nbytes is None or value.count <= 1 else bytes_text(value.nbytes)
        fact.note = _joined(fact.note, size, value.storage.location, value.storage.problem)
    elif doc is not None and attribute.name in ELEMENT_TYPE_ATTRIBUTES:
        fact.note = _joined(_element_type_name(value), fact.note)
    return text_row(fact, literal_text(value))


def _given_row(context: Context, node: Node, attribute: Attribute, doc: OperatorDoc | None) -> Row:
    fact = FactItem(attribute.name, hint=_hint(attribute, doc), note=attribute.doc[:400])
    fact.tensor = attribute_key(context.keys, node, attribute, context.calls)
    default = _defaults(node, doc).get(attribute.name)
    if not attribute.reference:
        if default is not None and _is_same(default.value, attribute.value):
            fact.tag = "= default"
        return attribute_row(context, fact, attribute, doc)
    reference = "@" + attribute.reference
    found, holder = trace_reference(attribute, node, context.calls)
    if found is not None and found.reference:
        fact.text, fact.note = reference, "set by each call"
        return fact
    if found is None:
        fact.note, fact.style = f"{reference}, which the call does not set", "muted"
        if default is None:
            fact.text = "not set"
            return fact
        found, fact.tag = default, "default"
    elif holder is None:
        fact.note, fact.tag = f"{reference}, from the function", "default"
    else:
        fact.note = f"{reference}, from the call"
    return attribute_row(context.through(holder[:-1] if holder else ()), fact, found, doc)


def _defaults(node: Node, doc: OperatorDoc | None) -> dict[str, Attribute | None]:
    if node.function is not None:
        return dict(node.function.parameters)
    return {name: described.default for name, described in doc.attributes.items()} if doc else {}


def _is_graph(attribute: Attribute) -> bool:
    value = attribute.value
    return isinstance(value, Graph) or (attribute.type == "graphs" and bool(value))


def _is_same(default: object, value: object) -> bool:
    if isinstance(default, Sequence) and isinstance(value, Sequence):
        return len(default) == len(value) and list(default) == list(value)
    return default == value


def _hint(attribute: Attribute, doc: OperatorDoc | None) -> str:
    described = doc.attributes.get(attribute.name) if doc else None
    return f"{attribute.type}: {described.description}" if described else attribute.type


def _element_type_name(number: object) -> str:
    if not isinstance(number, int) or not number:
        return ""
    return DTYPES.get(number, "unknown type")


def _joined(*notes: str) -> str:
    return ", ".join(filter(None, notes))
