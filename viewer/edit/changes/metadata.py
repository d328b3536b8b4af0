"""Edit the model's metadata and descriptive fields."""

from __future__ import annotations

from viewer.edit.changes import naming
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.ir_version import set_ir_version
from viewer.edit.changes.scopes import remove_where
from viewer.edit.draft import Draft
from viewer.formats.onnx.fields import pairs, text

_FIELDS = (
    "doc_string",
    "domain",
    "graph_name",
    "ir_version",
    "model_version",
    "producer_name",
    "producer_version",
)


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
            set_ir_version(draft.proto, value, report)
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
