"""Matches each kernel of a profile to a node of the model. An ambiguous kernel stays unmatched."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import onnx.defs

from viewer.ir import CallStack, Graph, Model, Node
from viewer.ir.instances import NodeInstance, node_instances
from viewer.profile.events import KernelTimes

ADDED = re.compile(r"Reorder(In|Out)put|Memcpy(From|To)Host")
"""Operators that the runtime adds only to move or reorder data."""
_TOKEN = re.compile(r"(_token_\d+)+$")
_INLINED = re.compile(r"(_inlfunc|_if_(then|else)_branch)_")
_AFTER_VALUE = re.compile(r"(?P<value>.+?)(?P<converted>_bn|_mul)?_nchwc")
_AFTER_NODE = re.compile(r"(.+?)(?:/\w*(?:Fusion|Transformer|Transform)\w*/?|_quant|_nhwc|_transformed)")
_BEFORE_NODE = re.compile(r"fused[ _](.+)")
_ACTIVATIONS = ("Clip", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Sigmoid", "Tanh")
FOLDED_IN = ("Add", "BatchNormalization", "Mul", *_ACTIVATIONS)
"""The operators that the runtime fuses into the Conv or Gemm before them."""
MOST_INSTANCES = 200_000
"""Nested function calls can multiply a small file's nodes without bound."""
_WITHOUT_KERNEL = {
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
}
"""The runtime replaces these operators with the function bodies of their schemas."""


@dataclass(slots=True)
class Hints:
    """Extra information that exists only if viewer made the profile itself."""

    names: Mapping[Node, str] = field(default_factory=dict)
    """The names that were given to nodes without a unique name."""
    results: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The outputs of each node of the optimised graph, by its name."""
    matched: Mapping[KernelTimes, NodeInstance] | None = None
    """The matches, if the runtime is not ONNX Runtime, whose naming rules this module knows."""


class Slot(NamedTuple):
    """A node of the runtime's graph before it is optimised."""

    instance: NodeInstance
    op_type: str
    is_part: bool = False
    """True for a node of the function body that replaces the instance's operator."""


def match(model: Model, kernels: list[KernelTimes], hints: Hints) -> dict[KernelTimes, NodeInstance]:
    if hints.matched is not None:
        return dict(hints.matched)
    matched: dict[KernelTimes, NodeInstance] = {}
    pending: list[tuple[Sequence[Graph], CallStack, list[KernelTimes]]] = [([model.main], (), kernels)]
    for graphs, calls, siblings in pending:
        matched |= _MatchingScope(graphs, calls, hints).match(siblings)
        for kernel in siblings:
            inner = list(kernel.inner.values())
            if inner and (instance := matched.get(kernel)):
                pending.append((instance.node.subgraphs, instance.calls, inner))
            elif inner:
                pending.append((_bodies(graphs, kernel), calls, inner))
    return matched


def _bodies(graphs: Sequence[Graph], parent: KernelTimes) -> list[Graph]:
    """Returns the subgraphs that may have run inside an unmatched kernel."""
    nested = dict.fromkeys(inner for graph in graphs for inner in graph.with_nested()[1:])
    return [graph for graph in nested if graph.parent and graph.parent.op_type == parent.op_type]


class _MatchingScope:
    """Matches kernels within the main graph, or within the subgraphs of one node."""

    def __init__(self, graphs: Sequence[Graph], calls: CallStack, hints: Hints) -> None:
        self._graphs, self._calls, self._hints = graphs, calls, hints
        self._named: dict[str, list[NodeInstance]] = defaultdict(list)
        self._producers: dict[str, list[NodeInstance]] = defaultdict(list)
        # Nested nodes count too, since the runtime inlines a branch that is always taken.
        for instance in dict.fromkeys(node_instances(graphs, calls, limit=MOST_INSTANCES)):
            self._named[self._name(instance.node)].append(instance)
            for value in filter(None, instance.node.outputs):
                self._producers[value.name].append(instance)

    def match(self, kernels: list[KernelTimes]) -> dict[KernelTimes, NodeInstance]:
        ran = {(kernel.index, kernel.op_type) for kernel in kernels}
        numberings = [_numbered(graph, self._calls, ran) for graph in self._graphs]
        fits = [
            {k: instance for k in kernels if (instance := self._at_index(k, each))} for each in numberings
        ]
        # A branch was not taken if another branch matches all its kernels and more.
        fits = [fit for fit in fits if not any(fit.keys() < other.keys() for other in fits)]
        found: dict[KernelTimes, NodeInstance] = {}
        for kernel in kernels:
            instances = [fit[kernel] for fit in fits if kernel in fit]
            if instance := _only(instances) if instances else self._by_name(kernel):
                found[kernel] = instance
        timed = set(found.values())
        for kernel in kernels:
            is_open = kernel not in found and not kernel.is_unnamed and not ADDED.fullmatch(kernel.op_type)
            if is_open and (instance := self._by_new_name(kernel, timed)):
                found[kernel] = instance
        return found

    def _name(self, node: Node) -> str:
        return self._hints.names.get(node, node.name)

    def _at_index(self, kernel: KernelTimes, slots: list[Slot]) -> NodeInstance | None:
        if kernel.index is None or kernel.index >= len(slots):
            return None
        instance, op_type, is_part = slots[kernel.index]
        name = "" if is_part else self._name(instance.node)
        is_inlined = bool(instance.calls) and _TOKEN.sub("", kernel.name).endswith("_" + name)
        agrees = (kernel.name == name or is_inlined) if name else kernel.is_unnamed
        return instance if agrees and op_type == kernel.op_type else None

    def _by_name(self, kernel: KernelTimes) -> NodeInstance | None:
        """Matches a kernel by name.

        `Relu_3` may be a name or an unnamed Relu, so the operator must then agree.
        """
        instances = self._called(kernel.name)
        same = [instance for instance in instances if instance.node.op_type == kernel.op_type]
        if len(same) > 1:
            same = [instance for instance in same if instance.node.graph in self._graphs]
        return _only(same if same or kernel.is_unnamed else instances)

    def _called(self, name: str) -> list[NodeInstance]:
        if not name or name in self._named or not _INLINED.match(name):
            return self._named.get(name, []) if name else []
        ends = (name[at + 1 :] for at, letter in enumerate(name[:-1]) if letter == "_")
        inner = ([s for s in self._named.get(end, []) if s.node.graph.kind != "main"] for end in ends)
        return next(filter(None, inner), [])

    def _by_new_name(self, kernel: KernelTimes, timed: set[NodeInstance]) -> NodeInstance | None:
        """Matches a kernel that the optimiser created, and named after a node or a value that it replaced."""
        name = _TOKEN.sub("", kernel.name)
        if after := _AFTER_VALUE.fullmatch(name):
            instance = _only(self._producers.get(after["value"], []))
            return instance and (instance if after["converted"] else _main_part(instance, kernel, timed))
        made = _AFTER_NODE.fullmatch(name) or _BEFORE_NODE.fullmatch(name)
        if made and (instance := _only(self._called(made[1]))):
            return instance
        for result in self._hints.results.get(kernel.name, ()):
            if (instance := _only(self._producers.get(result, []))) and instance not in timed:
                return _main_part(instance, kernel, timed)
        return None


def _main_part(last: NodeInstance, kernel: KernelTimes, timed: set[NodeInstance]) -> NodeInstance:
    """Returns the main node of a fusion, such as the Conv before a BatchNormalization and a Relu.

    If there is none, returns the last node of the fusion.
    """
    wanted, node = kernel.op_type.removeprefix("Fused"), last.node
    passed = set()
    while node.op_type != wanted and node.op_type in FOLDED_IN and node not in passed:
        passed.add(node)
        producers = [
            value.producer for value in node.inputs if value and value.producer and len(value.uses) == 1
        ]
        before = [each for each in producers if each.op_type == wanted or each.op_type in FOLDED_IN]
        is_chained = len(before) == 1 and before[0].graph is node.graph
        if not is_chained or NodeInstance(before[0], last.calls) in timed:
            break
        node = before[0]
    return NodeInstance(node, last.calls) if node.op_type == wanted else last


def _only(instances: Sequence[NodeInstance]) -> NodeInstance | None:
    return instances[0] if len(instances) == 1 else None


def _numbered(graph: Graph, calls: CallStack, ran: Collection[tuple[int | None, str]]) -> list[Slot]:
    """Lists the nodes in the runtime's order: file order without Constants, then each body as it is inlined.

    A profile refers to an unnamed node by its index in this list. `ran` has the index and operator of each
    kernel. A node that ran as a kernel was not inlined.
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
