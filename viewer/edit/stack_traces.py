"""Removes stack traces and local paths from a model. Names and module scopes stay, unless they are paths."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import count, filterfalse
from typing import Any

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, StringStringEntryProto, TensorProto

from viewer.edit.local_paths import PATH_LEFT_OUT, LocalPaths, is_path
from viewer.formats.copies import is_text
from viewer.formats.onnx import wire
from viewer.formats.onnx.fields import text
from viewer.formats.onnx.tensors import Tensors
from viewer.formats.onnx.walk import messages
from viewer.sources.files import relative_location

TRACE_KEY = re.compile(r"stack_?trace|trace_?back|call_?stack", re.IGNORECASE)
_SCOPE_KEY = re.compile(r"namespace|name_scopes|class_hierarchy")
FRAME = re.compile(r'File \\?"[^"\n]+", line \d+|\.py(\(\d+\):|:\d+)')
_BINDINGS = ("initialization_binding", "update_binding", "quant_parameter_tensor_names")
PROSE = ("doc_string", "producer_name", "producer_version", "denotation")
"""The fields of free text. Any other string field is a name, which other fields may refer to."""


def without_folder(location: str) -> str:
    """Hide the folder of a data file that is outside the model's folder. The result still points outside."""
    return "../" + re.split(r"[\\/]", location)[-1]


def is_outside(location: str) -> bool:
    return relative_location(location) is None or location.startswith(("~/", "~\\", "file:"))


def names_in(model: ModelProto) -> Iterator[str]:
    """Yield the names of the model's nodes and values."""
    for message in messages(model):
        if isinstance(message, NodeProto):
            yield from map(text, (message.name, *message.input, *message.output))


def rename_paths(model: ModelProto) -> dict[str, str]:
    """Replace each name that holds a path, wherever it is used. Return a map from old names to new names."""
    paths, renamed = LocalPaths(), dict[str, str]()
    places = [place for message in messages(model, types=True) for place in _name_fields(message)]
    names = dict.fromkeys(name for _, _, value in places for name in _each(value))
    free = filterfalse(names.__contains__, (f"{PATH_LEFT_OUT[:-1]} {number})" for number in count(1)))
    domains = {text(value) for _, field, value in places if field == "domain"}
    for name in names:
        if is_path(name) or (name in domains and paths.remove(name) != name):
            renamed[name] = next(free)
    for message, field, _ in places if renamed else ():
        _rewrite(message, field, lambda name: renamed.get(name, name))
    return renamed


def clean_graph_names(model: ModelProto) -> bool:
    """Remove paths from graph names, where exporters often put them. Return whether any name changed."""
    paths = LocalPaths(names_in(model))
    graphs = [each for each in messages(model) if isinstance(each, GraphProto)]
    return sum(_rewrite(graph, "name", paths.remove) for graph in graphs) > 0


def remove_traces(model: ModelProto, tensors: Tensors) -> bool:
    """Remove stack traces and local paths, and return whether there were any."""
    found = bool(rename_paths(model))
    paths, cleaned = LocalPaths(names_in(model)), dict[str, str]()

    def clean(words: str) -> str:
        if words not in cleaned:
            cleaned[words] = "" if FRAME.search(words) else paths.remove(words)
        return cleaned[words]

    for message in messages(model, types=True):
        for field, _ in message.ListFields():
            if field.name in PROSE:
                found |= _rewrite(message, field.name, clean)
            elif field.name == "metadata_props":
                found |= _clean_metadata(message, clean)
        if isinstance(message, GraphProto):
            found |= _rewrite(message, "name", lambda name: clean(name) or (name and PATH_LEFT_OUT))
        elif isinstance(message, AttributeProto):
            found |= _rewrite(message, "s", clean) | _rewrite(message, "strings", clean)
        elif isinstance(message, TensorProto):
            found |= _clean_strings(message, tensors, clean) | _clean_locations(message, clean)
    return found


def _name_fields(message: Any) -> Iterator[tuple[Any, str, Any]]:
    if isinstance(message, StringStringEntryProto):
        return
    for field, value in message.ListFields():
        if field.type == field.TYPE_STRING:
            if field.name not in PROSE and not isinstance(message, GraphProto):
                yield message, field.name, value
        elif field.name in _BINDINGS:
            yield from ((entry, part, getattr(entry, part)) for entry in value for part in ("key", "value"))
        elif field.name == "metadata_props":
            scopes = (entry for entry in value if _is_scope(message, entry))
            yield from ((entry, "value", entry.value) for entry in scopes)


def _is_scope(owner: Any, entry: StringStringEntryProto) -> bool:
    return isinstance(owner, NodeProto) and bool(_SCOPE_KEY.search(text(entry.key)))


def _each(value: Any) -> list[str]:
    return [text(value)] if isinstance(value, str | bytes) else [text(each) for each in value]


def _rewrite(message: Any, field: str, change: Callable[[str], str]) -> bool:
    """Apply `change` to a text field, or to each item of a list. Return whether anything changed."""
    value, described = getattr(message, field), message.DESCRIPTOR.fields_by_name[field]
    is_bytes, is_single = described.type == described.TYPE_BYTES, isinstance(value, str | bytes)
    changed = False
    for index, item in enumerate([value] if is_single else value):
        if not item or (is_bytes and not is_text(item)) or (after := change(text(item))) == text(item):
            continue
        changed, new = True, after.encode() if is_bytes else after
        if is_single:
            setattr(message, field, new)
        else:
            value[index] = new
    return changed


def _clean_metadata(owner: Any, clean: Callable[[str], str]) -> bool:
    entries, found = owner.metadata_props, False
    for index in reversed(range(len(entries))):
        entry = entries[index]
        if TRACE_KEY.search(text(entry.key)):
            del entries[index]
            found = True
            continue
        if not _is_scope(owner, entry):
            found |= _rewrite(entry, "value", clean)
        if _rewrite(entry, "key", clean):
            # Equal keys would make the model invalid.
            entry.key, found = f"{entry.key} {index + 1}", True
    return found


def _clean_strings(tensor: TensorProto, tensors: Tensors, clean: Callable[[str], str]) -> bool:
    if tensor.data_type != TensorProto.STRING:
        return False
    found = _rewrite(tensor, "string_data", clean) | _rewrite(tensor, "raw_data", clean)
    whole = tensors.whole(tensor) if tensors.payload(tensor) else None
    if whole is None or not _rewrite(whole, "string_data", clean) | _rewrite(whole, "raw_data", clean):
        return found
    wire.unmark(tensor)
    whole.ClearField("dims")
    tensor.MergeFrom(whole)
    return True


def _clean_locations(tensor: TensorProto, clean: Callable[[str], str]) -> bool:
    found = False
    for entry in tensor.external_data:
        if entry.key == "basepath":
            entry.value, found = "", True
        elif entry.key != "location":
            found |= _rewrite(entry, "key", clean) | _rewrite(entry, "value", clean)
        elif is_outside(location := text(entry.value)):
            entry.value, found = without_folder(location), True
    return found
