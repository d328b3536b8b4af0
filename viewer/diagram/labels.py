"""Places the labels on edges: a value's name and type where it leaves a box, and the operand's name."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from viewer.diagram.clusters import Cluster
from viewer.diagram.fit import columns, label_lines, pixels
from viewer.diagram.flow import LABEL_COLUMNS, FlowDirection
from viewer.diagram.layout_node import LayoutNode, Wire
from viewer.diagram.quantisation import quantisation_texts
from viewer.diagram.scene import CHAR_WIDTH, LABEL_LINE_HEIGHT, LABEL_SIZE, Edge, Label
from viewer.diagram.siblings import short_name
from viewer.ir import Node, ValueType
from viewer.shapes import Shapes

_MOST_COLUMNS = 52
_BESIDE_ARROW = 6


class DrawnCluster(NamedTuple):
    """A cluster whose edges have been added to the scene, before a horizontal scene is transposed."""

    cluster: Cluster
    edge_of: dict[int, int]
    """Maps the index of each drawn link to the index of its edge in the scene."""
    edges: list[Edge]
    left: int
    bounds: tuple[int, int]
    flow: FlowDirection


def type_labels(drawn: DrawnCluster, shapes: Shapes) -> Iterator[Label]:
    """Yield a type label for each drawn output, centred on its edge and as wide as its neighbours allow."""
    cluster, edge_of, edges, left, bounds, flow = drawn
    outlets: dict[int, dict[int, int]] = {}
    for index, edge in edge_of.items():
        source = cluster.links[index].source
        if cluster.items[source].labelled:
            outlets.setdefault(source, {}).setdefault(edges[edge].points[0], index)
    for source, by_x in outlets.items():
        low, high = cluster.layout.rooms[source]
        xs = sorted(by_x)
        between = [(a + b) // 2 for a, b in pairwise(xs)]
        borders = [max(left + low, bounds[0]), *between, min(left + high, bounds[1])]
        for place, x in enumerate(xs):
            outlet, edge = cluster.links[by_x[x]].outlet, edge_of[by_x[x]]
            member = cluster.members[source - len(cluster.entries)]
            wires = [wire for wire, used in member.leaving.items() if used == outlet]
            room, start = 2 * min(x - borders[place], borders[place + 1] - x), edges[edge].points[1]
            width = flow.name_columns if flow.horizontal else int((room - 4) / (LABEL_SIZE * CHAR_WIDTH))
            lines = _name_lines(wires, member.layout_node, min(width, flow.name_columns))
            if flow.shows_types:
                width = max(width, LABEL_COLUMNS) if flow.horizontal else min(width, _MOST_COLUMNS)
                lines += _outlet_lines(wires, shapes, width)
            height = len(lines) * LABEL_LINE_HEIGHT
            if flow.horizontal and 0 < height < room:
                yield Label(start + flow.spacing.label_zone // 2, x - height // 2, lines, edge, "type")
            elif lines and not flow.horizontal:
                is_short = height + 8 < flow.spacing.label_zone
                yield Label(x, start + (8 if is_short else 3), lines, edge, "type")


def _name_lines(wires: list[Wire], source: LayoutNode, room: int) -> tuple[str, ...]:
    """Return the line that names a value. A bundle has none, and an input's box already has the name."""
    value = wires[0].value
    is_named = source.kind == "input" and source.title == value.name
    return () if room < 1 or wires[1:] or is_named else (short_name(value, room),)


def _outlet_lines(wires: list[Wire], shapes: Shapes, room: int) -> tuple[str, ...]:
    """Return the label of a value, or of a bundle: its count, and the type if its values share one."""
    types, *others = (shapes.versions(wire.value, wire.calls) for wire in wires)
    if not others:
        return _lines(types, room, wires[0].quantiser)
    count, plain = f"{len(wires)} × ", f"{len(wires)} values"
    if all(other == types for other in others) and (lines := _lines(types, room - len(count), None)):
        return (count + lines[0], *lines[1:])
    return (plain,) if len(plain) <= room else ()


def _lines(types: dict[str, ValueType | None], room: int, quantiser: Node | None) -> tuple[str, ...]:
    """Return a label's lines. When models are compared, each type gets one line, or no type is shown."""
    if "" in types and quantiser is not None:
        fitting = [text for text in quantisation_texts(quantiser) if len(text) <= room]
        return (*(label_lines(known, room, 1) if (known := types[""]) else ()), *fitting[:1])
    if "" in types:
        return label_lines(known, room) if (known := types[""]) else ()
    texts = {
        name: label_lines(each, room - len(name) - 1) if each else ("?",) for name, each in types.items()
    }
    fits = all(len(lines) == 1 for lines in texts.values())
    return tuple(f"{name} {lines[0]}" for name, lines in texts.items()) if fits else ()


def operand_labels(drawn: DrawnCluster) -> Iterator[Label]:
    """Yield the operand names of incoming edges, which are ordered to avoid crossings and not by index."""
    cluster, edge_of, edges, left, _, flow = drawn
    arrivals: dict[int, list[int]] = {}
    for index in edge_of:
        target = cluster.links[index].target
        if cluster.input_edges[index].operand and cluster.items[target].inlets is None:
            arrivals.setdefault(target, []).append(index)
    for target, indexes in arrivals.items():
        indexes.sort(key=lambda index: edges[edge_of[index]].points[-2])
        xs = [edges[edge_of[index]].points[-2] for index in indexes]
        end = left + cluster.layout.centres[target] + cluster.items[target].width // 2 + 14
        gaps = [after - x for x, after in pairwise([*xs, end])]
        if flow.horizontal:
            rooms = [flow.spacing.curve_zone - 10 if gap > LABEL_LINE_HEIGHT else 0 for gap in gaps]
        else:
            rooms = [gap - _BESIDE_ARROW - 4 for gap in gaps]
        names = [cluster.input_edges[index].operand for index in indexes]
        if any(
            "[" in n or pixels(columns(n), LABEL_SIZE) > room for n, room in zip(names, rooms, strict=True)
        ):
            arriving = [cluster.input_edges[index] for index in indexes]
            names = [each.operand if each.members else str(each.slot) for each in arriving]
        for index, x, name, room in zip(indexes, xs, names, rooms, strict=True):
            width, edge = pixels(columns(name), LABEL_SIZE), edge_of[index]
            tip = edges[edge].points[-1]
            if width > room or not name.isprintable():
                continue
            if flow.horizontal:
                yield Label(tip - 9 - width // 2, x + 1, (name,), edge, "operand")
            else:
                yield Label(
                    x + _BESIDE_ARROW + width // 2, tip - LABEL_LINE_HEIGHT - 2, (name,), edge, "operand"
                )
