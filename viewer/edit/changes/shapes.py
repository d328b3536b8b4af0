"""Store the inferred types in the file, for tools that cannot infer them."""

from __future__ import annotations

from dataclasses import replace

from viewer.edit.changes.change import Edit, EditReport
from viewer.edit.changes.stored_types import innermost, is_storable, put_type, stored_types
from viewer.edit.draft import Draft
from viewer.formats.onnx.types import value_type
from viewer.ir import ValueType
from viewer.shapes.merge import contradicts, refine


class StoreShapes(Edit, tag="store_shapes"):
    """Stores inferred types, except in function bodies, whose shapes differ from call to call."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        model, shapes, stored = draft.source.model, draft.shapes(), stored_types(draft)
        values = [value for value in model.values if value.producer and value.graph.top is model.main]
        added = corrected = partial = 0
        for value in values:
            known = shapes.of(value)
            shape = innermost(known).shape if known else None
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
