"""Cuts a level at the points where all that flows through it passes through one item."""

from __future__ import annotations

from viewer.grouping.builder import Item, Level
from viewer.ir import Node

_FEWEST_HUB_READERS = 3
_ACTIVATIONS = frozenset({"Clip", "Elu", "HardSwish", "LeakyRelu", "PRelu", "Relu", "Selu"})


def segments(items: list[Item], level: Level) -> tuple[list[list[Item]], list[Item]]:
    """The pieces along the longest path, in order, and the items that lie on none."""
    side = _side_items(items, level)
    main = [item for item in items if item not in side]
    depths = _depths(main, level)
    if not depths:
        return [], []
    spine = [max(reversed(main), key=depths.__getitem__)]
    while depths[spine[-1]]:
        spine.append(max(level.sources[spine[-1]], key=lambda source: depths.get(source, -1)))
    places = _places(main, {item: depths[item] for item in spine}, level)
    reach = list(range(len(spine)))
    for item, place in places.items():
        for source in level.sources[item]:
            if source in places:
                # What leaves the spine at a cut does not pass over that cut.
                start = places[source] + (spine[-1 - places[source]] is source)
                if start < len(reach):
                    reach[start] = max(reach[start], place)
    pieces: list[list[Item]] = []
    piece_at, open_until, size = [], -1, 0
    for place, item in enumerate(reversed(spine)):
        closes_a_block = size > 1 and isinstance(item, Node) and item.op_type in _ACTIVATIONS
        if place > open_until and not (closes_a_block and reach[place] == place):
            pieces.append([])
            size = 0
        size += 1
        open_until = max(open_until, reach[place])
        piece_at.append(pieces[-1])
    for item in main:
        if item in places:
            piece_at[places[item]].append(item)
    return pieces, [item for item in items if item not in places]


def _depths(items: list[Item], level: Level) -> dict[Item, int]:
    depths: dict[Item, int] = {}
    for item in items:
        depths[item] = 1 + max([depths.get(source, -1) for source in level.sources[item]], default=-1)
    return depths


def _side_items(items: list[Item], level: Level) -> set[Item]:
    """Masks and the like, which every layer reads and which would otherwise span every cut."""
    depths = _depths(items, level)
    side: set[Item] = set()
    for item in reversed(items):
        readers = [reader for reader in level.readers[item] if reader in depths]
        if readers and (_is_hub(readers, depths) or side.issuperset(readers)):
            side.add(item)
    return side


def _is_hub(readers: list[Item], depths: dict[Item, int]) -> bool:
    """Whether it is read alike at depths that lie well apart."""
    if len(readers) < _FEWEST_HUB_READERS:
        return False
    read_at: dict[str, set[int]] = {}
    for reader in readers:
        kind = reader.op_type if isinstance(reader, Node) else reader.class_name
        read_at.setdefault(kind, set()).add(depths[reader])
    return any(
        len(at) >= _FEWEST_HUB_READERS and max(at) - min(at) >= 2 * (len(at) - 1) for at in read_at.values()
    )


def _places(items: list[Item], places: dict[Item, int], level: Level) -> dict[Item, int]:
    """A branch lies where it joins the spine; a dead end, where it leaves."""
    for item in reversed(items):
        if item not in places and (joins := [places[r] for r in level.readers[item] if r in places]):
            places[item] = min(joins)
    for item in items:
        if item not in places and (leaves := [places[s] for s in level.sources[item] if s in places]):
            places[item] = max(leaves)
    for item in reversed(items):
        if item not in places and (joins := [places[r] for r in level.readers[item] if r in places]):
            places[item] = min(joins)
    return places
