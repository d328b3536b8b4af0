"""Add or remove the model's outputs, and remove initializers from its inputs."""

from __future__ import annotations

from collections.abc import Container, Iterable

from viewer.edit.changes import naming
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.scopes import check_writable, is_bound_in_training
from viewer.edit.changes.shapes import best_type
from viewer.edit.changes.stored_types import is_storable, put_type, stored_types
from viewer.edit.draft import Draft
from viewer.edit.protos import remove_where
from viewer.formats.onnx.fields import text
from viewer.formats.onnx.types import value_type
from viewer.ir import Model, Value
from viewer.ir.text import counted, list_text, type_text

_MOST_NAMED = 4


class AddOutput(Edit, tag="add_output"):
    value: str
    """A value, or a node to add all its outputs."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        model = draft.source.model
        for value in _values(model, self.value):
            if value.graph is not model.main:
                raise refusal(
                    f"{value.name} exists only{naming.where(value.graph)}. "
                    "An output must be a value of the main graph."
                )
            if value in model.main.outputs:
                report.done.append(f"{value.name} is an output already.")
            else:
                _add(draft, value, report)


class RemoveOutput(Edit, tag="remove_output"):
    value: str

    def apply(self, draft: Draft, report: EditReport) -> None:
        outputs = draft.source.model.main.outputs
        found = [value for value in outputs if value.name == self.value]
        if not found:
            raise naming.unknown("The model has no output named", self.value, (each.name for each in outputs))
        if len(found) == len(outputs):
            raise refusal(f"{self.value} is the model's last output. Add another one first.")
        if found[0].producer and is_bound_in_training(draft, found[0]):
            raise refusal(f"The model's training step updates a weight from {self.value}, so it must stay.")
        remove_where(draft.proto.graph.output, lambda info: text(info.name) == self.value)
        report.done.append(f"Removed the output {self.value}. The nodes that make it stay.")


def _values(model: Model, name: str) -> list[Value]:
    is_node = naming.nodes_named(model, name) or naming.advice_for_id(model, name)
    if is_node and not naming.values_named(model, name):
        return [value for value in naming.find_node(model, name).outputs if value]
    return [naming.find_value(model, name)]


def _add(draft: Draft, value: Value, report: EditReport) -> None:
    if value.is_undefined:
        raise refusal(f"Nothing makes {value.name}, so it cannot be an output. See `viewer check`.")
    check_writable(draft, value)
    known, stored = draft.shapes().of(value), stored_types(draft).get(value)
    info = draft.proto.graph.output.add(name=value.name)
    if stored:
        info.CopyFrom(stored[0])
    if known is not None and is_storable(known):
        put_type(info.type, best_type(value_type(info.type), known))
    known = value_type(info.type)
    report.done.append(f"Added the output {value.name} {type_text(known)}.")
    if known is None or (known.kind == "tensor" and known.shape is None):
        report.warnings.append(
            f"The {'rank' if known else 'type'} of {value.name} is not known. "
            "ONNX Runtime accepts that, but onnx's checker does not."
        )


class RemoveInitializerInputs(Edit, tag="remove_initializer_inputs"):
    """Removes initializers from the model's inputs, so that runtimes treat them as constants."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        from viewer.lint.stored import initializer_inputs

        names = dict.fromkeys(value.name for value in initializer_inputs(draft.source.model))
        if not names:
            report.done.append("No input blocks constant folding.")
            return
        remove_from_inputs(draft, names)
        report.done.append(removed_inputs_text(names))


def remove_from_inputs(draft: Draft, names: Container[str]) -> None:
    remove_where(draft.proto.graph.input, lambda info: text(info.name) in names)


def removed_inputs_text(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return (
        f"Removed {counted(len(distinct), 'initializer')} from the inputs, so a caller can no longer "
        f"override {list_text(distinct, _MOST_NAMED)}."
    )
