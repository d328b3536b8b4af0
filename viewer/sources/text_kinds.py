"""Detect whether a file is text, and which of ONNX's text forms it is, without importing onnx."""

from __future__ import annotations

import re

from viewer.sources.text import decode_text, wide_encoding

_CONTROL = re.compile(r"[\x00-\x08\x0b\x0e-\x1f]")
_PREAMBLE = re.compile(r"(?:[\s\ufeff]++|(?:#|//|```)[^\r\n]*+)*+")
_STRING = r'"(?:[^"\\]++|\\.)*+"'
# The closing quote is optional. Otherwise each escaped quote would start a new search for one.
_FIELD = re.compile(rf'"(\w+)"\s*:|{_STRING}?|(?:#|//)[^\r\n]*|\b(\w++)\s*[:{{<]')
# ONNX's text syntax starts with a header, a graph's name and inputs, or a tensor's type and values.
_SYNTAX = re.compile(
    rf'<\s*(?:>|\w+\s*:)|(?:[\w.]+|{_STRING})\s*\([^()]*(?:\)\s*(?:=>|<)|$)|(?P<tensor>\w+\s*\[[\d\s,]*\][\s\w"=]*\{{)'
)
_TENSORFLOW = re.compile(r'node\s*\{\s*name:\s*"[^"]*"\s*op:|saved_model_schema_version')
# The top-level fields that only one message has, by their JSON names in lower case.
_OWN_FIELDS = {
    "model": "irversion opsetimport producername producerversion modelversion graph functions",
    "graph": "node initializer sparseinitializer input output valueinfo",
    "tensor": "dims datatype rawdata floatdata int32data int64data doubledata uint64data stringdata",
    "sequence": "elemtype tensorvalues sparsetensorvalues sequencevalues",
}
_MESSAGE_OF = {field: message for message, fields in _OWN_FIELDS.items() for field in fields.split()}
_SHARED_FIELDS = frozenset({"name", "docstring", "domain", "metadataprops", "key", "value"})


def head_text(head: bytes) -> str | None:
    """Decode the first bytes of a file, or return None if the file is binary."""
    # Only the ASCII characters show the kind of a file, so UTF-8 is good enough for Windows-1252 too.
    text = decode_text(head) if wide_encoding(head) else head.decode("utf-8-sig", "replace")
    # The last character may be cut in half.
    text = text.rstrip("\x1a").removesuffix("\ufffd")
    return None if _CONTROL.search(text) or text.count("\ufffd") * 8 > len(text) else text


def text_kind(text: str) -> str:
    """Classify text as lfs, html, tensorflow, json, syntax (ONNX's text syntax), prototext or plain text."""
    start = _start(text)
    if start.startswith("version https://git-lfs"):
        return "lfs"
    if re.match(r"<(!doctype html|html|head|body|!--|\?xml)", start, re.IGNORECASE):
        return "html"
    if start.startswith("{"):
        return "json"
    if _TENSORFLOW.match(start):
        return "tensorflow"
    if _SYNTAX.match(start):
        return "syntax"
    return "prototext" if _FIELD.match(start) and message_kind(start) else "text"


def message_kind(text: str) -> str | None:
    """Return the message that the text holds: model, graph, tensor or sequence.

    The first field that only one of those messages has decides.
    """
    if syntax := _SYNTAX.match(_start(text)):
        return "tensor" if syntax["tensor"] else "model" if syntax[0][0] == "<" else "graph"
    for found in _FIELD.finditer(text):
        field = (found[1] or found[2] or "").replace("_", "").lower()
        if field and field not in _SHARED_FIELDS:
            return _MESSAGE_OF.get(field)
    return None


def _start(text: str) -> str:
    preamble = _PREAMBLE.match(text)
    return text[preamble.end() if preamble else 0 :][:65536]
