"""`viewer.edits`: each function describes one edit, for `viewer.save` to apply."""

from __future__ import annotations

import base64
import json
import os
from collections.abc import Iterable, Mapping
from operator import index
from pathlib import Path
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


def insert_node(
    value: str,
    op_type: str,
    *,
    domain: str = "",
    consumer: str | None = None,
    attributes: Mapping[str, object] | None = None,
    inputs: Iterable[object] = (),
    name: str | None = None,
) -> Edit:
    """Insert a node after a value, for all its consumers or for one.

    `inputs` are further operands: names, numbers, lists or arrays. "_" stands for `value`, and "" for none.
    """
    operands = [each if isinstance(each, str) else _literal(each) for each in inputs]
    operator = _operator(op_type, domain, attributes, operands)
    return {"edit": "insert_node", "value": value, **operator, "consumer": consumer, "name": name}


def rewire(node: str, input: int | str, value: str) -> Edit:
    """Make a node read another value. `input` is a position, a name in the schema, or the old value."""
    return {"edit": "rewire", "node": node, "input": input, "value": value}


def set_constant(target: str, values: object, *, input: int | str | None = None) -> Edit:
    """Set an initializer or a Constant, or one `input` of the node `target`.

    `values` is a number, a list, a NumPy array, the path of a .npy file, or text such as "int64:1,2".
    """
    edit: Edit = {"edit": "set_constant", "target": target, "input": input}
    if isinstance(values, os.PathLike) or (isinstance(values, str) and values.lower().endswith(".npy")):
        return edit | {"file": str(Path(values).expanduser().absolute())}
    if getattr(values, "ndim", 0) and getattr(getattr(values, "dtype", None), "kind", None) in {*"biufcU"}:
        return edit | {"npy": base64.b64encode(_npy(values)).decode()}
    return edit | {"values": values if isinstance(values, str) else _literal(values)}


def _npy(array: Any) -> bytes:
    """Encode an array as a .npy file. This package may not import NumPy."""
    header = f"{ {'descr': array.dtype.str, 'fortran_order': False, 'shape': array.shape} }\n".encode()
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header + bytes(array.tobytes())


def _literal(values: object) -> str:
    return json.dumps(values, default=as_plain)


def join(model: str | os.PathLike[str], connections: Mapping[str, str] | None = None) -> Edit:
    """Append a second model. `connections` maps its inputs to the outputs of the first that feed them."""
    path = str(Path(model).expanduser().absolute())
    return {"edit": "join", "model": path, "connections": dict(connections or {})}


def replace(
    nodes: str | Iterable[str],
    op_type: str,
    *,
    domain: str = "",
    attributes: Mapping[str, object] | None = None,
    inputs: Iterable[str | int] = (),
) -> Edit:
    """Replace nodes or groups with one operator. `inputs` are names, or positions in the default order."""
    return {"edit": "replace", "nodes": _names(nodes), **_operator(op_type, domain, attributes, inputs)}


def replace_pattern(
    pattern: str,
    op_type: str | None = None,
    *,
    domain: str = "",
    attributes: Mapping[str, object] | None = None,
    inputs: Iterable[str | int] = (),
) -> Edit:
    """Replace every match of a pattern, such as "LayerNorm", by default with its own standard operator."""
    return {"edit": "replace_pattern", "pattern": pattern, **_operator(op_type, domain, attributes, inputs)}


def _operator(
    op_type: str | None, domain: str, attributes: Mapping[str, object] | None, inputs: Iterable[str | int]
) -> Edit:
    held = {name: json.dumps(value, default=as_plain) for name, value in (attributes or {}).items()}
    return {"op_type": op_type, "domain": domain, "attributes": held, "inputs": list(map(str, inputs))}


def _names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def convert_to_float16(keep: str | Iterable[str] = ()) -> Edit:
    """Convert to float16, but for the nodes in `keep`, such as the `exclude` of `viewer precision`."""
    return {"edit": "convert_to_float16", "keep": _names(keep)}


def set_element_type(value: str, type: str) -> Edit:
    """Change the element type of an input or an output, such as to "int32", by adding a Cast."""
    return {"edit": "set_element_type", "value": value, "type": type}


def make_nhwc(input: str) -> Edit:
    """Make an NCHW input NHWC, by adding a Transpose."""
    return {"edit": "make_nhwc", "input": input}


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
