"""A model as lines of text for `git diff`.

The text depends only on the bytes of the model file. git converts an old revision under a temporary name
and without its data files, so nothing here reads external data, infers a shape or prints a path.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from viewer.compare.diff.contents import read_content
from viewer.formats.document import Document
from viewer.heartbeat import send_heartbeat
from viewer.ir import Attribute, Graph, Node, Tensor, Value, ValueType
from viewer.ir.plain import plain_header
from viewer.ir.text import element_text, type_text

_MOST_ITEMS = 16
_LONGEST_TEXT = 200
_PLAIN_NAME = re.compile(r"[\w./:;-]+")


def dump_text(document: Document) -> str:
    model = document.model
    header = plain_header(model)
    fields = ("ir_version", "producer", "domain", "version", "doc")
    lines = [f"{field} {_short(element_text(header[field]))}" for field in fields if header[field]]
    lines += [f"opset {_name(domain or 'ai.onnx')} {n}" for domain, n in sorted(model.opsets.items())]
    lines += [f"metadata {_name(k)} {_short(element_text(v))}" for k, v in sorted(model.metadata.items())]
    writer = _Writer(document)
    for graph in model.graphs:
        if graph.parent is None:
            lines += writer.graph(graph)
    return "\n".join(lines)


class _Writer:
    def __init__(self, document: Document) -> None:
        self._document = document

    def graph(self, graph: Graph) -> Iterator[str]:
        name = _name(".".join(filter(None, (graph.domain, graph.name, graph.overload))))
        yield f"{graph.kind if graph.kind in ('function', 'training') else 'graph'} {name}"
        yield from _indented(self._contents(graph))

    def _contents(self, graph: Graph) -> Iterator[str]:
        if graph.kind == "function":
            yield from (f"opset {_name(d or 'ai.onnx')} {n}" for d, n in sorted(graph.opsets.items()))
        for name, default in graph.parameters.items():
            yield from self._attribute(default) if default else [f"attribute {_name(name)}"]
        yield from (f"input {self._declared(value)}" for value in graph.inputs)
        yield from (f"output {self._declared(value)}" for value in graph.outputs)
        for value in sorted(graph.values, key=lambda value: value.name):
            if value.initializer is not None:
                yield f"weight {_name(value.name)}: {self._tensor(value.initializer)}{self._scales(value)}"
        for node in graph.nodes:
            yield from self._node(node)

    def _node(self, node: Node) -> Iterator[str]:
        operator = _name(".".join(filter(None, (node.domain, node.op_type, node.overload))))
        inputs = ", ".join(_name(value.name) if value else "" for value in node.inputs)
        outputs = ", ".join(self._declared(value) if value else "" for value in node.outputs)
        yield f"{operator}({inputs}) -> {outputs}" + (f"  # {_name(node.name)}" if node.name else "")
        for attribute in sorted(node.attributes, key=lambda each: each.name):
            yield from _indented(self._attribute(attribute))

    def _attribute(self, attribute: Attribute) -> Iterator[str]:
        name, held = _name(attribute.name), attribute.value
        if attribute.reference or held is None:
            yield f"{name} = @{_name(attribute.reference)}"
        elif attribute.type in ("graph", "graphs"):
            yield f"{name} ="
            for graph in [held] if isinstance(held, Graph) else held:
                yield from _indented(self.graph(graph))
        elif isinstance(held, bool | int | float | str | Tensor | ValueType):
            yield f"{name} = {_short(self._item(held))}"
        else:
            text = f"[{', '.join(map(self._item, held))}]"
            yield f"{name} = {text if len(held) <= _MOST_ITEMS else f'{len(held):,} items {_hash(text)}'}"

    def _item(self, item: Any) -> str:
        if isinstance(item, Tensor):
            return self._tensor(item)
        return type_text(item) if isinstance(item, ValueType) else element_text(item)

    def _tensor(self, tensor: Tensor) -> str:
        kind, storage = type_text(ValueType("tensor", tensor.dtype, tensor.shape)), tensor.storage
        if storage.kind == "external":
            return f"{kind} in {_name(storage.location)}"
        send_heartbeat()
        content = read_content(self._document, tensor, "all")
        if content.digest is None:
            return f"{kind} unreadable"
        few = tensor.elements()
        if few is None or tensor.count > _MOST_ITEMS:
            return f"{kind} {_hash(content.digest if few is None else repr(few))}"
        return f"{kind} {_short('[' + ', '.join(map(element_text, few)) + ']')}"

    def _declared(self, value: Value) -> str:
        return (
            _name(value.name)
            + (f": {type_text(value.declared)}" if value.declared else "")
            + self._scales(value)
        )

    def _scales(self, value: Value) -> str:
        """Write the quantisation parameters of a format that keeps them with the value."""
        dialect = self._document.model.dialect
        if not dialect or (found := dialect.quantisation(value)) is None:
            return ""
        text = f"scale {list(found.scales)} zero point {list(found.zero_points)} axis {found.axis}"
        return f" {_short(text.removesuffix(' axis None'))}"


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)


def _name(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else json.dumps(name, ensure_ascii=False)


def _hash(text: str) -> str:
    return "hash " + hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT // 4]}… {_hash(text)}"
