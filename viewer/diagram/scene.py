"""What a painter needs: boxes, curves and text with every position decided.

Units are CSS pixels at zoom 1, with y downward. Text is monospace, CHAR_WIDTH wide for each pixel
of font size (CJK and emoji twice that), and already cut to fit.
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
"""Above the first row and below the last."""
LABEL_LINE_HEIGHT = 11
TEXT_INSET = 8
TOGGLE_WIDTH = 20
"""The open/close button, at the left of the header; the title follows it."""
PICKER_WIDTH = 184
"""At the right of an open run's header, for choosing the instance and unrolling."""

BoxKind = Literal["node", "group", "input", "output", "frame", "graph", "stub", "port"]
"""
node: a header in its family's colour, then rows.
input, output: the same parts, rounder and in a colour of their own.
group: a closed group, with a node's parts. Its family is "group", or a well-known chain's.
frame: an opened node or group. The header and rows stay at its top; other boxes lie inside.
graph: a branch or body inside a frame: a quiet outline with a header.
stub: a small pill with ROW_SIZE text; one end of an edge that is too long to draw.
port: where an edge crosses a frame's border or header: a line from (x, y) to (x + w, y + h).
"""


class Row(msgspec.Struct, array_like=True, gc=False):
    """Painted as the name, muted, then a space and the text."""

    name: str
    text: str
    key: str = ""
    """What a click selects; empty for the box itself."""


class Picker(msgspec.Struct, gc=False):
    keys: list[str]
    titles: list[str]
    current: int
    """-1 while the run is unrolled."""


class Box(msgspec.Struct, omit_defaults=True, gc=False):
    kind: BoxKind
    x: int
    y: int
    w: int
    h: int
    key: str = ""
    """What a click selects. Stubs, ports, inputs and outputs have their value's key."""
    title: str = ""
    note: str = ""
    """Muted text at the right of the header."""
    family: str = ""
    rows: tuple[Row, ...] = ()
    parent: int = -1
    """The index of the frame or graph around it, which comes earlier in the list."""
    toggle: Literal["", "open", "close"] = ""
    """What its button does."""
    enter: str = ""
    """The root that shows its inside alone."""
    jump: int = -1
    """For a stub, the index of the box at the other end."""
    stacked: bool = False
    """It stands for several alike, and is painted as a pile of cards within its bounds."""
    picker: Picker | None = None
    """On an open run. Inside lie the picked instance and, with the run's key, piles for the others."""
    members: tuple[str, ...] = ()
    """The keys of what a pile stands for: instances of a run, or inputs or outputs that differ by number."""


class Edge(msgspec.Struct, omit_defaults=True, gc=False):
    """One stretch between two boxes. It goes on through a port, as the edges that leave that port."""

    key: str
    """The value it carries."""
    source: int
    target: int
    points: list[int]
    """x0, y0, x1, y1... Neighbours are joined by a cubic whose control points lie straight
    below the first and above the second, at half the height (in a horizontal scene, beside them
    at half the width). Only the end at a port has no arrowhead."""
    dashed: bool = False
    """An indirect read: by a subgraph, or for the shape alone."""


class Label(msgspec.Struct, array_like=True, gc=False):
    """Lines centred on x, from y down, each on a patch of the background."""

    x: int
    y: int
    lines: tuple[str, ...]
    edge: int
    kind: Literal["type", "operand"]


class Crumb(msgspec.Struct):
    root: str
    title: str


class Scene(msgspec.Struct):
    view: View
    """The view that was drawn: the one asked for, with whatever a reveal opened."""
    width: int
    height: int
    start: int
    """The index of the box to open at, or -1 when there is none."""
    crumbs: list[Crumb]
    """The way from the main graph to the root, both included."""
    boxes: list[Box]
    edges: list[Edge]
    labels: list[Label]
    flat: bool = True
    """Whether the root is drawn without its modules."""
    horizontal: bool = False
    """The flow runs left to right. Headers stay on top; ports lie on the sides, stubs above and below."""
    revealed: int = -1
    """The index of the box that shows the key which was to be revealed."""
    revision: str = ""
    """Of the files that were drawn, so that the page can tell when they change."""
