"""Keeps stored shapes within what onnx's full check accepts.

onnx infers wrong sizes for some nodes, such as a pool with `ceil_mode`, and rejects a file that stores the
right size. An unknown size is accepted by both onnx and the runtime.
"""

from __future__ import annotations

from onnx import ModelProto, TypeProto, shape_inference

from viewer.edit.changes.stored_types import stored_types, tensor_part
from viewer.edit.draft import Draft
from viewer.lint.full_check import full_check_findings
from viewer.ops import schema_of


def open_disputed_sizes(draft: Draft) -> None:
    """Clear the stored sizes that onnx infers differently. The draft must be refreshed, and stays so."""
    if not any(
        each.rule == "strict-inference" for each in full_check_findings(draft.source, with_shapes=True)
    ):
        return
    bare = Draft(draft.original, ModelProto.FromString(draft.proto.SerializeToString()))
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
