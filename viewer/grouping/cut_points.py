"""Cuts a level into sections at the points where all data passes through a single item."""

from __future__ import annotations

from viewer.grouping.builder import Item, Level
from viewer.ir import Node

_FEWEST_HUB_READERS = 3
_ACTIVATIONS = frozenset({"Clip", "Elu", "HardSwish", "LeakyRelu", "PRelu", "Relu", "Selu"})


def segments(items: list[Item], level: Level) -> tuple[list[list[Item]], list[Item]]:
    """Return the sections along the longest path, in order, and the items that are in no section."""
    side = _side_items(items, level)
    main = [item for item in items if item not in side]
    depths = _depths(main, level)
    if not depths:
        return [], []
    main_path = [max(reversed(main), key=depths.__getitem__)]
    while depths[main_path[-1]]:
        main_path.append(max(level.sources[main_path[-1]], key=lambda source: depths.get(source, -1)))
    places = _places(main, {item: depths[item] for item in main_path}, level)
    reach = list(range(len(main_path)))
    for item, place in places.items():
        for source in level.sources[item]:
            if source in places:
                # An edge that leaves the main path at a cut point does not cross that cut.
                start = places[source] + (main_path[-1 - places[source]] is source)
                if start < len(reach):
                    reach[start] = max(reach[start], place)
    sections: list[list[Item]] = []
    section_at, open_until, size = [], -1, 0
    for place, item in enumerate(reversed(main_path)):
        closes_a_block = size > 1 and isinstance(item, Node) and item.onnx_type in _ACTIVATIONS
        if place > open_until and not (closes_a_block and reach[place] == place):
            sections.append([])
            size = 0
        size += 1
        open_until = max(open_until, reach[place])
        section_at.append(sections[-1])
    for item in main:
        if item in places:
            section_at[places[item]].append(item)
    return sections, [item for item in items if item not in places]


def _depths(items: list[Item], level: Level) -> dict[Item, int]:
    depths: dict[Item, int] = {}
    for item in items:
        depths[item] = 1 + max([depths.get(source, -1) for source in level.sources[item]], default=-1)
    return depths


def _side_items(items: list[Item], level: Level) -> set[Item]:
    """Find items such as masks, which every layer reads. Their edges would otherwise cross every cut."""
    depths = _depths(items, level)
    side: set[Item] = set()
    for item in reversed(items):
        consumers = [consumer for consumer in level.consumers[item] if consumer in depths]
        if consumers and (_is_hub(consumers, depths) or side.issuperset(consumers)):
            side.add(item)
    return side


def _is_hub(consumers: list[Item], depths: dict[Item, int]) -> bool:
    """Tell whether an item has consumers of the same kind at depths that are far apart."""
    if len(consumers) < _FEWEST_HUB_READERS:
        return False
    read_at: dict[str, set[int]] = {}
    for consumer in consumers:
        kind = consumer.op_type if isinstance(consumer, Node) else consumer.class_name
        read_at.setdefault(kind, set()).add(depths[consumer])
    return any(
        len(at) >= _FEWEST_HUB_READERS and max(at) - min(at) >= 2 * (len(at) - 1) for at in read_at.values()
    )


def _places(items: list[Item], places: dict[Item, int], level: Level) -> dict[Item, int]:
    """Give each item a position on the main path: where its branch joins or, for a dead end, leaves."""
    joining, leaving = (items[::-1], level.consumers, min), (items, level.sources, max)
    for ordered, neighbours, choose in (joining, leaving, joining):
        for item in ordered:
            if item not in places and (near := [places[n] for n in neighbours[item] if n in places]):
                places[item] = choose(near)
    return places
