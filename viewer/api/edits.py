"""`viewer.edits`: each function describes one edit, for `viewer.save` to apply."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from operator import index
from typing import Any, SupportsIndex, TypeAlias

from viewer.api.given import InputValues, as_plain, plain_sizes

Edit: TypeAlias = dict[str, Any]


def rename(old: str, new: str) -> Edit:
    """Rename a node, value, input, output or symbol."""
    return {"edit": "rename", "old": old, "new": new}


def set_attribute(node: str, name: str, value: object, *, type: str | None = None) -> Edit:
    """Change or add an attribute: a number, a str, a sequence of them, or a NumPy array."""
    held = json.dumps(value, default=as_plain)  # As text, since strict JSON has no infinity.
    return {"edit": "set_attribute", "node": node, "name": name, "value": held, "type": type}


def delete_attribute(node: str, name: str) -> Edit:
    """Delete an attribute, so that its default holds."""
    return {"edit": "delete_attribute", "node": node, "name": name}


def set_dims(
    dims: Mapping[str, SupportsIndex] | None = None,
    *,
    shapes: Mapping[str, Iterable[SupportsIndex | str | None]] | None = None,
) -> Edit:
    """Fix symbols, as in `{"batch": 1}`, or give inputs whole shapes of numbers, names and None."""
    return {
        "edit": "set_dims",
        "dims": {name: index(size) for name, size in (dims or {}).items()},
        "shapes": {name: list(shape) for name, shape in (shapes or {}).items()},
    }


def set_input_values(values: InputValues) -> Edit:
    """Make small inputs constants, as in `{"use_cache_branch": True}`, and remove the dead branches."""
    return {"edit": "set_input_values", "values": dict(plain_sizes(None, None, values).values)}


def make_dynamic(axis: int, name: str, *inputs: str) -> Edit:
    """Make an axis of these inputs dynamic. If no input is named, change every input that has the axis."""
    axes = [{"input": each, "axis": axis, "name": name} for each in inputs or (None,)]
    return {"edit": "set_dims", "dynamic": axes}


def add_output(value: str) -> Edit:
    """Make a value of the main graph an output."""
    return {"edit": "add_output", "value": value}


def remove_output(value: str) -> Edit:
    """Remove a value from the outputs. The nodes that produce it stay."""
    return {"edit": "remove_output", "value": value}


def remove_node(node: str, *, input: str | None = None) -> Edit:
    """Remove a node, and connect its consumers to its data input, or to the named `input`."""
    return {"edit": "remove_node", "node": node, "input": input}


def store_shapes() -> Edit:
    """Write the inferred types and shapes into the file."""
    return {"edit": "store_shapes"}


def set_field(field: str, value: str | int) -> Edit:
    """Set doc_string, domain, graph_name, ir_version, model_version, producer_name or producer_version."""
    return {"edit": "set_field", "field": field, "value": value}


def delete_metadata(key: str) -> Edit:
    """Delete an entry of the model's metadata."""
    return {"edit": "delete_metadata", "key": key}


def set_metadata(key: str, value: str) -> Edit:
    """Set an entry of the model's metadata."""
    return {"edit": "set_metadata", "key": key, "value": value}


def remove_initializer_inputs() -> Edit:
    """Remove initializers from the inputs, so that runtimes treat them as constants."""
    return {"edit": "remove_initializer_inputs"}


def remove_waste(*rules: str) -> Edit:
    """Remove the waste that `viewer check` reports: all of it, or that of rules such as "dead-node"."""
    return {"edit": "remove_waste", "rules": list(rules)}


def fold_batch_norm() -> Edit:
    """Fold BatchNormalization into the weights before it. Those weights are removed from the inputs."""
    return {"edit": "fold_batch_norm"}


def simplify() -> Edit:
    """Simplify with onnxslim, which must be installed."""
    return {"edit": "simplify"}


def convert_opset(opset: int) -> Edit:
    """Convert to this opset of the standard domain."""
    return {"edit": "convert_opset", "opset": opset}
