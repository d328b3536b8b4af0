"""The flag of `viewer edit` for each edit. It is the reverse of the parsing in `viewer.cli`."""

from __future__ import annotations

import json
import re
from typing import Any

import msgspec

from viewer.edit.changes.change import Edit

_PLAIN = {
    "delete_attribute": "--delete-attribute node name",
    "add_output": "--add-output value",
    "remove_output": "--remove-output value",
    "delete_metadata": "--delete-metadata key",
    "store_shapes": "--store-shapes",
    "remove_initializer_inputs": "--remove-initializer-inputs",
    "fold_batch_norm": "--fold-batch-norm",
    "simplify": "--simplify",
    "convert_opset": "--opset opset",
    "make_nhwc": "--nhwc input",
    "rewire": "--rewire node input value",
}
"""The flags that take every field of their edit, each as one word."""
_WORD = re.compile(r"[A-Za-z_]\w*")
_ATTRIBUTE = re.compile(r"[A-Za-z_]\w*(:((int|float|string)s?|tensor))?")


def flag_for(edit: Edit) -> list[str] | None:
    """Return the flag and its words, or None if the command would not read them as this edit."""
    fields: dict[str, Any] = json.loads(msgspec.json.encode(edit))
    if form := _PLAIN.get(fields["edit"]):
        flag, *names = form.split()
        return [flag, *(str(fields[name]) for name in names)]
    match fields:
        case {"edit": "rename", "old": old, "new": new} if old and "=" not in new:
            return ["--rename", f"{old}={new}"]
        case {"edit": "set_attribute", "node": node, "name": name, "value": value, "type": kind}:
            words = _attributes({f"{name}:{kind}" if kind else name: value})
            return ["--set-attribute", node, *words] if words and ":" not in name else None
        case {"edit": "remove_node", "node": node, "input": source}:
            return ["--remove-node", node] if source is None else ["--bypass", node, source]
        case {"edit": "set_metadata", "key": key, "value": value} if key and "=" not in key:
            return ["--set-metadata", f"{key}={value}"]
        case {"edit": "set_field", "field": field, "value": value}:
            return ["--set-field", f"{field}={value}"]
        case {"edit": "remove_waste", "rules": [] | [_] as rules}:
            return ["--remove-only", *rules] if rules else ["--remove-waste"]
        case {"edit": "set_dims"}:
            return _dims(fields)
        case {"edit": "set_input_values", "values": values} if len(values) == 1 and not fields["dims"]:
            ((name, value),) = values.items()
            return ["--input-value", f"{name}={value}"] if name == name.strip() else None
        case {"edit": "set_constant", "npy": None, "target": target, "input": slot}:
            given = fields["file"] or fields["values"]
            if given.lower().endswith(".npy") != bool(fields["file"]) or given.startswith("~"):
                return None
            return (
                ["--set-constant", target, given]
                if slot is None
                else ["--set-input", target, str(slot), given]
            )
        case {"edit": "insert_node", "value": value, "consumer": consumer, "name": name}:
            flag_words = ["--insert"] if consumer is None else ["--insert-before", consumer]
            return _with_operator([*flag_words, value], fields, [] if name is None else [f"@{name}"])
        case {"edit": "replace", "nodes": nodes}:
            is_plain = not any("," in each or each.startswith('["') for each in nodes)
            return _with_operator(
                ["--replace", ",".join(nodes) if is_plain else json.dumps(nodes)], fields, []
            )
        case {"edit": "replace_pattern", "pattern": pattern, "op_type": op_type}:
            if op_type or fields["domain"] or fields["attributes"] or fields["inputs"]:
                return _with_operator(["--replace-pattern", pattern], fields, [])
            return ["--replace-pattern", pattern]
        case {"edit": "convert_to_float16", "keep": keep}:
            return None if any(each.lower().endswith(".json") for each in keep) else ["--float16", *keep]
        case {"edit": "set_element_type", "value": value, "type": kind}:
            return ["--element-type", f"{value}={kind}"]
    return None


def _dims(fields: dict[str, Any]) -> list[str] | None:
    match [*fields["dims"].items()], [*fields["shapes"].items()], fields["dynamic"]:
        case [(name, size)], [], [] if name == name.strip():
            return ["--dim", f"{name}={size}"]
        case [], [(name, dims)], [] if dims and name == name.strip():
            if all(_WORD.fullmatch(dim) for dim in dims if isinstance(dim, str)):
                return ["--shape", f"{name}={','.join('?' if dim is None else str(dim) for dim in dims)}"]
        case [], [], [{"input": source, "axis": axis, "name": name}] if (
            _WORD.fullmatch(name) and source != ""
        ):
            return ["--dynamic", f"{f'{source}:' if source else ''}{axis}={name}"]
    return None


def _with_operator(before: list[str], fields: dict[str, Any], after: list[str]) -> list[str] | None:
    domain, op_type, operands = fields["domain"], fields["op_type"], fields["inputs"]
    if (attributes := _attributes(fields["attributes"])) is None or not op_type or ":" in domain + op_type:
        return None
    if any("=" in each or each.startswith("@") for each in operands):
        return None
    return [*before, f"{domain}:{op_type}" if domain else op_type, *operands, *attributes, *after]


def _attributes(attributes: dict[str, Any]) -> list[str] | None:
    if not all(map(_ATTRIBUTE.fullmatch, attributes)):
        return None
    return [
        f"{name}={each if isinstance(each, str) else json.dumps(each)}" for name, each in attributes.items()
    ]
