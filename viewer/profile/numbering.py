"""Reproduces the indices that ONNX Runtime gives to nodes, by which a profile refers to unnamed nodes."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import onnx.defs

from viewer.ir import CallStack, Graph
from viewer.ir.instances import NodeInstance

MOST_INSTANCES = 200_000
"""Nested function calls can multiply a small file's nodes without bound."""
_WITHOUT_KERNEL = frozenset(
    [
        "Bernoulli",
        "CastLike",
        "CausalConvWithState",
        "CenterCropPad",
        "GroupNormalization",
        "HardSwish",
        "LinearAttention",
        "Mish",
        "NegativeLogLikelihoodLoss",
        "SequenceMap",
        "SoftmaxCrossEntropyLoss",
        "SwiGLU",
        "Swish",
    ]
)
"""The runtime replaces these operators with the function bodies of their schemas."""


class Slot(NamedTuple):
    """A node of the runtime's graph before it is optimised."""

    instance: NodeInstance
    op_type: str
    is_part: bool = False
    """True for a node of the function body that replaces the instance's operator."""


def numbered(graph: Graph, calls: CallStack, ran: Collection[tuple[int | None, str]]) -> list[Slot]:
    """Lists the nodes in the runtime's order: file order without Constants, then each body as it is inlined.

    `ran` has the index and operator of each kernel. A node that ran as a kernel was not inlined.
    """
    slots = _slots(graph, calls)
    for index, (instance, op_type, is_part) in enumerate(slots):
        node = instance.node
        if (index, op_type) in ran or len(slots) > MOST_INSTANCES:
            continue
        if node.function and not is_part:
            slots += _slots(node.function, (*instance.calls, node)) if node not in instance.calls else []
        elif op_type in _WITHOUT_KERNEL and not node.domain:
            parts = _parts(op_type, node.graph.opsets.get("", 1))
            if parts is None:
                break  # No later number can be known.
            slots += [Slot(instance, part, is_part=True) for part in parts]
    return slots


def _slots(graph: Graph, calls: CallStack) -> list[Slot]:
    return [
        Slot(NodeInstance(node, calls), node.op_type) for node in graph.nodes if node.op_type != "Constant"
    ]


def _parts(op_type: str, opset: int) -> list[str] | None:
    """Lists the operators in a schema's function body, or returns None if they depend on the node."""
    if op_type == "CastLike":
        return ["Cast"]
    if not onnx.defs.has(op_type, opset):
        return None
    body = onnx.defs.get_schema(op_type, opset).function_body
    return [node.op_type for node in body.node if node.op_type != "Constant"] or None
