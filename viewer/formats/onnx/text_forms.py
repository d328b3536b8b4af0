"""Parse protobuf text, protobuf JSON and ONNX's text syntax."""

from __future__ import annotations

import json
import re
from typing import Any

from onnx import ModelProto

from viewer.errors import ViewerError
from viewer.formats.onnx import wire
from viewer.formats.onnx.lone import MESSAGES, as_model
from viewer.ir.text import bytes_text
from viewer.settings import MEGABYTE, Settings
from viewer.sources.files import DataFile
from viewer.sources.sniff import explain, message_kind, text_kind
from viewer.sources.text import decode_text

_FORMS = {"json": "ONNX JSON", "prototext": "ONNX protobuf text", "syntax": "ONNX text syntax"}
_LONGEST_REASON = 200


class _BadTextError(Exception):
    """A syntax error. Its arguments are the line number (or None) and the reason."""


def parse_text(file: DataFile) -> ModelProto:
    name = file.path.name
    if file.size > (limit := Settings.from_environment().text_mb * MEGABYTE):
        raise ViewerError(
            "unreadable",
            f"{name} is {bytes_text(file.size)} of text, and the limit is {limit // MEGABYTE:,} MB. Raise "
            "VIEWER_TEXT_MB, or save it as binary with onnx.save(onnx.load(PATH), 'model.onnx').",
        )
    text = _as_text(file.read(0, file.size))
    form, kind = text_kind(text), message_kind(text)
    if form not in _FORMS or kind is None:
        raise ViewerError("unreadable", explain(name, "json" if form == "json" else "text"))
    try:
        message = {"json": _json, "prototext": _prototext, "syntax": _syntax}[form](text, kind)
    except RecursionError:
        raise wire.TooDeepError from None
    except _BadTextError as error:
        line, reason = error.args
        reason = " ".join(reason.split()).rstrip(".")[:_LONGEST_REASON]
        place = f"{name}, line {line}," if line else name
        raise ViewerError(
            "unreadable", f"{place} is not valid {_FORMS[form]}: {reason}. Correct it, or export it again."
        ) from None
    return as_model(message, name)


def _as_text(data: bytes) -> str:
    text = re.sub(r"\r\r\n|\r\n?", "\n", decode_text(data)).rstrip("\x1a\0")
    # The text may be copied from Markdown. The fence's line is kept, so that line numbers in errors are
    # right.
    fenced = re.fullmatch(r"(\s*)```[^\n]*+(.*)```\s*", text, re.DOTALL)
    return fenced[1] + fenced[2] if fenced else text


def _json(text: str, kind: str) -> Any:
    from google.protobuf import json_format

    try:
        # No string spans lines, so a line that starts as a comment is one.
        fields = json.loads(re.sub(r"(?m)^[ \t]*(//|#).*", "", text), parse_constant=str)
        deepest = wire.deepest_message() + 14
        return json_format.ParseDict(fields, MESSAGES[kind](), max_recursion_depth=deepest)
    except json.JSONDecodeError as error:
        raise _BadTextError(error.lineno, error.msg.removesuffix(" at")) from None
    except SystemError:
        # protobuf raises this when it looks up such a field name.
        raise _BadTextError(None, "a name holds half of a surrogate pair") from None
    except (json_format.ParseError, ValueError, TypeError, OverflowError) as error:
        reason = re.sub(r"Failed to parse \w+ field: ", "", str(error).partition("\n")[0])
        unknown = re.search(r'no field named ("\w+")', reason)
        place = re.search(unknown[1] + r"\s*:", text) if unknown else None
        raise _BadTextError(place and text.count("\n", 0, place.start()) + 1, reason) from None


def _prototext(text: str, kind: str) -> Any:
    from google.protobuf import text_format

    try:
        # Merge accepts a field that is given twice, as protobuf's C++ tools do.
        return text_format.Merge(text, MESSAGES[kind]())
    except text_format.ParseError as error:
        reason = re.sub(r"^\d+:\d+ : ('.*': )?", "", str(error), flags=re.DOTALL)
        raise _BadTextError(error.GetLine(), reason) from None
    except ValueError as error:
        raise _BadTextError(None, str(error)) from None


def _syntax(text: str, kind: str) -> Any:
    from onnx import parser

    try:
        if kind == "tensor":
            # The parser cannot read a tensor on its own, so it is wrapped in a Constant node.
            return parser.parse_node(f"y = Constant <value = {text}\n> ()").attribute[0].t
        # A model is a graph with an optional header before it and functions after it.
        return parser.parse_model(text)
    except (parser.ParseError, ValueError, IndexError, RuntimeError) as error:
        said = error.args[0] if error.args else ""
        said = said.decode(errors="replace") if isinstance(said, bytes) else str(said)
        line = re.search(r"line: (\d+)", said)
        raise _BadTextError(line and line[1], said.strip().rpartition("\n")[2]) from None
