"""A set of nodes of one graph that belong together."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from viewer.ir import Graph, Node


@dataclass(eq=False, slots=True, repr=False)
class Group:
    kind: Literal["module", "block", "pattern", "run"]
    """
    module: named by the exporter.
    block: found from the structure, or loose nodes that were gathered.
    pattern: a well-known chain that is not a whole module.
    run: identical groups in a row or side by side, which are its children.
    """
    graph: Graph
    name: str
    """Short, as on its box: `q_proj`, `layers.0-31`, `GELU`."""
    path: str = ""
    """The whole module path: `model.layers.0.self_attn.q_proj`."""
    class_name: str = ""
    """`Linear`; empty when unknown."""
    pattern: str = ""
    """The well-known chain that it is, whatever its kind: `RMSNorm`."""
    parent: Group | None = None
    children: list[Group | Node] = field(default_factory=list)
    """In execution order, folded nodes included."""
    node_count: int = 0
    parameters: int = 0
    twins: list[Group] = field(default_factory=list)
    """The groups that are identical to it, itself included. They share this list.

    Twins have their child groups in the same order, so counterparts are found by position.
    """

    def nodes(self) -> list[Node]:
        """All that are inside it, at any depth."""
        found: list[Node] = []
        for child in self.children:
            if isinstance(child, Group):
                found += child.nodes()  # Trees are shallow: scopes are cut at a fixed depth.
            else:
                found.append(child)
        return found
