"""Where things are in the nesting: the root, the way to it, and what must open to show a part."""

from __future__ import annotations

from collections.abc import Iterator

from viewer.analysis.folding import Folding
from viewer.diagram.fit import fit, short_name
from viewer.diagram.scene import Crumb
from viewer.diagram.units import graph_title
from viewer.model import Calls, Graph, Keys, Model, Node, Place, Value

Scope = tuple[Graph, Calls]


def find_root(model: Model, keys: Keys, root: str) -> Scope:
    """The main graph, when the key names no graph: a link may outlive its part."""
    part, calls = keys.find(root) or Place(model.main)
    if isinstance(part, Graph):
        return part, calls
    if isinstance(part, Node) and part.function is not None:
        return part.function, (*calls, part)
    return model.main, ()


def outward(graph: Graph, calls: Calls) -> Iterator[tuple[Scope, Place | None]]:
    """This graph and each around it, with the node that holds it."""
    while True:
        if graph.parent is not None:
            holder = Place(graph.parent, calls)
        elif calls:
            holder = Place(calls[-1], calls[:-1])
        else:
            yield (graph, calls), None
            return
        yield (graph, calls), holder
        assert isinstance(holder.part, Node)
        graph, calls = holder.part.graph, holder.calls


def crumbs(model: Model, keys: Keys, root: Scope) -> list[Crumb]:
    found = []
    for (graph, calls), _ in outward(*root):
        title = graph_title(graph)
        if graph.parent is not None:
            title = f"{short_name(graph.parent.name) or graph.parent.op_type} · {title}"
        found.append(Crumb(keys.of(graph, calls), fit(title, 48)))
    if found[-1].root:
        found.append(Crumb("", fit(graph_title(model.main), 48)))
    return found[::-1]


def stand_in(place: Place, folding: Folding) -> Place:
    """The node or terminal value whose box shows a part; a graph stands for itself."""
    part, calls = place
    if isinstance(part, Value):
        if part.producer is not None:
            part = part.producer
        elif part.uses and folding.is_row(part):
            part = part.uses[0].node
    return Place(folding.host(part) if isinstance(part, Node) else part, calls)
