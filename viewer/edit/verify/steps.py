"""Applies edits in steps of consecutive edits of one kind, so that a fault can be traced to its step."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from viewer.edit.changes.attributes import DeleteAttribute, SetAttribute
from viewer.edit.changes.change import Edit, EditReport
from viewer.edit.changes.dims import SetDims
from viewer.edit.changes.extract import Extract
from viewer.edit.changes.float16 import ConvertToFloat16
from viewer.edit.changes.input_values import SetInputValues
from viewer.edit.changes.insert_node import InsertNode
from viewer.edit.changes.interface import AddOutput, RemoveOutput
from viewer.edit.changes.join import Join
from viewer.edit.changes.metadata import SetField
from viewer.edit.changes.opset import ConvertOpset
from viewer.edit.changes.port_types import MakeNhwc, SetElementType
from viewer.edit.changes.remove_node import RemoveNode
from viewer.edit.changes.rename import Rename
from viewer.edit.changes.replace import Replace, ReplacePattern
from viewer.edit.changes.rewire import Rewire
from viewer.edit.changes.set_constant import SetConstant
from viewer.edit.draft import Draft, Joined
from viewer.formats.onnx import Source
from viewer.runtimes.wording import NO_KERNEL

Kind = Literal[
    "keeps_results", "changes_results", "dims", "values", "opset", "float16", "port", "cut", "join"
]

_KINDS: dict[type[Edit], Kind] = {
    SetAttribute: "changes_results",
    DeleteAttribute: "changes_results",
    RemoveNode: "changes_results",
    InsertNode: "changes_results",
    Rewire: "changes_results",
    SetConstant: "changes_results",
    Join: "join",
    Replace: "changes_results",
    ConvertToFloat16: "float16",
    SetElementType: "port",
    MakeNhwc: "port",
    SetDims: "dims",
    SetInputValues: "values",
    ConvertOpset: "opset",
    Extract: "cut",
}
"""Any other edit must keep results."""

_OLDEST_RUN_OPSET = 7
_TOO_NEW = re.compile(
    r"Unsupported model IR version|only up to opset|official released onnx opset", re.IGNORECASE
)


@dataclass(eq=False)
class EditStep:
    kind: Kind
    edits: list[Edit]
    before: Source
    after: Source
    inputs: dict[str, str] = field(default_factory=dict)
    """Each input's name after the step, by its name before."""
    outputs: dict[str, str] = field(default_factory=dict)
    """Each remaining output's name after the step, by its name before."""
    joined: Joined | None = None

    def has(self, *kinds: type[Edit]) -> bool:
        return any(isinstance(edit, kinds) for edit in self.edits)

    @property
    def sets_types(self) -> bool:
        """Tells whether the user stated dims or types.

        Those are kept even if the nodes cannot work with them.
        """
        cuts = (edit for edit in self.edits if isinstance(edit, Extract))
        has_dims = self.kind == "dims" or any(isinstance(e, SetInputValues) and e.dims for e in self.edits)
        return has_dims or any(cut.dims or cut.shapes or cut.types or cut.input_values for cut in cuts)

    def lacks_plugin(self, refusal: str) -> bool:
        """Tells whether ONNX Runtime refused for lack of a custom operator that was added."""
        adding = (edit for edit in self.edits if isinstance(edit, InsertNode | Replace | ReplacePattern))
        return any(edit.domain and f"{edit.op_type}(-1) is not a registered" in refusal for edit in adding)

    def asked_beyond_runtime(self, refusal: str) -> bool:
        """Tells whether ONNX Runtime refused for lack of a version or a kernel that the user asked for."""
        if self.kind == "opset" and self.after.model.opsets.get("", 0) < _OLDEST_RUN_OPSET:
            return True
        if self.has(InsertNode, Rewire, SetConstant) and NO_KERNEL.search(refusal):
            return True
        if _TOO_NEW.search(refusal):
            return self.has(Replace, ReplacePattern, ConvertOpset, SetField)
        # A new output can keep a node that the runtime fuses or drops in the original.
        return bool(NO_KERNEL.search(refusal)) and self.has(
            Replace, ReplacePattern, ConvertOpset, Extract, AddOutput, SetAttribute
        )


def apply_in_steps(source: Source, edits: list[Edit], report: EditReport) -> tuple[Draft, list[EditStep]]:
    """Applies the edits to a draft. There is at least one step, since even an unchanged copy is verified."""
    draft, steps = Draft(source), list[EditStep]()
    for kind, group in _grouped(edits):
        if steps:
            steps[-1].after = Draft(draft.source).source  # A copy, since the draft goes on changing.
        before = steps[-1].after if steps else source
        inputs, outputs = ({name: name for name in names} for names in _ports(before))
        for edit in group:
            old = _ports(draft.source)
            edit.apply(draft, report)
            new = _ports(draft.refresh())
            if isinstance(edit, Rename):
                inputs, outputs = _renamed(inputs, old[0], new[0]), _renamed(outputs, old[1], new[1])
            elif isinstance(edit, SetInputValues):
                fed = {value.name for value in draft.source.model.main.inputs if not value.initializer}
                inputs = {first: name for first, name in inputs.items() if name in fed}
            elif isinstance(edit, RemoveOutput):
                outputs = {first: name for first, name in outputs.items() if name != edit.value}
        joined = draft.joined[-1] if kind == "join" else None
        steps.append(EditStep(kind, group, before, draft.source, inputs, outputs, joined))
    return draft, steps


def _grouped(edits: list[Edit]) -> list[tuple[Kind, list[Edit]]]:
    groups: list[tuple[Kind, list[Edit]]] = []
    for kind, same in groupby(edits, _kind):
        run = list(same)
        groups += (
            [(kind, [each]) for each in run] if kind in ("cut", "values", "port", "join") else [(kind, run)]
        )
    return groups or [("keeps_results", [])]


def _kind(edit: Edit) -> Kind:
    if isinstance(edit, ReplacePattern) and not edit.keeps_results:
        return "changes_results"
    return _KINDS.get(type(edit), "keeps_results")


def _ports(source: Source) -> tuple[list[str], list[str]]:
    main = source.model.main
    return [value.name for value in main.inputs], [value.name for value in main.outputs]


def _renamed(names: dict[str, str], old: list[str], new: list[str]) -> dict[str, str]:
    moved = dict(zip(old, new, strict=False))
    return {first: moved.get(name, name) for first, name in names.items()}
