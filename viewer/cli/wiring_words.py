"""Parses the arguments of the `viewer edit` flags that insert a node, set an input, or join two models."""

import re

from viewer.api import edits
from viewer.api.edits import Edit
from viewer.errors import ViewerError

_ATTRIBUTE = re.compile(r"([A-Za-z_]\w*(?::(?:(?:int|float|string)s?|tensor))?)=(.*)", re.DOTALL)


def insert(value: str, *words: str, consumer: str | None = None) -> Edit:
    """Parse the operator and then, in any order, its attributes, its operands and `@NAME`."""
    if not words:
        raise ViewerError(
            "usage", "Write a value and then an operator, as in --insert logits Softmax axis=1."
        )
    domain, _, op_type = words[0].rpartition(":")
    attributes, inputs, name = {}, [], None
    for word in words[1:]:
        if found := _ATTRIBUTE.fullmatch(word):
            attributes[found[1]] = found[2]
        elif word.startswith("@"):
            name = word[1:]
        else:
            inputs.append(word)
    edit = edits.insert_node(
        value, op_type, domain=domain.rstrip(":"), consumer=consumer, inputs=inputs, name=name
    )
    return edit | {"attributes": attributes}


def insert_before(node: str, value: str = "", *words: str) -> Edit:
    return insert(value, *words, consumer=node)


def set_input(node: str, slot: str, values: str) -> Edit:
    return edits.set_constant(node, values, input=slot)


def join(model: str, *words: str) -> Edit:
    connections: dict[str, str] = {}
    for word in words:
        output, _, name = word.rpartition("=")
        if not output or not name or name in connections:
            raise ViewerError("usage", f"Write OUTPUT=INPUT, once for each input, not {word[:200]!r}.")
        connections[name] = output
    return edits.join(model, connections)
