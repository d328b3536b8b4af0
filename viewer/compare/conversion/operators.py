"""Says which ONNX operators a node performs, and whether two models are a source and its conversion."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

from viewer.formats.document import Document
from viewer.formats.onnx import Source
from viewer.ir import Model, Node, Value
from viewer.ir.constants import constant_elements
from viewer.ir.dialect import Dialect

_BLOCKED = "com.microsoft.nchwc"
_FUSED = {
    "FusedConv": ("Conv",),
    "NhwcFusedConv": ("Conv",),
    "NhwcMaxPool": ("MaxPool",),
    "Upsample": ("Resize",),
    "QLinearConv": ("Conv",),
    "FusedGemm": ("Gemm",),
    "QGemm": ("Gemm",),
    "FusedMatMul": ("MatMul",),
    "QLinearMatMul": ("MatMul",),
    "QLinearAdd": ("Add",),
    "QLinearMul": ("Mul",),
    "QLinearAveragePool": ("AveragePool",),
    "QLinearGlobalAveragePool": ("GlobalAveragePool",),
    "QLinearSoftmax": ("Softmax",),
    "SkipLayerNormalization": ("Add", "LayerNormalization"),
    "SkipSimplifiedLayerNormalization": ("Add", "SimplifiedLayerNormalization"),
    "BiasGelu": ("Add", "Gelu"),
    "ReorderInput": ("Identity",),
    "ReorderOutput": ("Identity",),
}
_LINEAR_SLOTS = {"QLinearConv": (3, 8), "QLinearMatMul": (3,), "QGemm": (3, 6)}


class OnnxOperators(Dialect):
    """The standard operators, and those into which ONNX Runtime's optimiser fuses them."""

    def onnx_operators(self, node: Node) -> tuple[str, ...]:
        if node.function is not None or (node.domain and not node.domain.startswith("com.microsoft")):
            return ()
        if node.op_type == "QuickGelu" and node.setting("alpha") == 1:
            return ("Sigmoid", "Mul")
        operators = _FUSED.get(node.op_type, (node.op_type,))
        if operators == ("Conv",) and node.op_type not in _LINEAR_SLOTS and node.input(3):
            operators += ("Add",)
        activation = node.setting("activation") if node.domain else None
        return (*operators, activation) if activation and isinstance(activation, str) else operators

    def onnx_setting(self, node: Node, name: str) -> Any:
        if name in ("min", "max") and node.attribute(name) is None:
            at = int(name == "max")
            if node.op_type != "Clip":
                return next(iter(node.setting("activation_params", ())[at:]), None)
            if (bound := node.input(1 + at)) is None:
                return (-math.inf, math.inf)[at]
            return next(iter(constant_elements(bound, defaults="never") or ()), None)
        return node.setting(name, "nearest" if name == "mode" else None)

    def source_names(self, node: Node) -> tuple[str, ...]:
        return (node.name.removesuffix("_nchwc"),) if is_blocked(node) else ()

    def weight_slots(self, node: Node) -> tuple[int, ...]:
        """List the slots of the weight and the bias of a convolution or a matrix product."""
        return _LINEAR_SLOTS.get(node.op_type, (1, 2))

    def weight_axes(self, node: Node, slot: int) -> tuple[int, ...] | None:
        return (1, 0) if slot in (1, 3) and node.setting("transB") else None


def dialect_of(model: Model) -> Dialect:
    return model.dialect or OnnxOperators()


def is_blocked(node: Node) -> bool:
    """Tell whether the node keeps channels in blocks (NCHWc), in its weights and its result."""
    return node.domain == _BLOCKED and node.op_type != "ReorderOutput"


def blocked_values(nodes: Iterable[Node]) -> set[Value]:
    """Find the values in NCHWc layout, which ordinary nodes pass on. The nodes are in execution order."""
    found: set[Value] = set()
    for node in nodes:
        if is_blocked(node) or (node.domain != _BLOCKED and not found.isdisjoint(node.inputs)):
            found.update(filter(None, node.outputs))
    return found


def is_channel_scale(node: Node) -> bool:
    """Tell whether the node is the depthwise 1x1 convolution that stands for a BatchNormalization."""
    weight = node.input(1) if is_blocked(node) and node.op_type == "Conv" else None
    is_plain = not any(node.setting("pads", ())) and set(node.setting("strides", ())) <= {1}
    return bool(
        weight
        and weight.initializer
        and weight.initializer.shape[1:] == (1, 1, 1)
        and is_plain
        and node.setting("group", 1) > 1
    )


def skip_bias(node: Node) -> Value | None:
    """Return the bias that a fused skip connection and norm took from the layer before its first input."""
    slot = {"SkipLayerNormalization": 4, "SkipSimplifiedLayerNormalization": 3}.get(node.op_type)
    return node.input(slot) if slot and node.domain == "com.microsoft" else None


def operator_label(node: Node) -> str:
    return f"NCHWc {node.op_type}" if is_blocked(node) and node.op_type != "ReorderInput" else node.op_type


def _is_converted(document: Document) -> bool:
    model = document.model
    if not isinstance(document, Source) or model.dialect is not None:
        return True
    # ONNX Runtime imports all its domains into a model that it saves.
    return _BLOCKED in model.opsets and any(node.domain.startswith("com.microsoft") for node in model.nodes)


def conversion_order(old: Document, new: Document) -> int:
    """Return 1 if `new` is the converted model, -1 if `old` is, and 0 for two ordinary ONNX models."""
    ranks = [_is_converted(each) + (not isinstance(each, Source)) for each in (old, new)]
    return 0 if ranks[0] == ranks[1] < 2 else 1 if ranks[1] >= ranks[0] else -1
