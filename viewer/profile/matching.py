"""Which node of the model each kernel of a profile stands for. Where two could be meant, neither is."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from viewer.ir import Calls, Graph, Model, Node
from viewer.ir.instances import NodeInstance, node_instances
from viewer.profile.events import KernelTimes
from viewer.profile.numbering import MOST_INSTANCES, Slot, numbered

_ADDED = re.compile(r"Reorder(In|Out)put|Memcpy(From|To)Host")
"""Operators that only move data for the runtime's own sake."""
_TOKEN = re.compile(r"(_token_\d+)+$")
_INLINED = re.compile(r"(_inlfunc|_if_(then|else)_branch)_")
_AFTER_VALUE = re.compile(r"(?P<value>.+?)(?P<converted>_bn|_mul)?_nchwc")
_AFTER_NODE = re.compile(r"(.+?)(?:/\w*(?:Fusion|Transformer|Transform)\w*/?|_quant|_nhwc|_transformed)")
_BEFORE_NODE = re.compile(r"fused[ _](.+)")
_ACTIVATIONS = ("Clip", "HardSigmoid", "HardSwish", "LeakyRelu", "Relu", "Sigmoid", "Tanh")
_FOLDED_IN = ("Add", "BatchNormalization", "Mul", *_ACTIVATIONS)
"""What the runtime folds into the Conv or Gemm before it."""


@dataclass(slots=True)
class Hints:
    """What is known when the profile was made here."""

    names: Mapping[Node, str] = field(default_factory=dict)
    """Those given to nodes that had none of their own."""
    results: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The outputs of each node of the optimised graph, by its name."""


def match(model: Model, kernels: list[KernelTimes], hints: Hints) -> dict[KernelTimes, NodeInstance]:
    matched: dict[KernelTimes, NodeInstance] = {}
    pending: list[tuple[Sequence[Graph], Calls, list[KernelTimes]]] = [([model.main], (), kernels)]
    for graphs, calls, siblings in pending:
        matched |= _MatchingScope(graphs, calls, hints).match(siblings)
        for kernel in siblings:
            if kernel.inner:
                site = matched.get(kernel)
                inside = (site.node.subgraphs, site.calls) if site else (_bodies(graphs, kernel), calls)
                pending.append((*inside, list(kernel.inner.values())))
    return matched


def _bodies(graphs: Sequence[Graph], holder: KernelTimes) -> list[Graph]:
    """Those that may have run inside a kernel whose own node is not known."""
    nested = dict.fromkeys(inner for graph in graphs for inner in graph.with_nested()[1:])
    return [graph for graph in nested if graph.parent and graph.parent.op_type == holder.op_type]


class _MatchingScope:
    """The main graph, or the subgraphs of one node."""

    def __init__(self, graphs: Sequence[Graph], calls: Calls, hints: Hints) -> None:
        self._graphs, self._calls, self._hints = graphs, calls, hints
        self._named: dict[str, list[NodeInstance]] = defaultdict(list)
        self._makers: dict[str, list[NodeInstance]] = defaultdict(list)
        # Deeper nodes too, since the runtime lifts out a branch that is always taken.
        for site in dict.fromkeys(node_instances(graphs, calls, limit=MOST_INSTANCES)):
            self._named[self._name(site.node)].append(site)
            for value in filter(None, site.node.outputs):
                self._makers[value.name].append(site)

    def match(self, kernels: list[KernelTimes]) -> dict[KernelTimes, NodeInstance]:
        ran = {(kernel.index, kernel.op_type) for kernel in kernels}
        numberings = [numbered(graph, self._calls, ran) for graph in self._graphs]
        fits = [{k: site for k in kernels if (site := self._at_index(k, each))} for each in numberings]
        # A branch that explains less than another, and nothing else, was not taken.
        fits = [fit for fit in fits if not any(fit.keys() < other.keys() for other in fits)]
        found: dict[KernelTimes, NodeInstance] = {}
        for kernel in kernels:
            sites = [fit[kernel] for fit in fits if kernel in fit]
            if site := _only(sites) if sites else self._by_name(kernel):
                found[kernel] = site
        timed = set(found.values())
        for kernel in kernels:
            is_open = kernel not in found and not kernel.is_unnamed and not _ADDED.fullmatch(kernel.op_type)
            if is_open and (site := self._by_new_name(kernel, timed)):
                found[kernel] = site
        return found

    def _name(self, node: Node) -> str:
        return self._hints.names.get(node, node.name)

    def _at_index(self, kernel: KernelTimes, slots: list[Slot]) -> NodeInstance | None:
        if kernel.index is None or kernel.index >= len(slots):
            return None
        site, op_type, is_part = slots[kernel.index]
        name = "" if is_part else self._name(site.node)
        if not name:
            agrees = kernel.is_unnamed
        else:
            is_inlined = bool(site.calls) and _TOKEN.sub("", kernel.name).endswith("_" + name)
            agrees = kernel.name == name or is_inlined
        return site if agrees and op_type == kernel.op_type else None

    def _by_name(self, kernel: KernelTimes) -> NodeInstance | None:
        """`Relu_3` may be a name, or an unnamed Relu: the operator must then agree."""
        sites = self._called(kernel.name)
        same = [site for site in sites if site.node.op_type == kernel.op_type]
        if len(same) > 1:
            same = [site for site in same if site.node.graph in self._graphs]
        return _only(same if same or kernel.is_unnamed else sites)

    def _called(self, name: str) -> list[NodeInstance]:
        if not name or name in self._named or not _INLINED.match(name):
            return self._named.get(name, []) if name else []
        ends = (name[at + 1 :] for at, letter in enumerate(name[:-1]) if letter == "_")
        inner = ([s for s in self._named.get(end, []) if s.node.graph.kind != "main"] for end in ends)
        return next(filter(None, inner), [])

    def _by_new_name(self, kernel: KernelTimes, timed: set[NodeInstance]) -> NodeInstance | None:
        """The optimiser names what it makes after a node or a value that it replaced."""
        name = _TOKEN.sub("", kernel.name)
        if after := _AFTER_VALUE.fullmatch(name):
            site = _only(self._makers.get(after["value"], []))
            return site and (site if after["converted"] else _main_part(site, kernel, timed))
        made = _AFTER_NODE.fullmatch(name) or _BEFORE_NODE.fullmatch(name)
        if made and (site := _only(self._called(made[1]))):
            return site
        for result in self._hints.results.get(kernel.name, ()):
            if (site := _only(self._makers.get(result, []))) and site not in timed:
                return _main_part(site, kernel, timed)
        return None


def _main_part(last: NodeInstance, kernel: KernelTimes, timed: set[NodeInstance]) -> NodeInstance:
    """The Conv of a fused Conv, BatchNormalization and Relu. Failing that, the last of them."""
    wanted, node = kernel.op_type.removeprefix("Fused"), last.node
    passed = set()
    while node.op_type != wanted and node.op_type in _FOLDED_IN and node not in passed:
        passed.add(node)
        makers = [
            value.producer for value in node.inputs if value and value.producer and len(value.uses) == 1
        ]
        before = [each for each in makers if each.op_type == wanted or each.op_type in _FOLDED_IN]
        if (
            len(before) != 1
            or before[0].graph is not node.graph
            or NodeInstance(before[0], last.calls) in timed
        ):
            break
        node = before[0]
    return NodeInstance(node, last.calls) if node.op_type == wanted else last


def _only(sites: Sequence[NodeInstance]) -> NodeInstance | None:
    return sites[0] if len(sites) == 1 else None
