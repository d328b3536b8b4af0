"""The call of `viewer.edits` for each edit."""

from __future__ import annotations

import json
from typing import Any

import msgspec

from viewer.edit.changes.change import Edit

_POSITIONAL = {
    "rename": "old new",
    "set_attribute": "node name value",
    "delete_attribute": "node name",
    "add_output": "value",
    "remove_output": "value",
    "remove_node": "node",
    "set_metadata": "key value",
    "delete_metadata": "key",
    "set_field": "field value",
    "store_shapes": "",
    "remove_initializer_inputs": "",
    "fold_batch_norm": "",
    "simplify": "",
    "convert_opset": "opset",
    "set_dims": "",
    "insert_node": "value op_type",
    "rewire": "node input value",
    "set_constant": "target values",
    "replace": "nodes op_type",
    "replace_pattern": "pattern",
    "convert_to_float16": "",
    "set_element_type": "value type",
    "make_nhwc": "input",
}
"""The functions that are named after their edit. They take the fields that are not listed by keyword."""
_NOT_STRINGS = ("inf", "infinity", "nan", "true", "false", "null")


def call_for(edit: Edit) -> str | None:
    """Return the call as code, or None if it would not describe exactly this edit."""
    fields: dict[str, Any] = json.loads(msgspec.json.encode(edit))
    try:
        match name := fields.pop("edit"), fields:
            case "remove_waste", {"rules": rules}:
                return _call(name, rules, {})
            case "set_dims", {"dynamic": [axis]} if not fields["dims"] and not fields["shapes"]:
                return _call("make_dynamic", [axis["axis"], axis["name"], *filter(None, [axis["input"]])], {})
            case "set_dims", {"dynamic": [_, *_]}:
                return None
            case "set_input_values", {"values": values} if not fields["dims"]:
                return _call(name, [values], {})
            case "set_attribute", _:
                fields["value"] = _attribute(fields["value"])
            case "set_constant", _:
                file = fields.pop("file")
                fields["values"] = given = file or fields["values"]
                if fields["npy"] or given.lower().endswith(".npy") != bool(file) or given.startswith("~"):
                    return None
            case _, {"attributes": attributes}:
                fields["attributes"] = {each: _attribute(value) for each, value in attributes.items()}
    except ValueError:
        return None
    if name not in _POSITIONAL:
        return None
    positional = [fields.pop(each) for each in _POSITIONAL[name].split()]
    defaults = {each.name: each.default for each in msgspec.structs.fields(edit)}
    return _call(name, positional, {k: v for k, v in fields.items() if v not in (defaults.get(k), [], {})})


def _call(function: str, positional: list[Any], keywords: dict[str, Any]) -> str:
    arguments = [*map(repr, positional), *(f"{name}={value!r}" for name, value in keywords.items())]
    return f"viewer.edits.{function}({', '.join(arguments)})"


def _attribute(value: Any) -> Any:
    """Turn typed text into a Python value, or raise ValueError if its meaning depends on the schema."""
    if not isinstance(value, str) or (value.isidentifier() and value.lower() not in _NOT_STRINGS):
        return value
    if json.dumps(parsed := json.loads(value), allow_nan=False) != value:
        raise ValueError(value)
    return parsed
