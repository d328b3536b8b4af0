"""The part of the page's view state that decides what is drawn."""

from __future__ import annotations

from typing import Literal

import msgspec

MAIN_GRAPH = "g:"
"""The root that asks for the main graph of a model whose first screen shows a body."""


class View(msgspec.Struct, frozen=True, omit_defaults=True):
    root: str = ""
    """The key of the graph, function or call that is shown on its own. If empty, the model decides."""
    open: tuple[str, ...] = ()
    """The keys of boxes that the user opened; `closed` has those closed. Other boxes follow `all`."""
    closed: tuple[str, ...] = ()
    all: Literal["", "open", "closed"] = ""
    """The state of the boxes that are in neither list. If empty, each box has its default state."""
    grouping: Literal["", "flat", "grouped"] = ""
    """Whether modules are drawn. If empty, each graph's size decides."""
    picks: tuple[str, ...] = ()
    """The keys of the layers that repeat groups show. Any other repeat group shows its first layer."""
    unrolled: tuple[str, ...] = ()
    """The keys of the repeat groups that show all their layers."""
    options: tuple[str, ...] = ()
    """The names from OPTIONS that are turned on. Unknown names are ignored."""
    only: tuple[str, ...] = ()
    """Limits the picture to a trace: ("up", key), ("down", key) or ("between", key, key)."""


OPTIONS = {
    "weights": "Draw chains computed from weights alone as nodes",
    "arithmetic": "Draw shape arithmetic as nodes",
    "qdq": "Draw QuantizeLinear and DequantizeLinear pairs as nodes",
    "chains": "Draw well-known chains node by node",
    "names": "Show node names",
    "tensor-names": "Show the names of values on their edges",
    "long-edges": "Draw long edges whole, and not as stubs",
    "no-shapes": "Hide types and shapes",
    "no-attributes": "Hide attributes",
    "horizontal": "Lay out left to right",
}


class SceneRequest(msgspec.Struct, frozen=True):
    """What the page sends to get a scene."""

    view: View = msgspec.field(default_factory=View)
    reveal: str = ""
    """The key of a part that must be visible. Collapsed groups around it are expanded."""
