"""The nodes that can run, each seen through its calls, and the numbers that ONNX Runtime gives them."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import onnx.defs

from viewer.ir import Calls, Graph
from viewer.ir.instances import NodeInstance

MOST_INSTANCES = 200_000
"""Calls within calls can multiply a small file's nodes without bound."""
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
"""The runtime replaces these with the function bodies of their schemas."""


class Slot(NamedTuple):
    """A node of the runtime's graph before it is optimised."""

    site: NodeInstance
    op_type: str
    is_part: bool = False
    """It is one of those that stand in for the site's operator."""


def numbered(graph: Graph, calls: Calls, ran: Collection[tuple[int | None, str]]) -> list[Slot]:
    """By the runtime's index: file order without Constants, then each body as it is inlined.

    `ran` has the index and operator of each kernel: what ran as itself was not inlined.
    """
    slots = _slots(graph, calls)
    for index, (site, op_type, is_part) in enumerate(slots):
        node = site.node
        if (index, op_type) in ran or len(slots) > MOST_INSTANCES:
            continue
        if node.function and not is_part:
            slots += _slots(node.function, (*site.calls, node)) if node not in site.calls else []
        elif op_type in _WITHOUT_KERNEL and not node.domain:
            parts = _parts(op_type, node.graph.opsets.get("", 1))
            if parts is None:
                break  # No later number can be known.
            slots += [Slot(site, part, is_part=True) for part in parts]
    return slots


def _slots(graph: Graph, calls: Calls) -> list[Slot]:
    return [
        Slot(NodeInstance(node, calls), node.op_type) for node in graph.nodes if node.op_type != "Constant"
    ]


def _parts(op_type: str, opset: int) -> list[str] | None:
    """None where the body depends on the node's types and attributes."""
    if op_type == "CastLike":
        return ["Cast"]
    if not onnx.defs.has(op_type, opset):
        return None
    body = onnx.defs.get_schema(op_type, opset).function_body
    return [node.op_type for node in body.node if node.op_type != "Constant"] or None
