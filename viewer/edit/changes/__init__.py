"""The table of edits, shared by `viewer edit`, the Python API and the page."""

from __future__ import annotations

import operator
from functools import reduce
from types import GenericAlias

import msgspec

from viewer.edit.changes.attributes import DeleteAttribute, SetAttribute
from viewer.edit.changes.batch_norm import FoldBatchNorm
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.dims import SetDims
from viewer.edit.changes.extract import Extract
from viewer.edit.changes.float16 import ConvertToFloat16
from viewer.edit.changes.input_values import SetInputValues
from viewer.edit.changes.insert_node import InsertNode
from viewer.edit.changes.interface import AddOutput, RemoveInitializerInputs, RemoveOutput
from viewer.edit.changes.join import Join
from viewer.edit.changes.metadata import DeleteMetadata, SetField, SetMetadata
from viewer.edit.changes.opset import ConvertOpset
from viewer.edit.changes.port_types import MakeNhwc, SetElementType
from viewer.edit.changes.remove_node import RemoveNode
from viewer.edit.changes.rename import Rename
from viewer.edit.changes.replace import Replace, ReplacePattern
from viewer.edit.changes.rewire import Rewire
from viewer.edit.changes.set_constant import SetConstant
from viewer.edit.changes.shapes import StoreShapes
from viewer.edit.changes.simplify import Simplify
from viewer.edit.changes.waste import RemoveWaste
from viewer.edit.draft import Draft
from viewer.formats.onnx import Source

EDITS: tuple[type[Edit], ...] = (
    Rename,
    SetAttribute,
    DeleteAttribute,
    SetDims,
    SetInputValues,
    AddOutput,
    RemoveOutput,
    RemoveNode,
    InsertNode,
    Rewire,
    SetConstant,
    Join,
    SetMetadata,
    DeleteMetadata,
    SetField,
    StoreShapes,
    RemoveInitializerInputs,
    RemoveWaste,
    FoldBatchNorm,
    Simplify,
    ConvertOpset,
    Replace,
    ReplacePattern,
    ConvertToFloat16,
    SetElementType,
    MakeNhwc,
    Extract,
)


def read_edits(described: str | bytes) -> list[Edit]:
    """Parse a JSON list of edits."""
    table = GenericAlias(list, reduce(operator.or_, EDITS))
    try:
        edits: list[Edit] = msgspec.json.decode(described, type=table)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise refusal(f"That is not a list of edits: {error}.") from None
    return edits


def apply_edits(source: Source, edits: list[Edit], report: EditReport) -> Draft:
    draft = Draft(source)
    for edit in edits:
        edit.apply(draft, report)
        draft.refresh()
    return draft
