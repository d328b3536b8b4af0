"""What TFLite's operators mean, for the analyses that every format shares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from viewer.formats.tflite import operators
from viewer.formats.tflite.boxes import box_attributes
from viewer.formats.tflite.macs import count_macs, count_trips
from viewer.formats.tflite.names import fused_names
from viewer.formats.tflite.operators import DOMAIN, ONNX_OPERATORS
from viewer.formats.tflite.tensors import Scales
from viewer.ir import Attribute, Graph, Node, Value
from viewer.ir.dialect import Dialect, Dims, OperandNames, PortBinding, Quantisation

_CHANNELS_LAST = frozenset(
    "Conv ConvTranspose MaxPool AveragePool LpPool Resize LRN DepthToSpace SpaceToDepth".split()  # noqa: SIM905
)
_KEEP_LAYOUT = frozenset(
    """Add Sub Mul Div Max Min Sum Pow Sqrt Exp Log Abs Neg Relu Clip LeakyRelu PRelu Elu Gelu HardSwish
    Sigmoid Tanh Softmax Pad Concat Split Slice ReduceMean ReduceMax ReduceSum Cast QuantizeLinear
    DequantizeLinear""".split()  # noqa: SIM905
)
_IMPLIED: dict[str, dict[str, object]] = {
    "RELU6": {"min": 0, "max": 6},
    "RELU_N1_TO_1": {"min": -1, "max": 1},
    "RELU_0_TO_1": {"min": 0, "max": 1},
    "RESIZE_BILINEAR": {"mode": "linear"},
    "RESIZE_NEAREST_NEIGHBOR": {"mode": "nearest"},
}
"""The ONNX attributes that the name of an operator or of a fused activation implies."""


class TFLiteDialect(Dialect):
    def __init__(self) -> None:
        self.scales: dict[Value, Scales] = {}
        self.signature_names: dict[Value, str] = {}
        self._images: dict[Graph, set[Value]] = {}

    def onnx_operators(self, node: Node) -> tuple[str, ...]:
        if node.domain != DOMAIN:
            return operators.FLEX_OPERATORS.get(node.op_type, ())
        if not (performed := ONNX_OPERATORS.get(node.op_type, ())):
            return ()
        if node.op_type == "DEQUANTIZE" and _dtype(node.input(0)) == "float16":
            return ("Cast",)
        if performed[0] in ("LSTM", "RNN"):
            return performed  # Their activation is part of the cell.
        return performed + ONNX_OPERATORS.get(node.setting("fused_activation_function", ""), ())

    def onnx_setting(self, node: Node, name: str) -> Any:
        implied = _IMPLIED.get(node.setting("fused_activation_function", node.op_type), {})
        return implied.get(name, node.setting(name))

    def operand_names(self, node: Node) -> OperandNames:
        if node.domain != DOMAIN:
            return OperandNames()
        outputs = operators.OUTPUTS.get(node.op_type, ("output",) if len(node.outputs) == 1 else ())
        return OperandNames([name.removeprefix("*") for name in _inputs(node)], outputs)

    def box_attributes(self, node: Node) -> Sequence[Attribute]:
        return box_attributes(node) if node.domain == DOMAIN else node.attributes

    def weight_slots(self, node: Node) -> Sequence[int]:
        if node.domain != DOMAIN or node.subgraphs or node.op_type in ("CONCATENATION", "ADD_N"):
            # As in ONNX, a tensor counts unless its use shows that it is not learned.
            return range(len(node.inputs))
        return [slot for slot, name in enumerate(_inputs(node)) if name.startswith("*")]

    def macs(self, node: Node, dims: Dims) -> int | None:
        if node.domain != DOMAIN:
            return 0 if node.op_type in operators.FLEX_OPERATORS else None
        return count_macs(node, dims, _inputs(node))

    def is_call(self, node: Node) -> bool:
        return node.op_type in ("CALL", "CALL_ONCE", "STABLEHLO_COMPOSITE")

    def trip_count(self, node: Node, dims: Dims) -> int | None:
        return count_trips(node)

    def body_ports(self, body: Graph) -> tuple[list[PortBinding], list[PortBinding]] | None:
        node = body.parent
        if node is None or node.op_type != "IF" or node.domain != DOMAIN:
            return None
        if (len(body.inputs) + 1, len(body.outputs)) != (len(node.inputs), len(node.outputs)):
            return None
        inputs = [PortBinding("", slot) for slot in range(1, len(node.inputs))]
        return inputs, [PortBinding("result", slot) for slot in range(len(node.outputs))]

    def quantisation(self, value: Value) -> Quantisation | None:
        if (found := self.scales.get(value)) is None:
            return None
        zero_points = np.broadcast_to(found.zero_points, found.scales.shape)
        return Quantisation([float(str(scale)) for scale in found.scales], zero_points.tolist(), found.axis)

    def passes_weight(self, node: Node) -> bool:
        return node.domain == DOMAIN and node.op_type in ("DEQUANTIZE", "DENSIFY")

    def source_names(self, node: Node) -> Sequence[str]:
        outputs = [value for value in node.outputs if value]
        names = [name for value in outputs for name in fused_names(value.name)]
        return names + [self.signature_names[value] for value in outputs if value in self.signature_names]

    def weight_axes(self, node: Node, slot: int) -> tuple[int, ...] | None:
        if node.op_type == "BATCH_MATMUL" and slot == 1 and node.setting("adj_y") in (1, "true"):
            rank = _rank(weight) if (weight := node.input(1)) else 0
            return (*range(rank - 2), rank - 1, rank - 2) if rank > 1 else None
        return operators.WEIGHT_AXES.get(node.op_type) if node.domain == DOMAIN and slot == 1 else None

    def value_axes(self, value: Value) -> tuple[int, ...] | None:
        if value.graph not in self._images:
            self._images[value.graph] = self._find_images(value.graph)
        rank = _rank(value)
        return (0, rank - 1, *range(1, rank - 1)) if value in self._images[value.graph] else None

    def _find_images(self, graph: Graph) -> set[Value]:
        """Find the values whose channels are last: those of spatial operators, and what keeps their axes."""
        kinds = {node: next(iter(self.onnx_operators(node)), "") for node in graph.nodes}
        waiting = [
            value
            for node, kind in kinds.items()
            if kind in _CHANNELS_LAST
            for value in (node.input(2 if kind == "ConvTranspose" else 0), *node.outputs)
            if value and _rank(value) > 3
        ]
        found: set[Value] = set()
        while waiting:
            found.add(value := waiting.pop())
            for node in (value.producer, *(use.node for use in value.uses)):
                if node and kinds.pop(node, "") in _KEEP_LAYOUT:
                    near = filter(None, (*node.inputs, *node.outputs))
                    waiting += [each for each in near if _rank(each) == _rank(value) and each not in found]
        return found


def _inputs(node: Node) -> Sequence[str]:
    if node.op_type == "LSTM" and node.setting("kernel_type") == "BASIC":
        return operators.BASIC_LSTM_INPUTS
    return operators.INPUTS.get(node.op_type, ())


def _dtype(value: Value | None) -> str | None:
    return value.declared.dtype if value and value.declared else None


def _rank(value: Value | None) -> int:
    return len(value.declared.shape or ()) if value and value.declared else 0
