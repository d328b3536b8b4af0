"""Remove initializers from the model's inputs, so that runtimes treat them as constants."""

from __future__ import annotations

from viewer.edit.changes.change import Edit, EditReport
from viewer.edit.changes.scopes import remove_where
from viewer.edit.draft import Draft
from viewer.formats.onnx.fields import text
from viewer.ir.text import counted, list_text

_MOST_NAMED = 4


class RemoveInitializerInputs(Edit, tag="remove_initializer_inputs"):
    def apply(self, draft: Draft, report: EditReport) -> None:
        from viewer.lint.defaults import initializer_inputs

        names = dict.fromkeys(value.name for value in initializer_inputs(draft.source.model))
        if not names:
            report.done.append("No input blocks constant folding.")
            return
        remove_where(draft.proto.graph.input, lambda info: text(info.name) in names)
        report.done.append(
            f"Removed {counted(len(names), 'initializer')} from the inputs, so a caller can no longer "
            f"override {list_text(list(names), _MOST_NAMED)}."
        )
