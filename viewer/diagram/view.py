"""The part of the page's view state that decides what is drawn."""

from __future__ import annotations

import msgspec


class View(msgspec.Struct, frozen=True, omit_defaults=True):
    root: str = ""
    """The key of the graph, function or call that is shown on its own."""
    open: tuple[str, ...] = ()
    """Keys of boxes that were opened, and below of those closed. The rest are as they start."""
    closed: tuple[str, ...] = ()
