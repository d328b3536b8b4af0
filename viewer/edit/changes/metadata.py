"""Edit the model's metadata, its descriptive fields and its IR version."""

from __future__ import annotations

from collections.abc import Iterator

import onnx
from google.protobuf.message import Message
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, helper

from viewer.edit.changes import naming
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.draft import Draft
from viewer.edit.protos import remove_where
from viewer.formats.onnx.fields import domain_name, pairs, text
from viewer.formats.onnx.walk import messages
from viewer.ir.dtypes import DTYPES
from viewer.ir.text import list_text

_FIELDS = (
    "doc_string",
    "domain",
    "graph_name",
    "ir_version",
    "model_version",
    "producer_name",
    "producer_version",
)
_OLDEST = 3
_MOST_LISTED = 6
_FIELDS_SINCE = {
    "quantization_annotation": (5, "quantization annotations"),
    "sparse_initializer": (6, "sparse initializers"),
    "sparse_tensor": (6, "sparse attributes"),
    "sequence_type": (6, "sequence types"),
    "training_info": (7, "training graphs"),
    "functions": (8, "functions"),
    "optional_type": (8, "optional types"),
    "sparse_tensor_type": (8, "sparse tensor types"),
    "attribute_proto": (9, "defaults of function attributes"),
    "overload": (10, "function overloads"),
    "configuration": (11, "device configurations"),
    "device_configurations": (11, "device configurations"),
}
_FIRST_TYPE_OF = {4: 16, 9: 17, 10: 21, 11: 23, 12: 24, 13: 25, 14: 27}
"""By IR version, the number of the first element type that it added."""
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype")
_FIRST_WITH_METADATA = 10


class SetMetadata(Edit, tag="set_metadata"):
    key: str
    value: str

    def apply(self, draft: Draft, report: EditReport) -> None:
        if not self.key:
            raise refusal("A metadata entry needs a key.")
        entries = draft.proto.metadata_props
        for entry in [each for each in entries if each.key == self.key] or [entries.add(key=self.key)]:
            entry.value = self.value
        report.done.append(f"Set the metadata entry {self.key}.")


class DeleteMetadata(Edit, tag="delete_metadata"):
    key: str

    def apply(self, draft: Draft, report: EditReport) -> None:
        entries = draft.proto.metadata_props
        if self.key not in pairs(entries):
            raise naming.unknown("The model has no metadata entry named", self.key, pairs(entries))
        remove_where(entries, lambda entry: text(entry.key) == self.key)
        report.done.append(f"Deleted the metadata entry {self.key}.")


class SetField(Edit, tag="set_field"):
    field: str
    value: str | int

    def apply(self, draft: Draft, report: EditReport) -> None:
        value = str(self.value)
        if self.field not in _FIELDS:
            raise naming.unknown("No field that can be set is named", self.field, _FIELDS)
        if self.field == "ir_version":
            _set_ir_version(draft.proto, value, report)
            return
        if self.field == "model_version":
            try:
                draft.proto.model_version = int(value)
            except ValueError:
                raise refusal(f"model_version takes a whole number that fits int64, not {value}.") from None
        elif self.field == "graph_name":
            if not value:
                raise refusal("A graph needs a name. Give one.")
            draft.proto.graph.name = value
        else:
            setattr(draft.proto, self.field, value)
        report.done.append(f"Set the model's {self.field}.")


def _set_ir_version(model: ModelProto, value: str, report: EditReport) -> None:
    """Set the IR version, unless the model holds something that needs a newer one."""
    if not (
        value.isascii() and value.isdecimal() and len(value) < 9 and _OLDEST <= int(value) <= onnx.IR_VERSION
    ):
        raise refusal(f"ir_version takes a whole number from {_OLDEST} to {onnx.IR_VERSION}, not {value}.")
    version, before = int(value), model.ir_version
    parts = list(messages(model, types=True))
    needs = sorted({need for part in parts for need in _needs(part) if need[0] > version}, reverse=True)
    if needs and not 0 < before <= version:
        listed = list_text([f"{what} (IR version {since})" for since, what in needs], _MOST_LISTED)
        advice = " Convert it first, with --opset." if any("opset" in what for _, what in needs) else ""
        raise refusal(f"IR version {version} is too old for this model, which has {listed}.{advice}")
    model.ir_version = version
    report.done.append(f"Set the IR version from {before} to {version}.")
    described = (part for part in parts[1:] if getattr(part, "metadata_props", None))
    if version < _FIRST_WITH_METADATA <= before and any(described):
        report.done.append("The metadata of its nodes and values stays, and older readers ignore it.")


def _needs(part: Message) -> Iterator[tuple[int, str]]:
    for field, value in part.ListFields():
        if field.name in _FIELDS_SINCE and value != "":
            yield _FIELDS_SINCE[field.name]
    if isinstance(part, ModelProto):
        for entry in part.opset_import:
            if since := _ir_of_opset(domain_name(entry.domain), entry.version):
                yield since, f"{domain_name(entry.domain)} opset {entry.version}".strip()
    elif isinstance(part, GraphProto):
        inputs = {each.name for each in part.input}
        if any(each.name not in inputs for each in part.initializer):
            yield 4, "initializers that are not inputs"
    elif isinstance(part, TensorProto):
        yield from _of_type(part.data_type)
    elif isinstance(part, TypeProto.Tensor | TypeProto.SparseTensor):
        yield from _of_type(part.elem_type)
    elif isinstance(part, NodeProto) and not domain_name(part.domain):
        for attribute in part.attribute:
            if text(attribute.name) in _TYPE_ATTRIBUTES and attribute.type == AttributeProto.INT:
                yield from _of_type(attribute.i)


def _of_type(number: int) -> Iterator[tuple[int, str]]:
    if since := max((version for version, first in _FIRST_TYPE_OF.items() if number >= first), default=0):
        yield since, f"the type {DTYPES.get(number, number)}"


def _ir_of_opset(domain: str, version: int) -> int:
    """Return the IR version of the first onnx release with this opset, or 0 for another domain."""
    column = {"": 2, "ai.onnx.ml": 3}.get(domain)
    if column is None:
        return 0
    return min(
        (int(row[1]) for row in helper.VERSION_TABLE if int(row[column]) >= version), default=onnx.IR_VERSION
    )
