"""Operator schemas in the short form that the page's edit forms show."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence

from msgspec import Struct
from onnx import defs

from viewer.ir import Attribute, Tensor
from viewer.ir.dtypes import DTYPES, ELEMENT_TYPE_ATTRIBUTES
from viewer.ops.docs import OperatorDoc, find_doc, is_runtime_domain, runtime_schemas

_LONGEST_LINE = 160
_MOST_ITEMS = 64
_LONGEST_TEXT = 2000


class Operand(Struct):
    name: str
    option: str
    """single, optional or variadic."""
    doc: str


class AttributeField(Struct):
    name: str
    type: str
    required: bool = False
    default: str = ""
    doc: str = ""
    is_dtype: bool = False
    is_set: bool = False
    value: str = ""
    """Empty if the attribute is not set, or is too long to type."""


class Operator(Struct):
    op_type: str
    domain: str
    doc: str
    operands: list[Operand]
    attributes: list[AttributeField]


def operators(opsets: Mapping[str, int]) -> list[Operator]:
    """List the operators of the opsets, without deprecated ones and those that need a subgraph."""
    names = {(schema.domain, schema.name) for schema in defs.get_all_schemas()}
    if any(map(is_runtime_domain, opsets)):
        names |= {name for name in runtime_schemas() if is_runtime_domain(name[0])}
    return [
        Operator(
            name,
            domain,
            first_line(doc.text),
            [Operand(each.name, each.option, first_line(each.description)) for each in doc.inputs],
            attribute_fields(doc),
        )
        for domain, name in sorted(names)
        if domain in opsets and (doc := find_doc(domain, name, opsets[domain]))
        if not doc.deprecated and not any(each.type == "graph" for each in doc.attributes.values())
    ]


def attribute_fields(doc: OperatorDoc | None, given: Sequence[Attribute] = ()) -> list[AttributeField]:
    """List the attributes that can be typed, with those that are required or set first."""
    fields = {
        name: AttributeField(
            name,
            each.type,
            each.required,
            doc=first_line(each.description),
            is_dtype=each.type == "int" and name in ELEMENT_TYPE_ATTRIBUTES,
        )
        for name, each in (doc.attributes if doc else {}).items()
    }
    for name, field in fields.items():
        if doc and (default := doc.attributes[name].default):
            field.default = _text(default, field)
    for attribute in given:
        field = fields.setdefault(attribute.name, AttributeField(attribute.name, attribute.type))
        field.is_set, field.value = True, _text(attribute, field)
    typed = (field for field in fields.values() if not field.type.startswith("graph"))
    return sorted(typed, key=lambda field: (not field.required, not field.is_set))


def first_line(text: str) -> str:
    """Return the first sentence without its markup, shortened if it is long."""
    plain = re.sub(r"\[(.*?)\]\(.*?\)|`|\*\*|:? https?://\S+", r"\1", " ".join(text.split("\n\n")[0].split()))
    line = re.split(r"(?<=\.)(?<!e\.g\.)(?<!i\.e\.) (?=[A-Z])", plain)[0]
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE].rpartition(" ")[0] + "…"


def _text(attribute: Attribute, field: AttributeField) -> str:
    """Write a value as `SetAttribute` reads it. Return "" if a one-line field cannot hold it."""
    value = attribute.value
    if field.is_dtype and isinstance(value, int) and value in DTYPES:
        return DTYPES[value]
    if isinstance(value, Tensor):
        value = value.elements() if len(value.shape) == 1 else None
    if isinstance(value, str):
        return "" if len(value) > _LONGEST_TEXT else value if value.isprintable() else json.dumps(value)
    if isinstance(value, Sequence) and len(value) <= _MOST_ITEMS:
        return json.dumps(list(value)) if all(isinstance(each, int | float | str) for each in value) else ""
    return json.dumps(value) if isinstance(value, int | float) else ""
