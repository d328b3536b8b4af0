"""The inputs and outputs of a layout. Data flows down the y axis.

An outlet is a point where links leave an item, and an inlet is a point where they arrive.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


class LayoutEdge(NamedTuple):
    source: int
    outlet: int
    target: int
    inlet: int = 0
    """Used only if the target has fixed inlets. It is given to `place` but not to `plan`."""


class LayoutGraph(NamedTuple):
    count: int  # type: ignore[assignment]  # Hides tuple.count, which nobody needs here.
    links: tuple[LayoutEdge, ...]
    entries: int = 0
    """The number of items at the start that are ports on the top border."""
    exits: int = 0
    """The number of items at the end that are ports on the bottom border."""
    keeps_long_links: bool = False


class LayoutItem(NamedTuple):
    width: int
    height: int
    reserve: int
    """The width to keep free around the item's centre, including its stubs and labels."""
    outlets: tuple[int, ...]
    """The x offsets from the item's centre at which links leave."""
    inlets: tuple[int, ...] | None = None
    """The x offsets from the item's centre at which links must arrive. None allows anywhere on its top."""
    inlet_gap: int = 16
    labelled: bool = False


class Spacing(NamedTuple):
    label_zone: int
    """The height below a rank in which links run straight down and carry their labels."""
    curve_zone: int
    """The minimum height of the space in which links move sideways."""


@dataclass(frozen=True, eq=False)
class Plan:
    wiring: LayoutGraph
    ranks: list[int]
    kept: list[bool]
    """For each link, whether it is drawn. The others become stubs."""


@dataclass(frozen=True, eq=False)
class Layout:
    width: int
    height: int
    centres: list[int]
    tops: list[int]
    routes: list[list[int]]
    """For each link x0, y0, x1, y1...; empty when it is not drawn."""
    rooms: list[tuple[int, int]]
    """For each item, the x range that its labels may use. At the sides it extends outside the cluster."""
