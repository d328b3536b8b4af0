"""Simplify a model with onnxslim, which is an optional dependency."""

from __future__ import annotations

import contextlib
import io
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

from onnx import GraphProto, ModelProto, TensorProto, TensorShapeProto, helper

from viewer.edit.changes.batch_norm import advise_folding
from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.pruning import require_unique_names
from viewer.edit.changes.shapes import open_disputed_sizes
from viewer.edit.changes.slimming.adopt import Adoption
from viewer.edit.changes.slimming.guards import Guards
from viewer.edit.changes.waste import RemoveWaste, remove_superseded
from viewer.edit.draft import Draft
from viewer.errors import ViewerError, install_command
from viewer.formats.onnx.fields import text
from viewer.formats.onnx.types import require_dtype
from viewer.formats.onnx.walk import messages
from viewer.ir.text import counted
from viewer.lint.waste.unused import annotated
from viewer.runtimes.expanding import constant_nodes, refuse_excess
from viewer.runtimes.libraries import import_runtime, is_installed
from viewer.shapes.input_dims import is_symbol

_LARGEST_FOLDED = 1 << 20
"""In bytes. Without a limit, a ConstantOfShape or an Expand is written out in full."""
_MOST_LOADED = 1 << 30
"""onnxslim makes several copies of the model, and cannot handle 2 GB."""
_MOST_ITERATIONS = 1_000_000
_GENERATED_PREFIX = "unnamed_size_"


class Simplify(Edit, tag="simplify"):
    def apply(self, draft: Draft, report: EditReport) -> None:
        slim, before = _onnxslim(), len(draft.source.model.nodes)
        for tensor in draft.source.tensors.protos:
            if tensor.dtype:
                require_dtype(tensor.dtype)
        remove_superseded(draft, ("dead-node", "unused-initializer"))
        require_unique_names(draft)
        # The guards would keep some of these nodes.
        RemoveWaste(["foldable-constant"]).apply(draft, EditReport())
        model = draft.source.model
        refuse_excess(model, draft.shapes())
        _refuse_long_loops(draft)
        if draft.proto.training_info or any(
            getattr(g, "sparse_initializer", ()) for g in draft.source.protos.graphs
        ):
            raise refusal("onnxslim loses sparse initializers and training graphs. Remove the waste instead.")
        # onnxslim would treat an input's default as a constant.
        hidden = {value.name for value in model.main.inputs if value.initializer}
        hidden.update(each.name for each in annotated(model) if each.initializer and each.graph is model.main)
        weights = {v.name: v.initializer.nbytes or 0 for v in model.main.values if v.initializer}
        if sum(weights.values()) > _MOST_LOADED:
            hidden.update(name for name, size in weights.items() if size > _LARGEST_FOLDED)
            report.warnings.append(
                "In a model this large, nothing is folded or fused into weights over 1 MB."
            )
        guards, stale = Guards(draft), _stale(draft)
        whole = guards.proto
        _as_inputs(whole.graph, hidden)
        _load_weights(draft, whole)
        _forget_shapes(whole, stale)
        _name_unknown_dims(whole)
        simple = _slimmed(slim, whole, opset=model.opsets.get("", 0))
        for dim in _dims(simple):
            if _GENERATED_PREFIX in text(dim.dim_param):
                dim.ClearField("dim_param")
        draft.proto.graph.CopyFrom(Adoption(draft, guards, hidden, stale).graph(model.main, simple.graph))
        # Before IR 4, every weight had to be an input.
        draft.proto.ir_version = max(draft.proto.ir_version, 4)
        draft.refresh()
        RemoveWaste(["no-op", "duplicate-initializer"]).apply(draft, EditReport())
        open_disputed_sizes(draft)
        after = len(draft.source.model.nodes)
        report.done.append(f"Simplified with onnxslim, from {counted(before, 'node')} to {after:,}.")
        advise_folding(draft, report)


def _slimmed(slim: Any, model: ModelProto, opset: int) -> ModelProto:
    options = {
        "size_threshold": _LARGEST_FOLDED,
        "no_shape_infer": opset < 7,  # Its inference returns nothing for these opsets.
        "skip_optimizations": ["weight_tying"],  # It confuses same-named weights in two subgraphs.
    }
    # By default onnxslim assumes that two sizes that broadcast are equal, though one may be 1.
    exact_sizes = patch("onnxslim.core.AUTO_MERGE", False)
    try:
        with contextlib.redirect_stdout(io.StringIO()), exact_sizes:
            simple: ModelProto = slim(model, **options)
    except MemoryError:
        raise
    except Exception as error:  # onnxslim has no exception class of its own.
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        raise refusal(
            f"onnxslim could not simplify this model: {reason}. Remove the waste instead."
        ) from None
    return simple


def _refuse_long_loops(draft: Draft) -> None:
    for node in constant_nodes(draft.source.model):
        trips = node.inputs[0] if node.op_type == "Loop" else None
        for count in (trips and draft.shapes().contents(trips)) or ():
            if isinstance(count, int) and count > _MOST_ITERATIONS:
                raise refusal(
                    f"onnxslim would run a constant Loop up to {count:,} times. Remove the waste instead."
                )


def _onnxslim() -> Any:
    if find_spec("onnxslim") is None:
        raise ViewerError(
            "missing_extra", f"Simplifying needs onnxslim. Install it: {install_command('onnxslim')}"
        )
    if is_installed("onnxruntime"):
        import_runtime("onnxruntime")  # onnxslim would import it with its telemetry on.
    from onnxslim import slim

    return slim


def _load_weights(draft: Draft, whole: ModelProto) -> None:
    for tensor in messages(whole):
        if isinstance(tensor, TensorProto) and tensor.data_location == TensorProto.EXTERNAL:
            data = draft.whole(tensor)
            for field in ("external_data", "data_location", "dims"):
                tensor.ClearField(field)
            tensor.MergeFrom(data)


def _stale(draft: Draft) -> set[str]:
    """Name the values whose stored shapes are stale. onnxslim trusts them, and would hard-code old sizes."""
    return {
        value.name
        for value in draft.source.model.values
        if value.producer and value.declared and value.declared != draft.shapes().of(value)
    }


def _forget_shapes(whole: ModelProto, stale: set[str]) -> None:
    for graph in [each for each in messages(whole) if isinstance(each, GraphProto)]:
        for info in (*graph.value_info, *graph.output):
            if info.name in stale and info.type.HasField("tensor_type"):
                info.type.tensor_type.ClearField("shape")


def _name_unknown_dims(whole: ModelProto) -> None:
    """Name each unknown dim, because onnxslim assumes that all dims "?" are equal and that -1 is a size."""
    for number, dim in enumerate(_dims(whole)):
        if dim.dim_value < 0 or (not dim.HasField("dim_value") and not is_symbol(text(dim.dim_param))):
            dim.dim_param = f"{_GENERATED_PREFIX}{number}"


def _dims(model: ModelProto) -> list[TensorShapeProto.Dimension]:
    graphs = [each for each in messages(model) if isinstance(each, GraphProto)]
    infos = (info for graph in graphs for info in (*graph.input, *graph.value_info, *graph.output))
    return [dim for info in infos for dim in info.type.tensor_type.shape.dim]


def _as_inputs(graph: GraphProto, names: set[str]) -> None:
    inputs = {each.name for each in graph.input}
    for position in reversed(range(len(graph.initializer))):
        if (tensor := graph.initializer[position]).name in names:
            if tensor.name not in inputs:
                graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
            del graph.initializer[position]
