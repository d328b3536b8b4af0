"""The part of the page's view state that decides what is drawn."""

from __future__ import annotations

from typing import Literal

import msgspec


class View(msgspec.Struct, frozen=True, omit_defaults=True):
    root: str = ""
    """The key of the graph, function or call that is shown on its own."""
    open: tuple[str, ...] = ()
    """Keys of boxes that were opened, and below of those closed. The rest are as they start."""
    closed: tuple[str, ...] = ()
    all: Literal["", "open", "closed"] = ""
    """How the boxes in neither list stand; empty for as they start."""
    grouping: Literal["", "flat", "grouped"] = ""
    """Empty leaves it to each graph's size."""
    picks: tuple[str, ...] = ()
    """The instances that their runs show. Other runs show their first."""
    unrolled: tuple[str, ...] = ()
    """The runs that show every instance."""
    options: tuple[str, ...] = ()
    """What differs from the default: see OPTIONS. Others are ignored."""
    only: tuple[str, ...] = ()
    """A trace outside which nothing is drawn: ("up", key), ("down", key) or ("between", key, key)."""


OPTIONS = {
    "weights": "Draw chains computed from weights alone as nodes",
    "arithmetic": "Draw shape arithmetic as nodes",
    "chains": "Draw well-known chains node by node",
    "names": "Show node names",
    "no-shapes": "Hide types and shapes",
    "no-attributes": "Hide attributes",
    "horizontal": "Lay out left to right",
}
