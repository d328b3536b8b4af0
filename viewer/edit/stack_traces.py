"""Takes stack traces and local paths out of a model. Names and module scopes stay."""

import re

from onnx import AttributeProto, GraphProto, ModelProto, TensorProto

from viewer.edit.walk import messages
from viewer.reader.fields import text
from viewer.reader.files import relative_location

_TRACE_KEY = re.compile(r"stack_?trace|trace_?back|call_?stack", re.IGNORECASE)
_SCOPE_KEY = re.compile(r"namespace|name_scopes|class_hierarchy")
_FRAME = re.compile(r'File "[^"\n]+", line \d+|\.py(\(\d+\):|:\d+)')
_REST = r"""[^\s"'<>|,;()\[\]{}]"""
_ROOTS = "home|Users|root|tmp|mnt|media|opt|usr|var|srv|private|Volumes|scratch|work|workspace|content|data"
_START = rf"(?:file://|[A-Za-z]:[\\/]|\\\\\w|~/|/(?:{_ROOTS})/)"
# A folder's name may hold spaces. Under an unknown root only an extension tells a path from a node's name.
_PATH = re.compile(
    rf"(?<![\w/.\\])(?:{_START}{_REST}*(?: (?=[\w-]+[\\/]){_REST}+)*"
    rf"|(?<!:)/[\w.@+-]+/{_REST}*\.[A-Za-z][A-Za-z0-9]{{0,10}}(?![\w/]))"
)


def without_paths(words: str) -> str:
    return _PATH.sub("(path left out)", words)


def without_folder(location: str) -> str:
    """A data file's location outside the model's folder, which stays outside."""
    return "../" + re.split(r"[\\/]", location)[-1]


def remove_traces(model: ModelProto) -> bool:
    """Returns whether there were any."""
    found = False

    def clean(message: object, field: str) -> None:
        nonlocal found
        before = text(getattr(message, field))
        if "/" in before or "\\" in before or ".py" in before:
            after = "" if _FRAME.search(before) else without_paths(before)
            if after != before:
                setattr(message, field, after.encode() if field == "s" else after)
                found = True

    for message in messages(model):
        if getattr(message, "doc_string", ""):
            clean(message, "doc_string")
        entries = getattr(message, "metadata_props", [])
        for index in reversed(range(len(entries))):
            if _TRACE_KEY.search(key := text(entries[index].key)):
                del entries[index]
                found = True
            elif not _SCOPE_KEY.search(key):
                clean(entries[index], "value")
        if isinstance(message, GraphProto):
            clean(message, "name")
        elif isinstance(message, AttributeProto) and _is_text(message.s):
            clean(message, "s")
        elif isinstance(message, TensorProto):
            for entry in message.external_data:
                location = text(entry.value)
                if entry.key == "basepath":
                    entry.value, found = "", True
                elif entry.key == "location" and relative_location(location) is None:
                    entry.value, found = without_folder(location), True
    return found


def _is_text(content: bytes) -> bool:
    return 0 < len(content) < 65_536 and b"\0" not in content and text(content).encode() == content
