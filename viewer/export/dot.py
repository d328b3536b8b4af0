"""Writes a Scene as DOT, for Graphviz to lay out again. Expanded boxes become clusters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

import graphviz

from viewer.diagram.scene import Box, Edge, Scene
from viewer.export.look import Look, ancestors, is_container, palette_of
from viewer.export.symbol_legend import legend_lines
from viewer.export.text import writable

_FONT = "Courier"


def dot(scene: Scene, look: Look) -> str:
    palette, boxes = palette_of(look), scene.boxes
    top = graphviz.Digraph(
        "model",
        graph_attr={
            "rankdir": "LR" if scene.horizontal else "TB",
            "bgcolor": "transparent" if look.transparent else palette.background,
            "fontname": _FONT,
            "fontsize": "12",
            "fontcolor": palette.text,
            "labeljust": "l",
        },
        node_attr={"shape": "box", "style": "rounded,filled", "fontname": _FONT, "fontsize": "11"},
        edge_attr={"color": palette.edge, "fontcolor": palette.muted, "fontname": _FONT, "fontsize": "10"},
    )
    links = list(_links(scene))
    ends = {end for source, target, *_ in links for end in (source, target)}
    graphs = defaultdict(graphviz.Digraph, {-1: top})
    for index, box in enumerate(boxes):
        if box.kind == "port" or (box.kind == "stub" and index not in ends):
            continue
        if is_container(box) and index not in ends:
            continue
        # An edge cannot end at a cluster, so an expanded box with an edge gets a node inside it.
        colours = palette.colours(box)
        graphs[index if is_container(box) else box.parent].node(
            f"n{index}",
            _caption(box),
            fillcolor=colours.fill,
            color=colours.line,
            fontcolor=colours.ink,
            peripheries="2" if box.stacked else None,
        )
    for index, box in reversed(list(enumerate(boxes))):
        if is_container(box):
            level, cluster = palette.level(scene, box), graphs[index]
            cluster.name = f"cluster_{index}"
            cluster.attr(label=_caption(box), style="rounded,filled", fillcolor=level.wash, color=level.line)
            graphs[box.parent].subgraph(cluster)

    types = {scene.edges[label.edge].keys: label.lines for label in scene.labels if label.kind == "type"}
    operands = {label.edge: label.lines for label in scene.labels if label.kind == "operand"}
    for source, target, last, keys in links:
        edge, start = scene.edges[last], boxes[scene.edges[last].source]
        operand = () if edge.members else operands.get(last, ())
        lines = types.get(keys, (f"{len(keys)} values",) if len(keys) > 1 else ())
        if start.kind == "stub" and source != edge.source and ": " in start.title:
            operand = (start.title.partition(": ")[0],)
        top.edge(
            f"n{source}",
            f"n{target}",
            _label(lines) if lines else None,
            headlabel=_label(operand) if operand else None,
            style="dashed" if edge.dashed else None,
        )
    if scene.legend:
        top.attr(label=_label(legend_lines(scene), r"\l"), labelloc="b")
    return str(top.source)


def _links(scene: Scene) -> Iterator[tuple[int, int, int, tuple[str, ...]]]:
    """Yield the source box, the target box, the last segment and the values of each complete edge."""
    boxes = scene.boxes
    leaving: defaultdict[int, list[int]] = defaultdict(list)
    for index, edge in enumerate(scene.edges):
        leaving[edge.source].append(index)
    reached = {edge.target for edge in scene.edges}
    for index, edge in enumerate(scene.edges):
        is_joined_by_its_consumers = boxes[edge.target].kind == "stub" and boxes[edge.target].jump >= 0
        if is_joined_by_its_consumers or (boxes[edge.source].kind == "port" and edge.source in reached):
            continue
        source, ahead = _producer(scene, edge), [(index, edge.keys)]
        while ahead:
            last, keys = ahead.pop()
            target = scene.edges[last].target
            if boxes[target].kind != "port":
                yield source, target, last, keys
            elif leaving[target]:
                # At a port, a bundle may be joined by other values, or divide.
                for onward in leaving[target]:
                    if shared := tuple(key for key in scene.edges[onward].keys if key in keys):
                        ahead.append((onward, shared))
            else:
                yield source, boxes[target].parent, last, keys


def _producer(scene: Scene, edge: Edge) -> int:
    start = scene.boxes[edge.source]
    if start.kind == "port":
        return start.parent
    if start.kind != "stub" or start.jump < 0:
        return edge.source
    # A stub points into one branch, but outside the If, the value may come from either branch.
    producer, around_consumer = start.jump, ancestors(scene, start)
    for outer in ancestors(scene, scene.boxes[producer]):
        if scene.boxes[outer].kind == "graph" and outer not in around_consumer:
            producer = scene.boxes[outer].parent
    return producer


def _caption(box: Box) -> str:
    rows = [f"{row.name} {row.text}".strip() for row in box.rows]
    return _label([f"{box.title}  {box.note}".rstrip(), *rows], r"\l" if rows else r"\n")


def _label(lines: Iterable[str], ending: str = r"\n") -> str:
    """Escape a label. Graphviz expands backslashes and entities, and reads `<...>` as HTML."""
    plain = (writable(line).replace("\\", "\\\\").replace("&", "&amp;") for line in lines)
    return "".join(line + ending for line in plain)
