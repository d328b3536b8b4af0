"""Finds a Transpose that a later Transpose undoes. Conversion between NCHW and NHWC leaves such pairs."""

from __future__ import annotations

from typing import NamedTuple

from viewer.ir import Model, Node, Value
from viewer.ir.constants import constant_tensor
from viewer.lint.waste.foldable import SMALL, is_stored
from viewer.lint.waste.unused import annotated, graph_outputs

_BY_ELEMENT = frozenset(
    """Abs Add Cast Ceil Celu Clip Div Elu Erf Exp Floor Gelu HardSigmoid HardSwish Identity LeakyRelu Log Max
    Min Mish Mul Neg Pow PRelu Reciprocal Relu Round Selu Sigmoid Sign Softplus Softsign Sqrt Sub
    Tanh""".split()  # noqa: SIM905
)
_NUMPY_BROADCASTING = 7


class TransposePair(NamedTuple):
    first: Node
    """The earlier Transpose. It can be removed unless `is_shared`."""
    second: Node
    between: tuple[Node, ...]
    """The elementwise nodes between the two, which are kept."""
    constants: tuple[Value, ...]
    """The non-scalar constant operands of `between`, which must be transposed when the pair is removed."""
    is_shared: bool
    """Whether something else reads the output of `first`. If so, `between` is empty."""


def transpose_pairs(model: Model) -> list[TransposePair]:
    """List the pairs that cancel out. No node is in two pairs, except for a shared first Transpose."""
    outputs = graph_outputs(model) | annotated(model)
    pairs = []
    seconds: set[Node] = set()
    for graph in model.graphs:
        for node in graph.sorted_nodes:
            pair = _ending_at(node, outputs) if _order(node) else None
            if pair is not None and pair.first not in seconds:
                seconds.add(node)
                pairs.append(pair)
    return pairs


def _order(node: Node) -> list[int] | None:
    if node.op_type != "Transpose" or node.domain or not (node.inputs and node.inputs[0]):
        return None
    perm = node.attribute("perm")
    order = list(perm.value) if perm and perm.type == "ints" and perm.value else []
    return order if order != sorted(order) == list(range(len(order))) else None


def _ending_at(second: Node, outputs: set[Value]) -> TransposePair | None:
    back = _order(second) or []
    between: dict[Node, None] = {}
    constants: list[Value] = []
    value = second.inputs[0]
    while value and (node := value.producer) and node.graph is second.graph and node not in between:
        is_shared = len(value.uses) > 1 or value in outputs
        if (forth := _order(node)) is not None:
            cancels = len(forth) == len(back) and [forth[axis] for axis in back] == sorted(back)
            if not cancels or node is second or (is_shared and between):
                return None
            return TransposePair(node, second, tuple(reversed(between)), tuple(constants), is_shared)
        flowing = [each for each in node.inputs if each and not is_stored(each)]
        if is_shared or node.domain or node.op_type not in _BY_ELEMENT or len(flowing) != 1:
            return None
        for each in filter(None, node.inputs):
            tensor = constant_tensor(each, defaults="fixed_shape")
            if each is not flowing[0] and (tensor is None or tensor.count != 1):
                if not _can_transpose(each):
                    return None
                constants.append(each)
        between[node] = None
        value = flowing[0]
    return None


def _can_transpose(constant: Value) -> bool:
    """Tell whether a constant can be transposed. A large one that other nodes read would be stored twice."""
    tensor = constant_tensor(constant, defaults="fixed_shape")
    if tensor and (tensor.stored_count is not None or (constant.uses[1:] and (tensor.nbytes or 0) > SMALL)):
        return False
    return constant.graph.opsets.get("", 0) >= _NUMPY_BROADCASTING
