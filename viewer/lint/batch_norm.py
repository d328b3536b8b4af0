"""Finds each BatchNormalization that can be folded into the weights of the node before it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from viewer.formats.onnx import Source
from viewer.ir import Node, Tensor, Value
from viewer.ir.constants import constant_tensor, skip_copies
from viewer.ir.text import counted
from viewer.lint.finding import Finding, found
from viewer.lint.waste.unused import annotated, graph_outputs

_FLOATS = ("float16", "float32", "float64")
_OLDEST_OPSET = 7
"""Before this opset, BatchNormalization trains by default, and Gemm broadcasts only when told to."""
_MOST_COPIES = 4
_SETTINGS = {
    "BatchNormalization": {"epsilon": "float", "training_mode": "int", "spatial": "int"},
    "Conv": {},
    "ConvTranspose": {"group": "int"},
    "Gemm": {"beta": "float", "transB": "int"},
}
"""The attributes on which the folded weights depend, and their types."""


class FoldableNorm(NamedTuple):
    layer: Node
    """A Conv, ConvTranspose or Gemm."""
    norm: Node
    operands: dict[Value, Tensor]
    """The tensor that each constant operand of the two nodes holds."""
    defaults: list[Value]
    """The model's inputs whose defaults supply those tensors. After folding they cannot be overridden."""


def foldable_norms(source: Source) -> list[FoldableNorm]:
    """List the foldable nodes, judging by the graph alone. No weight is read."""
    model = source.model
    norms = [node for node in model.nodes if node.op_type == "BatchNormalization" and _is_inference(node)]
    if not norms or source.proto.training_info:
        return []
    kept = graph_outputs(model) | annotated(model)
    return [each for norm in norms if (each := _foldable(norm, kept))]


def batch_norm_findings(source: Source) -> Iterator[Finding]:
    if not (pairs := foldable_norms(source)):
        return
    layers = " or ".join(sorted({pair.layer.op_type for pair in pairs}))
    message = (
        f"{counted(len(pairs), 'BatchNormalization node')} can be folded into the weights of the "
        f"preceding {layers}."
    )
    if defaults := {value for pair in pairs for value in pair.defaults}:
        message += (
            f" Folding removes {counted(len(defaults), 'initializer')} from the model's inputs, "
            "which a caller can then no longer override."
        )
    yield found("foldable-batch-norm", message, *(pair.norm for pair in pairs))


def _is_standard(node: Node) -> bool:
    """Tell whether a node is one of the standard operators here, with settings that no call can change."""
    if node.domain or node.function or node.op_type not in _SETTINGS:
        return False
    types = _SETTINGS[node.op_type]
    return not any(a.name in types and (a.reference or a.type != types[a.name]) for a in node.attributes)


def _is_inference(norm: Node) -> bool:
    if not _is_standard(norm) or norm.graph.opsets.get("", 0) < _OLDEST_OPSET:
        return False
    # Before opset 14, further outputs are what selects training mode.
    has_one_output = bool(norm.outputs and norm.outputs[0]) and not any(norm.outputs[1:])
    return has_one_output and not norm.setting("training_mode", 0) and bool(norm.setting("spatial", 1))


def _foldable(norm: Node, kept: set[Value]) -> FoldableNorm | None:
    between = norm.input(0)
    layer = between.producer if between else None
    if layer is None or layer.graph is not norm.graph or layer.op_type == norm.op_type:
        return None
    weight, bias = layer.input(1), layer.input(2)
    if not _is_standard(layer) or len(layer.outputs) != 1 or len(norm.inputs) != 5:
        return None
    # Another reader needs the result as it is now, and a shared weight would be stored twice.
    if any(value is None or len(value.uses) != 1 or value in kept for value in (between, weight)):
        return None
    operands, defaults = {}, []
    for value in (weight, *norm.inputs[1:], *([bias] if bias else [])):
        # PyTorch stores equal vectors once, and copies them with Identity.
        stored = value if value is weight else skip_copies(value, _MOST_COPIES)
        tensor = constant_tensor(stored, defaults="fixed_shape") if stored else None
        if not (value and stored and tensor) or tensor.dtype not in _FLOATS or stored in kept:
            return None
        if tensor.stored_count is not None:
            return None
        operands[value] = tensor
        defaults += [stored] if stored.is_input else []
    shapes = [operands[value].shape for value in (weight, *norm.inputs[1:], bias) if value]
    return FoldableNorm(layer, norm, operands, defaults) if _shapes_fit(layer, shapes) else None


def _shapes_fit(layer: Node, shapes: list[tuple[int, ...]]) -> bool:
    """Check the shapes of the weight, the four vectors of the BatchNormalization, and the bias if any."""
    weight, vectors, biases = shapes[0], shapes[1:5], shapes[5:]
    if layer.op_type == "Gemm":
        channels = weight[0 if layer.setting("transB", 0) else 1] if len(weight) == 2 else 0
        biases = [each for each in biases if len(each) > 2 or each[-1:] not in ((), (1,), (channels,))]
    elif len(weight) < 3:
        return False
    elif layer.op_type == "ConvTranspose":
        groups = layer.setting("group", 1)
        channels = weight[1] * groups if groups > 0 and weight[0] % groups == 0 else 0
    else:
        channels = weight[0]
    return min(channels, *weight) > 0 and all(shape == (channels,) for shape in (*vectors, *biases))
