"""Folds BatchNormalization into the weights of the Conv, ConvTranspose or Gemm before it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from viewer.edit.changes.change import Edit, EditReport
from viewer.edit.changes.interface import remove_from_inputs, removed_inputs_text
from viewer.edit.changes.pruning import Pruning, rename_sharded, require_unique_names
from viewer.edit.draft import Draft
from viewer.edit.protos import remove_where
from viewer.heartbeat import send_heartbeat
from viewer.ir import Graph
from viewer.ir.text import counted
from viewer.lint.batch_norm import FoldableNorm, foldable_norms

_NOUN = "BatchNormalization node"
_DEFAULT_EPSILON = 1e-5
_ADVICE = "Add --fold-batch-norm"

_WeightAndBias = tuple[NDArray[Any], NDArray[Any]]


class FoldBatchNorm(Edit, tag="fold_batch_norm"):
    def apply(self, draft: Draft, report: EditReport) -> None:
        report.warnings[:] = [warning for warning in report.warnings if _ADVICE not in warning]
        count, removed = 0, list[str]()
        # A fold can put the next BatchNormalization directly after the layer.
        while folded := _fold_all(draft, removed):
            count += folded
        done = f"Folded {counted(count, _NOUN)} into weights." if count else f"Folded no {_NOUN}."
        report.done.append(done)
        if removed:
            report.warnings.append(removed_inputs_text(removed))
        if left := foldable_norms(draft.source):
            report.warnings.append(
                f"Left {counted(len(left), _NOUN)}, because the folded weights would not be finite, "
                "or would be too small for their type."
            )


def advise_folding(draft: Draft, report: EditReport) -> None:
    """Warn of the foldable nodes that simplifying left. A later FoldBatchNorm withdraws the warning."""
    if left := foldable_norms(draft.source):
        has_defaults = any(each.defaults for each in left)
        reason = ", because weights that are also inputs are not changed" * has_defaults
        effect = ", which removes those weights from the inputs" * has_defaults
        nodes = counted(len(left), f"foldable {_NOUN}")
        report.warnings.append(f"Simplifying left {nodes}{reason}. {_ADVICE}{effect}.")


def _fold_all(draft: Draft, removed: list[str]) -> int:
    """Fold the nodes that are foldable now, and add the inputs that this removes to `removed`."""
    pairs = foldable_norms(draft.source)
    results = {pair.norm.index: made for pair in pairs if (made := _folded_weights(draft, pair))}
    if not results:
        return 0
    require_unique_names(draft)
    if names := [value.name for pair in pairs if pair.norm.index in results for value in pair.defaults]:
        removed += names
        remove_from_inputs(draft, set(names))
        pairs = foldable_norms(draft.refresh())
    pairs = [pair for pair in pairs if pair.norm.index in results]
    pruning = Pruning(draft)
    added = [each for pair in pairs for each in _rewire(draft, pruning, pair, results[pair.norm.index])]
    pruning.finish(still_made=[value for pair in pairs for value in pair.norm.outputs if value])
    for graph, name, array in added:
        draft.add_tensor(graph, name, array)
    draft.refresh()
    return len(pairs)


def _folded_weights(draft: Draft, pair: FoldableNorm) -> _WeightAndBias | None:
    """Compute the new weight and bias in float64. Return None if the weight's type cannot hold them."""
    send_heartbeat()
    layer, norm = pair.layer, pair.norm
    weight, *biases = (draft.array(pair.operands[value]) for value in layer.inputs[1:3] if value)
    scale, shift, mean, variance = (
        draft.array(pair.operands[value]).astype(np.float64) for value in norm.inputs[1:] if value
    )
    bias = biases[0].astype(np.float64) if biases else np.zeros_like(mean)
    with np.errstate(all="ignore"):
        factor = scale / np.sqrt(variance + norm.setting("epsilon", _DEFAULT_EPSILON))
        if layer.op_type == "Gemm":
            exact = weight * (factor[:, None] if layer.setting("transB", 0) else factor)
            bias = bias * layer.setting("beta", 1.0)
        elif layer.op_type == "Conv":
            exact = weight * factor.reshape(-1, *[1] * (weight.ndim - 1))
        else:
            # The weight is [C, M / group, ...], so the group of an output channel is along the first axis.
            groups = layer.setting("group", 1)
            grouped = weight.reshape(groups, len(weight) // groups, weight.shape[1], -1)
            exact = (grouped * factor.reshape(groups, 1, -1, 1)).reshape(weight.shape)
        made = exact.astype(weight.dtype), ((bias - mean) * factor + shift).astype(weight.dtype)
        is_precise = np.abs(made[0] - exact).max() <= np.finfo(weight.dtype).eps * np.abs(exact).max()
    return made if is_precise and all(np.isfinite(each).all() for each in made) else None


def _rewire(
    draft: Draft, pruning: Pruning, pair: FoldableNorm, arrays: _WeightAndBias
) -> list[tuple[Graph, str, NDArray[Any]]]:
    """Make the layer produce the BatchNormalization's output. Return the tensors that it then needs."""
    layer, norm = pair.layer, pair.norm
    weight, bias, between, result = layer.input(1), layer.input(2), norm.inputs[0], norm.outputs[0]
    assert weight and between and result
    for node in (layer, norm):
        for slot in range(1, len(node.inputs)):
            pruning.rewire(node, slot, None)
    pruning.remove_keeping_inputs(norm)
    pruning.forget_type(between)
    # Weights keep their names where they can, so that a comparison shows them as changed.
    if bias and not pruning.is_read(bias):
        bias_graph, bias_name = bias.graph, bias.name
    else:
        bias_graph, bias_name = layer.graph, pruning.fresh_name(f"{weight.name.removesuffix('.weight')}.bias")
    proto = draft.node_proto(layer)
    proto.input[2:], proto.output[0] = [bias_name], result.name
    remove_where(proto.attribute, lambda attribute: attribute.name == "beta")
    rename_sharded(proto, {between.name: result.name, **({bias.name: bias_name} if bias else {})})
    return [(weight.graph, weight.name, arrays[0]), (bias_graph, bias_name, arrays[1])]
