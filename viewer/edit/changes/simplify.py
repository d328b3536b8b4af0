"""Simplification by onnxslim, which is an extra."""

from __future__ import annotations

import contextlib
import io
from importlib.util import find_spec
from typing import Any

from onnx import GraphProto, ModelProto, TensorProto, TensorShapeProto, helper

from viewer.analysis.findings.waste.foldable import is_stored
from viewer.analysis.runtime.expanding import constant_nodes, refuse_excess
from viewer.analysis.runtime.libraries import import_runtime, is_installed
from viewer.analysis.shapes.calls import constant_tensor
from viewer.analysis.shapes.inputs import is_symbol
from viewer.edit.changes.change import Change, Report, refusal
from viewer.edit.changes.pruning import require_plain_wiring
from viewer.edit.changes.waste.superseded import remove_superseded
from viewer.edit.draft import Draft
from viewer.edit.walk import messages
from viewer.errors import ViewerError, install_command
from viewer.model.text import counted
from viewer.reader.fields import text

_LARGEST_FOLDED = 1 << 20
"""In bytes. Without a limit, a ConstantOfShape or an Expand is written out in full."""
_MOST_LOADED = 1 << 30
"""onnxslim makes several copies of what it is given, and cannot pass on 2 GB."""
_MOST_TURNS = 1_000_000
_MADE_UP = "unnamed_size_"


class Simplify(Change, tag="simplify"):
    def apply(self, draft: Draft, report: Report) -> None:
        slim, before = _onnxslim(), len(draft.source.model.nodes)
        remove_superseded(draft, ("dead-node", "unused-initializer"))
        require_plain_wiring(draft)
        _refuse_live_dropout(draft)
        model = draft.source.model
        refuse_excess(model, draft.shapes())
        _refuse_long_loops(draft)
        if draft.proto.training_info or any(
            getattr(g, "sparse_initializer", ()) for g in draft.source.protos.graphs
        ):
            raise refusal("onnxslim loses sparse initializers and training graphs. Remove the waste instead.")
        inputs = [value.name for value in model.main.inputs]
        # onnxslim would take an input's default for a constant.
        hidden = {value.name for value in model.main.inputs if value.initializer}
        weights = {v.name: v.initializer.nbytes or 0 for v in model.main.values if v.initializer}
        if sum(weights.values()) > _MOST_LOADED:
            hidden.update(name for name, size in weights.items() if size > _LARGEST_FOLDED)
            report.warnings.append(
                "In a model this large, nothing is folded or fused into weights over 1 MB."
            )
        whole = _with_weights(draft, hidden)
        _forget_stale_shapes(draft, whole)
        _name_unknown_dims(whole)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                is_old = model.opsets.get("", 0) < 7  # Its inference gives nothing back for these.
                simple = slim(whole, size_threshold=_LARGEST_FOLDED, no_shape_infer=is_old)
        except MemoryError:
            raise
        except Exception as error:  # It has no class of its own.
            reason = " ".join(str(error).split())[:300] or type(error).__name__
            raise refusal(
                f"onnxslim could not simplify this model: {reason}. Remove the waste instead."
            ) from None
        for dim in _dims(simple):
            if _MADE_UP in text(dim.dim_param):
                dim.ClearField("dim_param")
        _adopt(draft.proto, simple, inputs, hidden)
        after = len(draft.refresh().model.nodes)
        report.done.append(f"Simplified with onnxslim, from {counted(before, 'node')} to {after:,}.")


def _refuse_long_loops(draft: Draft) -> None:
    for node in constant_nodes(draft.source.model):
        trips = node.inputs[0] if node.op_type == "Loop" else None
        for turns in (trips and draft.shapes().contents(trips)) or ():
            if isinstance(turns, int) and turns > _MOST_TURNS:
                raise refusal(
                    f"onnxslim would run up to {turns:,} turns of a constant Loop. Remove the waste instead."
                )


def _refuse_live_dropout(draft: Draft) -> None:
    for node in draft.source.model.nodes:
        mode = node.inputs[2] if node.op_type == "Dropout" and not node.domain and node.inputs[2:] else None
        if mode and not ((flag := is_stored(mode) and constant_tensor(mode)) and flag.elements() == [False]):
            raise refusal("onnxslim drops a Dropout even in training mode. Remove the waste instead.")


def _onnxslim() -> Any:
    if find_spec("onnxslim") is None:
        raise ViewerError(
            "missing_extra", f"Simplifying needs onnxslim. Install it: {install_command('onnxslim')}"
        )
    if is_installed("onnxruntime"):
        import_runtime("onnxruntime")  # onnxslim would import it with its telemetry on.
    from onnxslim import slim

    return slim


def _with_weights(draft: Draft, hidden: set[str]) -> ModelProto:
    whole = ModelProto()
    whole.CopyFrom(draft.proto)
    _as_inputs(whole.graph, hidden)
    for tensor in messages(whole):
        if isinstance(tensor, TensorProto) and tensor.data_location == TensorProto.EXTERNAL:
            data = draft.whole(tensor)
            for field in ("external_data", "data_location", "dims"):
                tensor.ClearField(field)
            tensor.MergeFrom(data)
    return whole


def _forget_stale_shapes(draft: Draft, whole: ModelProto) -> None:
    """onnxslim believes a stored shape, and would build in a size from before an input became dynamic."""
    stale = {
        value.name
        for value in draft.source.model.values
        if value.producer and value.declared and value.declared != draft.shapes().of(value)
    }
    for graph in [each for each in messages(whole) if isinstance(each, GraphProto)]:
        for info in (*graph.value_info, *graph.output):
            if info.name in stale and info.type.HasField("tensor_type"):
                info.type.tensor_type.ClearField("shape")


def _name_unknown_dims(whole: ModelProto) -> None:
    """onnxslim takes all dims called "?" to be equal, and -1 for a size."""
    for number, dim in enumerate(_dims(whole)):
        if dim.dim_value < 0 or (not dim.HasField("dim_value") and not is_symbol(text(dim.dim_param))):
            dim.dim_param = f"{_MADE_UP}{number}"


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


def _adopt(model: ModelProto, simple: ModelProto, inputs: list[str], hidden: set[str]) -> None:
    """Takes the new nodes and tensors. The interface, the metadata and unknown fields stay the model's."""
    graph = model.graph
    nodes = {tuple(node.output): node for node in graph.node}
    for node in simple.graph.node:
        if (old := nodes.get(tuple(node.output))) and old.op_type == node.op_type:
            if old.doc_string:
                node.doc_string = old.doc_string
            if not node.metadata_props:
                node.metadata_props.extend(old.metadata_props)
    simple.graph.initializer.extend(each for each in graph.initializer if each.name in hidden)
    for position in reversed(range(len(graph.input))):
        if graph.input[position].name not in inputs:
            del graph.input[position]
    for field in ("node", "initializer", "value_info"):
        graph.ClearField(field)
        for each in getattr(simple.graph, field):
            getattr(graph, field).add().CopyFrom(each)
    if model.ir_version < 4:  # There, every weight would have to be an input.
        model.ir_version = 4
    domains = {each.domain or "ai.onnx" for each in model.opset_import}
    model.opset_import.extend(e for e in simple.opset_import if (e.domain or "ai.onnx") not in domains)
