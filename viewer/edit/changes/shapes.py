"""Store the inferred types in the file, and keep stored shapes within what onnx's full check accepts."""

from __future__ import annotations

from dataclasses import replace

from onnx import TypeProto, shape_inference

from viewer.edit.changes.change import Edit, EditReport
from viewer.edit.changes.stored_types import is_storable, put_type, stored_types, tensor_part
from viewer.edit.draft import Draft
from viewer.edit.protos import copied
from viewer.formats.onnx.types import value_type
from viewer.ir import ValueType
from viewer.lint.checker import full_check_findings
from viewer.ops import schema_of
from viewer.shapes.merge import contradicts, refine


class StoreShapes(Edit, tag="store_shapes"):
    """Stores inferred types, except in function bodies, whose shapes differ from call to call."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        model, shapes, stored = draft.source.model, draft.shapes(), stored_types(draft)
        values = [value for value in model.values if value.producer and value.graph.top is model.main]
        added = corrected = partial = 0
        for value in values:
            known = shapes.of(value)
            shape = known.innermost.shape if known else None
            partial += shape is None or None in shape
            if known is None or not is_storable(known) or not value.producer:
                continue
            name = draft.node_proto(value.producer).output[value.producer.outputs.index(value)]
            if not isinstance(name, str):
                continue
            infos = stored.get(value) or [draft.graph_proto(value.graph).value_info.add(name=name)]
            were = [value_type(info.type) for info in infos]
            for info, old in zip(infos, were, strict=True):
                put_type(info.type, best_type(old, known))
            if were != [value_type(info.type) for info in infos]:
                added, corrected = added + (not any(were)), corrected + any(were)
        report.done.append(
            f"Stored shapes: {added:,} added and {corrected:,} updated, of {len(values):,} values."
            + (f" {partial:,} are not known in full." if partial else "")
        )


def best_type(stored: ValueType | None, inferred: ValueType) -> ValueType:
    """Merge two types. Keep the stored dim names, but replace stored numbers by the inferred dims."""
    if stored is None or contradicts(stored, inferred):
        return inferred
    if stored.shape and inferred.shape:
        pairs = zip(stored.shape, inferred.shape, strict=True)
        shape = tuple(new if isinstance(old, int) and new is not None else old for old, new in pairs)
        stored = replace(stored, shape=shape)
    return refine(stored, inferred) or inferred


def open_disputed_sizes(draft: Draft) -> None:
    """Clear the stored sizes that onnx infers differently. The draft must be refreshed, and stays so.

    onnx infers wrong sizes for some nodes, such as a pool with `ceil_mode`, and rejects a file that stores
    the right size. An unknown size is accepted by both onnx and the runtime.
    """
    if not any(
        each.rule == "strict-inference" for each in full_check_findings(draft.source, with_shapes=True)
    ):
        return
    bare = Draft(draft.original, copied(draft.proto))
    for value, infos in stored_types(bare).items():
        if value.producer and (schema_of(value.producer) or value.producer.function):
            for tensor in filter(None, (tensor_part(info.type) for info in infos)):
                tensor.ClearField("shape")
    try:
        inferred = Draft(draft.original, shape_inference.infer_shapes(bare.proto))
    except shape_inference.InferenceError:
        return
    theirs = {(value.graph.index, value.name): infos for value, infos in stored_types(inferred).items()}
    for value, infos in stored_types(draft).items():
        for other in theirs.get((value.graph.index, value.name), ()) if value.producer else ():
            for info in infos:
                _open(info.type, other.type, needs_rank=value in draft.source.model.main.outputs)
    draft.refresh()


def _open(stored: TypeProto, inferred: TypeProto, *, needs_rank: bool) -> None:
    ours, theirs = tensor_part(stored), tensor_part(inferred)
    if not (ours and theirs and ours.HasField("shape") and theirs.HasField("shape")):
        return
    if len(ours.shape.dim) != len(theirs.shape.dim):
        if not needs_rank:
            ours.ClearField("shape")
        return
    for dim, other in zip(ours.shape.dim, theirs.shape.dim, strict=True):
        if dim.HasField("dim_value") and other.HasField("dim_value") and dim.dim_value != other.dim_value:
            dim.ClearField("dim_value")
