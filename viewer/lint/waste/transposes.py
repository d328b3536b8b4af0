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

Ends = tuple[Node, Node]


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


def enclosing_pairs(model: Model, pairs: list[TransposePair], kept: set[Node]) -> dict[Node, list[Ends]]:
    """List the Transposes directly around each pair that cancel out once it has gone, from the inside out.

    The result is keyed by each pair's `second`. No node is listed twice, and none of `kept`.
    """
    outputs = graph_outputs(model) | annotated(model)
    taken = kept.union(*((pair.first, pair.second) for pair in pairs))
    found: dict[Node, list[Ends]] = {}
    for first, second, _, constants, is_shared in pairs:
        around = found[second] = []
        while not (constants or is_shared):
            start, end = first.inputs[0], next(iter(second.outputs), None)
            if not (start and end and start.producer and len(start.uses) == len(end.uses) == 1):
                break
            graph, first, second = first.graph, start.producer, end.uses[0].node
            is_free = outputs.isdisjoint((start, end)) and taken.isdisjoint((first, second))
            is_local = first.graph is graph is second.graph and first is not second
            if not (is_free and is_local and _cancels(_order(first), _order(second))):
                break
            taken.update((first, second))
            around.append((first, second))
    return found


def _cancels(forth: list[int] | None, back: list[int] | None) -> bool:
    return bool(forth and back and len(forth) == len(back) and [forth[at] for at in back] == sorted(back))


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
            if not _cancels(forth, back) or node is second or (is_shared and between):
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
