"""The Scene: the boxes, curves and text that a renderer draws, with every position already decided.

Units are CSS pixels at zoom 1, with y pointing down. Text is monospace and already shortened to fit. A
character is CHAR_WIDTH times the font size wide, or twice that for CJK and emoji.
"""

from __future__ import annotations

from typing import Literal

import msgspec

from viewer.diagram.view import View

CHAR_WIDTH = 0.61
TITLE_SIZE = 12
ROW_SIZE = 11
LABEL_SIZE = 10
HEADER_HEIGHT = 24
ROW_HEIGHT = 16
ROWS_PADDING = 3
"""The space above the first row and below the last row."""
LABEL_LINE_HEIGHT = 11
TEXT_INSET = 8
BUNDLE_WIDTH = 2.5
"""How many times as thick as other edges a bundle is."""
TOGGLE_WIDTH = 20
"""The width of the open/close button, which is left of the title in the header."""
PICKER_WIDTH = 184
"""The width of the layer picker, at the right of an open repeat group's header."""

BoxKind = Literal["node", "group", "input", "output", "frame", "graph", "stub", "port"]
"""
node: a header in its family's colour, then rows.
input, output: like a node, but rounder and in their own colour.
group: a closed group, drawn like a node. Its family is "group", or that of its operator pattern.
frame: an opened node or group. The header and rows stay at its top; other boxes lie inside.
graph: a branch or body inside a frame: a faint outline with a header.
stub: a small pill with ROW_SIZE text; one end of an edge that is too long to draw. It names the other end.
port: where an edge crosses a frame's border or header: a line from (x, y) to (x + w, y + h).
"""


class Row(msgspec.Struct, array_like=True, gc=False):
    """A row in a box, drawn as the name in a muted colour, a space, and the text."""

    name: str
    text: str
    key: str = ""
    """The key that a click selects. If empty, a click selects the box."""


class Picker(msgspec.Struct, gc=False):
    keys: list[str]
    titles: list[str]
    current: int
    """The index of the layer that is shown, or -1 while the repeat group is unrolled or closed."""


class Box(msgspec.Struct, omit_defaults=True, gc=False):
    kind: BoxKind
    x: int
    y: int
    w: int
    h: int
    key: str = ""
    """The key that a click selects. Stubs, ports, inputs and outputs have their value's key."""
    title: str = ""
    note: str = ""
    """Muted text at the right of the header."""
    family: str = ""
    rows: tuple[Row, ...] = ()
    parent: int = -1
    """The index of the frame or graph box that contains this box. It comes earlier in the list."""
    toggle: Literal["", "open", "close"] = ""
    """What the box's open/close button does. Empty if it has no button."""
    enter: str = ""
    """The view root that shows only the contents of this box."""
    jump: int = -1
    """For a stub, the index of the box at the other end."""
    stacked: bool = False
    """Whether the box represents several similar parts, and is drawn as a stack of cards."""
    picker: Picker | None = None
    """Set on an open repeat group, and on a closed one that lists the parts of a layer.

    An open one contains one layer, and collapsed stacks that have the group's key.
    """
    members: tuple[str, ...] = ()
    """The keys of the parts in a collapsed stack: layers, inputs or outputs. For a port or a stub of a
    bundle, the keys of its values."""


class Edge(msgspec.Struct, omit_defaults=True, gc=False):
    """A connection between two boxes. An edge that ends at a port continues as the edges from that port."""

    key: str
    """The key of the value that the edge carries."""
    source: int
    target: int
    points: list[int]
    """x0, y0, x1, y1... Neighbours are joined by a cubic whose control points lie straight
    below the first and above the second, at half the height (in a horizontal scene, beside them
    at half the width). Only the end at a port has no arrowhead."""
    dashed: bool = False
    """Whether the value is read indirectly: by a subgraph, or only for its shape."""
    members: tuple[str, ...] = ()
    """For a bundle, the keys of all the values that the edge carries. `key` is the first of them."""

    @property
    def keys(self) -> tuple[str, ...]:
        return self.members or (self.key,)


class Label(msgspec.Struct, array_like=True, gc=False):
    """Lines of text centred on x, starting at y. Each line is drawn on the background colour."""

    x: int
    y: int
    lines: tuple[str, ...]
    edge: int
    kind: Literal["type", "operand"]


class LegendEntry(msgspec.Struct, omit_defaults=True):
    """A short name or a generated symbol that the picture shows, and what it stands for."""

    name: str
    text: str
    key: str = ""
    """For a generated symbol, the node or input at which it arises. `note` says why."""
    note: str = ""


class Crumb(msgspec.Struct):
    root: str
    title: str
    owner: str = ""
    """The key of the node, call or group whose box leads to this root from outside."""


class Branch(msgspec.Struct):
    """A body of the node that holds most of the model."""

    root: str
    title: str
    taken: bool
    """Whether the input values or sizes in use select this branch."""


class Scene(msgspec.Struct):
    view: View
    """The view that was drawn: the requested view, plus any boxes that were opened to reveal a key."""
    width: int
    height: int
    start: int
    """The index of the box that the page shows first, or -1 if there is none."""
    crumbs: list[Crumb]
    """The breadcrumbs from the main graph to the view's root, including both."""
    boxes: list[Box]
    edges: list[Edge]
    labels: list[Label]
    flat: bool = True
    """Whether the root is drawn without its modules."""
    horizontal: bool = False
    """Whether data flows left to right. Headers stay on top, ports go on the sides, stubs above and below."""
    branches: list[Branch] = []
    """The bodies to switch between, if the root is one of them or the graph that wraps them."""
    revealed: int = -1
    """The index of the box that shows the key which was to be revealed."""
    revision: str = ""
    """The revision of the files that were drawn, so that the page can tell when they change."""
    is_onnx: bool = True
    """If not, the page leaves out the features that need ONNX."""
    takes_sizes: bool = True
    """Whether the shapes can be inferred for other sizes."""
    legend: list[LegendEntry] = []
    folded: dict[str, str] = {}
    """For each node and value of a QDQ pair that is shown on an edge, the key of that edge."""
