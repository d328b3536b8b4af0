"""Assume a batch of one for a model that has stored shapes and no shape inference.

A dynamic first axis need not be the batch: a Reshape may have joined it with others. So the batch is
followed from the inputs, through the nodes that certainly keep it.
"""

from __future__ import annotations

import math
from dataclasses import replace

from viewer.cost.answers import Assumed
from viewer.cost.run import GraphCost
from viewer.grouping.roles.region import ACTIVATIONS, NORMS, words
from viewer.ir import CallStack, Keys, Model, Node, Value, ValueType
from viewer.shapes.table import DeclaredShapes

DIMS = {"batch": 1}

_KEEPS_AXIS = (ACTIVATIONS | NORMS) | words(
    """Abs ArgMax ArgMin AveragePool Cast Conv ConvTranspose DepthToSpace DequantizeLinear Exp Identity Log
    LogSoftmax LpNormalization LRN MaxPool MeanVarianceNormalization Neg QuantizeLinear ReduceMax ReduceMean
    ReduceMin ReduceSum Softmax SpaceToDepth Sqrt"""
)
_BROADCASTS = words("Add Div Max Min Mul Pow Sub")
_KEEPS_COUNT = words("Flatten Reshape Squeeze Transpose Unsqueeze")


class OneSampleShapes(DeclaredShapes):
    def __init__(self, batched: set[Value]) -> None:
        self._batched = batched

    def of(self, value: Value, calls: CallStack = ()) -> ValueType | None:
        known = super().of(value, calls)
        return replace(known, shape=(1, *_sample(value))) if known and value in self._batched else known


def one_sample_shapes(model: Model) -> OneSampleShapes | None:
    """Return None unless the inputs have a dynamic first axis, and no other dynamic one."""
    batched = {value for value in model.main.inputs if _dims(value) is None}
    if not batched or not all(map(_sample, batched)):
        return None
    for node in model.main.sorted_nodes:
        dynamic = [value for value in node.inputs if value and _dims(value) is None]
        if dynamic and batched.issuperset(dynamic):
            batched.update(v for v in node.outputs if v and _sample(v) and _keeps_batch(node, dynamic, v))
    return OneSampleShapes(batched)


def assumed_cost(cost: GraphCost, keys: Keys) -> Assumed:
    peak_key = keys.of(cost.peak_node) if cost.peak_node and cost.peak.value is not None else None
    return Assumed(DIMS, list(DIMS), cost.macs.total(keys), cost.peak.total(keys), peak_key, None)


def _keeps_batch(node: Node, dynamic: list[Value], result: Value) -> bool:
    operator, taken, given = node.onnx_type, _sample(dynamic[0]), _sample(result)
    fixed = [dims for value in node.inputs if value and (dims := _dims(value)) is not None]
    same_rank = all(len(_sample(value)) == len(given) for value in dynamic)
    if operator in _KEEPS_COUNT:
        return math.prod(taken) == math.prod(given)
    if operator in _BROADCASTS:
        return same_rank and all(len(dims) <= len(given) or dims[0] == 1 for dims in fixed)
    if operator == "Concat":
        return same_rank and taken != given  # So it joins along another axis.
    if operator == "Pad":
        # Whether the amounts are listed by axis or by side, those of the first axis are among the first two.
        amounts = [v.initializer if v else None for v in node.inputs[1:] if v is None or _dims(v) != ()]
        return bool(amounts) and all(each and (each.elements() or [])[:2] == [0, 0] for each in amounts)
    if operator in ("MatMul", "Gemm"):
        if not fixed:
            return same_rank and len(given) > 1
        # A dense layer may flatten its input, so compare the rows of one sample.
        rows = math.prod(given[:-1])
        is_dense = dynamic == node.inputs[:1] and len(fixed[0]) == 2
        return is_dense and math.prod(taken) * given[-1] == rows * math.prod(fixed[0])
    return operator in _KEEPS_AXIS


def _dims(value: Value) -> tuple[int, ...] | None:
    """Return a value's shape if it is fixed."""
    if value.initializer:
        return value.initializer.shape
    shape = value.declared.shape if value.declared else None
    dims = tuple(dim for dim in shape or () if isinstance(dim, int))
    return dims if dims == shape else None


def _sample(value: Value) -> tuple[int, ...]:
    """Return the dims after the first, if only the first is dynamic. Otherwise return none."""
    shape = (value.declared.shape if value.declared else None) or (0,)
    dims = tuple(dim for dim in shape[1:] if isinstance(dim, int))
    return dims if dims == shape[1:] and not isinstance(shape[0], int) else ()
