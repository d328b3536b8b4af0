"""Count a run's multiply-accumulates, where that can be done exactly. Biases are not counted."""

from __future__ import annotations

import math

import onnx

from viewer.analysis.shapes import Shapes
from viewer.analysis.shapes.calls import expandable_functions
from viewer.model import Calls, Graph, Model, Node, Value

_COUNTED = frozenset({"Conv", "ConvTranspose", "MatMul", "Gemm"})
_UNCOUNTED = frozenset(
    {
        "AffineGrid",
        "Attention",
        "CausalConvWithState",
        "ConvInteger",
        "DFT",
        "DeformConv",
        "Det",
        "Einsum",
        "GRU",
        "LSTM",
        "LinearAttention",
        "MatMulInteger",
        "QLinearConv",
        "QLinearMatMul",
        "RNN",
        "STFT",
    }
)


class _UnknownError(Exception):
    pass


def count_macs(model: Model, shapes: Shapes) -> int | None:
    """None when a size is not a number, or when some would be left out of the count."""
    try:
        return _Counter(model, shapes).graph(model.main, ())
    except _UnknownError:
        return None


class _Counter:
    def __init__(self, model: Model, shapes: Shapes) -> None:
        self._shapes = shapes
        self._functions = set(expandable_functions(model.main))

    def graph(self, graph: Graph, calls: Calls) -> int:
        return sum(self._node(node, calls) for node in graph.nodes)

    def _node(self, node: Node, calls: Calls) -> int:
        if node.function is not None:
            if node.function not in self._functions:
                raise _UnknownError
            return self.graph(node.function, (*calls, node))
        if node.domain or node.op_type in _UNCOUNTED or not onnx.defs.has(node.op_type):
            raise _UnknownError
        # How often a body runs depends on the data.
        if any(self.graph(body, calls) for body in node.subgraphs):
            raise _UnknownError
        return self._product(node, calls) if node.op_type in _COUNTED else 0

    def _product(self, node: Node, calls: Calls) -> int:
        if len(node.inputs) < 2 or not node.outputs:
            raise _UnknownError
        first, second, result = (self._dims(v, calls) for v in (*node.inputs[:2], node.outputs[0]))
        if not first or not second:
            raise _UnknownError
        if node.op_type == "Conv":
            return math.prod(result) * math.prod(second[1:])
        if node.op_type == "ConvTranspose":
            return math.prod(first) * math.prod(second[1:])
        if node.op_type == "Gemm":
            # M x K, whichever way it is transposed, times N.
            return math.prod(first) * math.prod(result[-1:])
        return math.prod(result) * first[-1]

    def _dims(self, value: Value | None, calls: Calls) -> list[int]:
        known = self._shapes.of(value, calls) if value else None
        if known is None or known.shape is None:
            raise _UnknownError
        sizes = [dim for dim in known.shape if isinstance(dim, int)]
        if len(sizes) < len(known.shape):
            raise _UnknownError
        return sizes
