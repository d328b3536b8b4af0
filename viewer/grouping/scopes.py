"""Reads the module that an exporter put each node in, from its metadata or from its name."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from sys import intern
from typing import NamedTuple

from viewer.ir import Node

DEEPEST = 24
_MANY_SCOPES = 24
_LAST_NUMBER = re.compile(r"(.*\D|)(\d{1,9})(\D*)", re.DOTALL)
_LATER_CALL = re.compile(r"(.+)_([1-9]\d{0,5})")


class ScopeSegment(NamedTuple):
    name: str
    class_name: str = ""


Scope = tuple[ScopeSegment, ...]


class Scopes(NamedTuple):
    texts: dict[Node, str]
    """The module path of each node that records one, as the exporter wrote it."""
    of_text: dict[str, Scope]
    """An empty scope means the model itself."""


@lru_cache(maxsize=4096)
def numbered(name: str) -> tuple[tuple[str, str], int] | None:
    """Split a name at its last number: `layers.3.mlp` gives the family (`layers.`, `.mlp`) and 3."""
    found = _LAST_NUMBER.fullmatch(name)
    return ((found[1], found[3]), int(found[2])) if found else None


def read_scopes(nodes: Sequence[Node]) -> Scopes:
    spaces = {node: space for node in nodes if node.metadata and (space := node.metadata.get("namespace"))}
    if spaces:
        texts = {node: intern(space.rpartition("/")[0]) for node, space in spaces.items()}
        scopes = {text: _from_namespace(text) for text in set(texts.values())}
    else:
        names = zip(nodes, _scoped_names(nodes), strict=True)
        texts = {node: intern(name.rpartition("/")[0]) for node, name in names if "/" in name}
        scopes = _from_paths(set(texts.values()))
        if nodes and nodes[0].graph.dialect and _names_only_nodes(scopes.values(), len(texts)):
            return Scopes({}, {})
    return Scopes(texts, scopes)


def _names_only_nodes(scopes: Collection[Scope], node_count: int) -> bool:
    """Tell whether a converter left a long flat list of one-node scopes, which would hide the blocks."""
    siblings = max(Counter(scope[:-1] for scope in scopes).values(), default=0)
    return siblings >= max(_MANY_SCOPES, 2 / 3 * node_count)


def _scoped_names(nodes: Sequence[Node]) -> list[str]:
    """Most nodes are scoped by their own name, and it saves time to tell so here."""
    is_onnx = bool(nodes) and nodes[0].graph.dialect is None
    return [
        name
        if is_onnx and (name := node.name) and ";" not in name and node.op_type != "DynamicQuantizeLinear"
        else _scoped_name(node)
        for node in nodes
    ]


def _scoped_name(node: Node) -> str:
    if node.op_type == "DynamicQuantizeLinear" and node.name.endswith("_QuantizeLinear"):
        return ""  # This node is named after its input, which an earlier module produced.
    for name in node.graph.dialect.source_names(node) if node.graph.dialect else ():
        if node.name.startswith(name + "/"):
            return name  # The converter added a step of its own.
    if not node.name and node.outputs and node.outputs[0]:
        return node.outputs[0].name
    # The name of a fused TensorFlow node lists all the nodes that it replaces.
    return node.name.partition(";")[0]


def _from_namespace(text: str) -> Scope:
    """Parse a PyTorch namespace such as `: Net/body: my.Body/body.fc: torch.nn.Linear`."""
    steps, outer = [], ""
    for part in text.split("/")[:DEEPEST]:
        path, _, class_path = part.partition(": ")
        if path and path != outer and not path.startswith("_empty_nn_module_stack"):
            steps.append(ScopeSegment(path.removeprefix(outer + "."), class_path.rpartition(".")[2]))
            outer = path
    return tuple(steps)


def _from_paths(texts: Collection[str]) -> dict[str, Scope]:
    later_calls = {
        text: (found[1], found[2])
        for text in texts
        if text.rpartition("_")[0] in texts
        and text.startswith("/")
        and (found := _LATER_CALL.fullmatch(text))
    }
    counts = Counter(first for first, _ in later_calls.values())
    scopes, segment = {}, cache(ScopeSegment)
    for text in texts:
        parts = _call_path(*later_calls[text], counts) if text in later_calls else text.split("/")
        scopes[text] = tuple(map(segment, filter(None, parts)))[:DEEPEST]
    return scopes


def _call_path(first: str, call: str, counts: Counter[str]) -> list[str]:
    """Return the path of a later call.

    TorchScript numbers only its last step: `layer/fc_2` is in `layer_2`.
    """
    parts = first.split("/")
    outermost = next(
        (at for at in range(len(parts))[: DEEPEST + 1] if counts["/".join(parts[: at + 1])] == counts[first]),
        -1,
    )
    parts[outermost] += "_" + call
    return parts
