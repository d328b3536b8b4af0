"""Change, add or delete a node's attribute, with a value that the user may write as text."""

from __future__ import annotations

import json
import math
from contextlib import suppress
from typing import Any

import numpy as np
from onnx import AttributeProto, TensorProto, helper, numpy_helper

from viewer.edit.changes import naming
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.downstream import Before, report_effects, update_types
from viewer.edit.draft import Draft
from viewer.edit.protos import remove_where
from viewer.formats.onnx.attributes import attribute_type
from viewer.formats.onnx.fields import text
from viewer.ir import Node
from viewer.ir.dtypes import DTYPE_NUMBERS, DTYPES
from viewer.ir.tensor import LEFT_OUT
from viewer.ops.schemas import schema_of

_FORMS = {
    "int": "a whole number",
    "float": "a number that fits float32",
    "string": "a text",
    "ints": "whole numbers, such as 1,2",
    "floats": "numbers that fit float32, such as 0.5,2",
    "strings": "texts, such as a,b",
    "tensor": "numbers of its element type, such as [[1,2],[3,4]]",
}
_SINGLE_FIELDS = {"int": "i", "float": "f", "string": "s"}
_KEPT_FIELDS = ("name", "doc_string")
_LONGEST_SHOWN = 80


class SetAttribute(Edit, tag="set_attribute"):
    node: str
    name: str
    value: Any
    """A number or a list, or either as text: `1,2`, `[1, 2]`, `nearest`."""
    type: str | None = None
    """Needed only if neither the schema nor the value determines the type."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        node = naming.find_node(draft.source.model, self.node)
        if not self.name:
            raise refusal("An attribute needs a name.")
        title = f"{self.name} of {naming.place(node)}"
        kind, before, protos = self._kind(node, title), Before(draft), draft.node_proto(node).attribute
        present = [each for each in protos if text(each.name) == self.name]
        if any(attribute_type(each) in ("graph", "graphs") for each in present):
            raise refusal(f"{title} is a graph. Edit the nodes in it by their names.")
        for proto in present or [protos.add(name=self.name)]:
            shown = put_value(proto, kind, self.value, title)
        report.done.append(f"Set {title} to {shown}.")
        _follow(draft, node, before, report)

    def _kind(self, node: Node, title: str) -> str | None:
        schema, present = schema_of(node), node.attribute(self.name)
        if schema is not None and self.name in schema.attributes:
            kind = str(schema.attributes[self.name].type).rpartition(".")[2].lower()
            if self.type not in (None, kind):
                raise refusal(f"The attribute {title} must be {kind}, not {self.type}.")
            return kind
        if present is None and schema is not None:
            lead = f"{node.op_type} of opset {schema.since_version} has no attribute"
            raise naming.unknown(lead, self.name, sorted(schema.attributes))
        if present is None and node.function is not None:
            if self.name not in node.function.parameters:
                lead = f"The function {node.op_type} has no attribute"
                raise naming.unknown(lead, self.name, node.function.parameters)
            nodes = (each for graph in node.function.with_nested() for each in graph.nodes)
            present = next((a for each in nodes for a in each.attributes if a.reference == self.name), None)
        return self.type or (present.type if present and present.type != "undefined" else None)


class DeleteAttribute(Edit, tag="delete_attribute"):
    node: str
    name: str

    def apply(self, draft: Draft, report: EditReport) -> None:
        node = naming.find_node(draft.source.model, self.node)
        title, schema = naming.place(node), schema_of(node)
        if (present := node.attribute(self.name)) is None:
            names = (each.name for each in node.attributes)
            raise naming.unknown(f"No attribute of {title} is named", self.name, names)
        if schema is not None and self.name in schema.attributes and schema.attributes[self.name].required:
            raise refusal(
                f"{node.op_type} requires the attribute {self.name}. Give it another value instead."
            )
        before = Before(draft)
        if present.type in ("graph", "graphs"):
            before.types.clear()  # The subgraph's values are removed, so value indexes change.
        remove_where(draft.node_proto(node).attribute, lambda each: text(each.name) == self.name)
        report.done.append(f"Deleted {self.name} of {title}.")
        _follow(draft, node, before, report)


def _follow(draft: Draft, node: Node, before: Before, report: EditReport) -> None:
    """Update the stored types, because an attribute can change shapes and element types downstream."""
    model = draft.refresh().model
    changed = before.changed(draft)
    top = node.graph.top
    if top.kind == "function" and any(each.declared for graph in top.with_nested() for each in graph.values):
        changed += filter(None, model.nodes[node.index].outputs)
    if changed:
        update_types(draft, changed, before)
    report_effects(draft, before, report)


def put_value(proto: AttributeProto, kind: str | None, given: Any, title: str) -> str:
    """Set the attribute, and return its value as text. If `kind` is None, infer it from the value."""
    value = _read(given, kind) if isinstance(given, str) else given
    kind = kind or _kind_of(value)
    if kind not in _FORMS:
        raise refusal(f"The attribute {title} cannot be set as {kind}. These types can: {', '.join(_FORMS)}.")
    made = AttributeProto(type=kind.upper())
    try:
        if kind == "tensor":
            made.t.CopyFrom(_tensor(value, proto.t))
        elif kind in _SINGLE_FIELDS:
            setattr(made, _SINGLE_FIELDS[kind], _item(kind, value))
        else:
            value = value if isinstance(value, list) else [value]
            getattr(made, kind).extend([_item(kind.removesuffix("s"), each) for each in value])
    except (ValueError, TypeError, OverflowError, KeyError):
        raise refusal(f"The attribute {title} takes {_FORMS[kind]}, not {_shown(value)}.") from None
    for field, _ in proto.ListFields():
        if field.name not in _KEPT_FIELDS:
            proto.ClearField(field.name)
    if proto.doc_string == LEFT_OUT:
        proto.ClearField("doc_string")
    proto.MergeFrom(made)
    return _shown(value)


def _shown(value: Any) -> str:
    shown = json.dumps(value, ensure_ascii=False)
    return shown if len(shown) <= _LONGEST_SHOWN else shown[:_LONGEST_SHOWN] + "…"


def _read(words: str, kind: str | None) -> Any:
    """Parse JSON, or a looser form in which lists need no brackets and strings need no quotes."""
    with suppress(ValueError, RecursionError):
        value = json.loads(words)
        if kind not in ("string", "strings") or _kind_of(value) in ("string", kind) or value == []:
            return value
    if kind == "string":
        return words
    bare = words.strip().lstrip("[(").rstrip("])")
    items = [each.strip() for each in bare.split(",") if each.strip()]
    values = items if kind == "strings" else list(map(_number, items))
    if kind is None and (not values or any(isinstance(each, str) for each in values)):
        return words
    return values[0] if len(values) == 1 and bare == words.strip() else values


def _number(word: str) -> int | float | str:
    for read in (int, float):
        with suppress(ValueError):
            return read(word)
    return {"true": 1, "false": 0}.get(word.lower(), word)


def _kind_of(value: Any) -> str:
    items = value if isinstance(value, list) else [value]
    if any(isinstance(each, list) for each in items):
        return "tensor"
    kinds = {type(each) for each in items}
    kind = "string" if str in kinds else "float" if float in kinds else "int"
    return kind + "s" * isinstance(value, list)


def _item(kind: str, value: Any) -> Any:
    if kind == "string":
        return str.encode(value)
    if kind == "int" and isinstance(value, str):
        return DTYPE_NUMBERS[value.lower()]  # As in Cast's to=float16.
    if not isinstance(value, int | float):
        raise TypeError
    if kind == "int" and value == int(value):
        return int(value)
    if kind == "float" and not (math.isfinite(value) and abs(value) > 3.4028235677973366e38):
        return float(value)
    raise ValueError


def _tensor(value: Any, old: TensorProto) -> TensorProto:
    """Build a tensor of the old element type.

    A single number keeps the shape of an old one-element tensor.
    """
    given = np.array(value)
    if given.dtype.kind not in "bif":
        raise TypeError
    if old.data_type in DTYPES and old.data_type != TensorProto.STRING:
        dtype = helper.tensor_dtype_to_np_dtype(old.data_type)
    else:
        dtype = np.dtype("float32") if given.dtype.kind == "f" else given.dtype
    with np.errstate(all="ignore"):
        array = given.astype(dtype)
    is_whole = "int" in dtype.name or dtype.name == "bool"
    if (array != given).any() if is_whole else (np.isfinite(given) & ~np.isfinite(array)).any():
        raise ValueError
    if not array.shape and math.prod(old.dims) == 1:
        array = array.reshape(tuple(old.dims))
    return numpy_helper.from_array(array, old.name if isinstance(old.name, str) else None)
