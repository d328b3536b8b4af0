"""What goes into a layout and what comes out. The flow runs down the y axis."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


class LayoutEdge(NamedTuple):
    source: int
    outlet: int
    target: int
    inlet: int = 0
    """Matters only where the target has fixed inlets, and is given only to `place`."""


class LayoutGraph(NamedTuple):
    count: int  # type: ignore[assignment]  # Hides tuple.count, which nobody needs here.
    links: tuple[LayoutEdge, ...]
    entries: int = 0
    """The first so many items are ports on the top border."""
    exits: int = 0
    """The last so many are ports on the bottom border."""


class LayoutItem(NamedTuple):
    width: int
    height: int
    reserve: int
    """The width to keep free, centred on it: for its stubs and labels too."""
    outlets: tuple[int, ...]
    """Where links leave, from its centre."""
    inlets: tuple[int, ...] | None = None
    """Where links must arrive, from its centre; None for anywhere along its top."""
    inlet_gap: int = 16
    labelled: bool = False


class Spacing(NamedTuple):
    label_zone: int
    """The straight run below a rank, on which its labels sit."""
    curve_zone: int
    """The least height of the run in which links move sideways."""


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
    """For each item, the x range that its labels may take. It reaches outside the piece at the sides."""
