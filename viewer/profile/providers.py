"""Finds the execution provider that ran each node.

A compiling provider runs many nodes as one kernel with a generated name, and the profile does not list them.
Its nodes are inferred by elimination: they have no kernel, and no other kernel can have replaced them.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from msgspec import Struct

from viewer.ir import Keys, Model, Node
from viewer.ir.instances import NodeInstance
from viewer.profile.events import OPENVINO_CPU, KernelTimes, Timings
from viewer.profile.matching import ADDED, FOLDED_IN

_PRODUCT = re.compile("Conv|Gemm|MatMul|Attention|Einsum|LSTM|GRU|RNN")
_COPY = re.compile(r"(/duplicated|_token_\d+)+$")
_INSERTED = {"Cast", "DequantizeLinear", "QuantizeLinear", "Reshape", "Squeeze", "Transpose", "Unsqueeze"}
"""The runtime adds, moves and renames these operators, but fuses no others into them."""


class NodeProvider(Struct):
    key: str
    name: str
    op_type: str
    provider: str | None
    """None if the profile leaves more than one possible."""
    inferred: bool


class ProviderShare(Struct):
    provider: str
    nodes: int
    """The nodes that have a kernel of their own."""
    inferred_nodes: int
    compiled_kernels: int
    own_us: float


class Placement(Struct):
    providers: list[ProviderShare]
    nodes: list[NodeProvider]
    notes: list[str]


def is_compiled(kernel: KernelTimes) -> bool:
    """ONNX Runtime names a compiled partition after its provider and its generated operator."""
    return bool(kernel.provider) and kernel.name.startswith(f"{kernel.provider}_{kernel.op_type}")


def placement(
    model: Model, keys: Keys, timings: Timings, matched: Mapping[KernelTimes, NodeInstance]
) -> Placement | None:
    """Returns None if everything ran on the CPU, or if the profile names no provider."""
    kernels = [kernel for kernel in timings.every_kernel() if kernel.provider]
    if all(kernel.provider in ("CPUExecutionProvider", OPENVINO_CPU) for kernel in kernels):
        return None
    matched = _with_copies(model, timings.kernels, matched)
    seen: dict[NodeInstance, set[str]] = defaultdict(set)
    for kernel in kernels:
        if kernel in matched:
            seen[matched[kernel]].add(kernel.provider)
    ran = {instance: min(names) if len(names) == 1 else None for instance, names in seen.items()}
    compilers = {kernel.provider for kernel in timings.kernels if is_compiled(kernel)}
    rest: dict[NodeInstance, str | None] = {}
    if compilers:
        timed = {_outermost(instance) for instance in matched.values()}
        left = [node for node in model.main.nodes if node not in timed and not node.is_constant]
        doubtful = _replaceable(set(left), timings.kernels, matched)
        only = min(compilers) if len(compilers) == 1 else None
        rest = {NodeInstance(node, ()): None if node in doubtful else only for node in left}
    nodes = [
        NodeProvider(keys.of(*at), at.node.name, at.node.op_type, name, at in rest and name is not None)
        for at, name in (ran | rest).items()
    ]
    counts = Counter((node.provider, node.inferred) for node in nodes)
    shares = [
        ProviderShare(
            name,
            counts[name, False],
            counts[name, True],
            sum(is_compiled(kernel) for kernel in kernels if kernel.provider == name),
            sum(kernel.own_microseconds for kernel in kernels if kernel.provider == name) / timings.runs,
        )
        for name in sorted({kernel.provider for kernel in kernels})
    ]
    return Placement(sorted(shares, key=lambda each: -each.own_us), nodes, _notes(nodes))


def _notes(nodes: list[NodeProvider]) -> list[str]:
    notes = []
    if inferred := next((node.provider for node in nodes if node.inferred), None):
        notes.append(
            f"The profile does not list the nodes that {inferred} compiled. They are inferred from having "
            "no kernel of their own, so they include any that the optimiser removed."
        )
    if unknown := sum(node.provider is None for node in nodes):
        notes.append(f"Nodes whose provider is unknown, because more than one is possible: {unknown:,}.")
    return notes


def _outermost(instance: NodeInstance) -> Node:
    while instance.parent:
        instance = instance.parent
    return instance.node


def _with_copies(
    model: Model, kernels: list[KernelTimes], matched: Mapping[KernelTimes, NodeInstance]
) -> dict[KernelTimes, NodeInstance]:
    """Also matches the copies of a node, which the runtime makes for each consumer or for another layout."""
    named: dict[tuple[str, str], list[Node]] = defaultdict(list)
    for node in model.main.nodes:
        named[node.name, node.op_type].append(node)
    copies = {kernel: named[_COPY.sub("", kernel.name), kernel.op_type] for kernel in kernels}
    return {k: NodeInstance(nodes[0], ()) for k, nodes in copies.items() if len(nodes) == 1} | dict(matched)


def _replaceable(
    left: set[Node], kernels: list[KernelTimes], matched: Mapping[KernelTimes, NodeInstance]
) -> set[Node]:
    """Returns those nodes without a kernel that may be part of a kernel that was not compiled."""
    found: set[Node] = set()
    unplaced = set()
    for kernel in kernels:
        if kernel in matched:
            found |= _fused_with(matched[kernel].node, kernel.op_type, left)
        elif not is_compiled(kernel) and not ADDED.fullmatch(kernel.op_type):
            unplaced.add(kernel.op_type)
    for op_type in unplaced:
        if op_type in _INSERTED:
            found |= {node for node in left if node.op_type == op_type}
        else:
            found |= {node for node in left if _PRODUCT.search(op_type) or not _PRODUCT.search(node.op_type)}
    return found


def _fused_with(start: Node, ran_as: str, left: set[Node]) -> set[Node]:
    """Returns the connected nodes that the kernel of `start` may have absorbed."""
    is_product = bool(_PRODUCT.search(start.op_type)) and "Attention" not in ran_as

    def may_absorb(node: Node, is_after: bool) -> bool:
        if is_product and is_after:
            return node.op_type in (*FOLDED_IN, "Div", "QuantizeLinear")
        if is_product:
            return node.op_type in ("Pad", "DequantizeLinear") or (
                ran_as != start.op_type and node.op_type in ("Transpose", "Mul", "Div", "Cast")
            )
        if ran_as == start.op_type:
            # An operator that only moves data can run on the quantised values.
            return node.op_type == ("QuantizeLinear" if is_after else "DequantizeLinear")
        return bool(_PRODUCT.search(ran_as)) or not _PRODUCT.search(node.op_type)

    found: set[Node] = set()
    pending = [start]
    for node in pending:
        before = [(value.producer, False) for value in node.inputs if value]
        after = [(use.node, True) for value in node.outputs if value for use in value.uses]
        for other, is_after in (*before, *after):
            if other and other in left and other not in found and may_absorb(other, is_after):
                found.add(other)
                if other.op_type not in ("QuantizeLinear", "DequantizeLinear"):
                    pending.append(other)
    return found
