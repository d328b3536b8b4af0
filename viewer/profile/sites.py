"""The nodes that can run, each seen through its calls, and the numbers that ONNX Runtime gives them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

import onnx.defs

from viewer.ir import Calls, Graph, Node

_MOST_SITES = 200_000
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


class ProfiledNode(NamedTuple):
    node: Node
    calls: Calls = ()

    @property
    def holder(self) -> ProfiledNode | None:
        """The node whose subgraph or function it is in."""
        if self.node.graph.parent is not None:
            return ProfiledNode(self.node.graph.parent, self.calls)
        return ProfiledNode(self.calls[-1], self.calls[:-1]) if self.calls else None


class Slot(NamedTuple):
    """A node of the runtime's graph before it is optimised."""

    site: ProfiledNode
    op_type: str
    is_part: bool = False
    """It is one of those that stand in for the site's operator."""


def sites_in(graphs: Iterable[Graph], calls: Calls = ()) -> list[ProfiledNode]:
    """At any depth, through subgraphs and calls."""
    sites = [ProfiledNode(node, calls) for graph in graphs for node in graph.nodes]
    for node, outer in sites:
        if len(sites) < _MOST_SITES:
            sites += [ProfiledNode(inner, outer) for body in node.subgraphs for inner in body.nodes]
            if node.function and node not in outer:
                sites += [ProfiledNode(inner, (*outer, node)) for inner in node.function.nodes]
    return sites


def numbered(graph: Graph, calls: Calls, ran: Collection[tuple[int | None, str]]) -> list[Slot]:
    """By the runtime's index: file order without Constants, then each body as it is inlined.

    `ran` has the index and operator of each kernel: what ran as itself was not inlined.
    """
    slots = _slots(graph, calls)
    for index, (site, op_type, is_part) in enumerate(slots):
        node = site.node
        if (index, op_type) in ran or len(slots) > _MOST_SITES:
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
        Slot(ProfiledNode(node, calls), node.op_type) for node in graph.nodes if node.op_type != "Constant"
    ]


def _parts(op_type: str, opset: int) -> list[str] | None:
    """None where the body depends on the node's types and attributes."""
    if op_type == "CastLike":
        return ["Cast"]
    if not onnx.defs.has(op_type, opset):
        return None
    body = onnx.defs.get_schema(op_type, opset).function_body
    return [node.op_type for node in body.node if node.op_type != "Constant"] or None
