"""A Transpose that a later one undoes, as conversion between NCHW and NHWC leaves them."""

from __future__ import annotations

from typing import NamedTuple

from viewer.ir import Model, Node, Value
from viewer.lint.waste.foldable import SMALL, is_stored
from viewer.lint.waste.unused import annotated, graph_outputs
from viewer.shapes.calls import constant_tensor

_BY_ELEMENT = frozenset(
    """Abs Add Cast Ceil Celu Clip Div Elu Erf Exp Floor Gelu HardSigmoid HardSwish Identity LeakyRelu Log Max
    Min Mish Mul Neg Pow PRelu Reciprocal Relu Round Selu Sigmoid Sign Softplus Softsign Sqrt Sub
    Tanh""".split()  # noqa: SIM905
)
_NUMPY_BROADCASTING = 7


class TransposePair(NamedTuple):
    first: Node
    """It can go unless `is_shared`."""
    second: Node
    between: tuple[Node, ...]
    """Nodes that work element by element, and stay."""
    constants: tuple[Value, ...]
    """Their stored operands that are not scalars, which must be transposed when the pair goes."""
    is_shared: bool
    """Whether something else reads the first one's result. Then nothing lies between."""


def transpose_pairs(model: Model) -> list[TransposePair]:
    """No node is in two pairs, but for a shared first one."""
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
            tensor = constant_tensor(each)
            if each is not flowing[0] and (tensor is None or tensor.count != 1):
                if not _can_transpose(each):
                    return None
                constants.append(each)
        between[node] = None
        value = flowing[0]
    return None


def _can_transpose(constant: Value) -> bool:
    """A large one that other nodes read would be stored twice."""
    tensor = constant_tensor(constant)
    if tensor and (tensor.stored_count is not None or (constant.uses[1:] and (tensor.nbytes or 0) > SMALL)):
        return False
    return constant.graph.opsets.get("", 0) >= _NUMPY_BROADCASTING
