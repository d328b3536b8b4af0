"""The three kinds of element in an exported SVG: rectangles, paths and text."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from viewer.diagram.fit import columns
from viewer.export.text import writable

_ADVANCE = 0.6
"""The character width of most monospace fonts, so that fixing a text's length does not distort it."""


@dataclass(slots=True)
class Rect:
    tag: ClassVar[str] = "rect"
    x: float
    y: float
    w: float
    h: float
    fill: str = ""
    stroke: str = ""
    radius: float = 0
    width: float = 1


@dataclass(slots=True)
class Path:
    tag: ClassVar[str] = "path"
    d: str
    fill: str = ""
    stroke: str = ""
    dashed: bool = False
    width: float = 1


@dataclass(slots=True)
class Text:
    """A line of text with a fixed width, so that it fits its box in any font."""

    tag: ClassVar[str] = "text"
    text: str
    x: float
    y: float
    size: int
    fill: str
    bold: bool = False
    faint: bool = False
    anchor: float = 0
    """The fraction of the text that lies left of the given x."""
    width: float = 0

    def __post_init__(self) -> None:
        self.width = round(columns(self.text) * self.size * _ADVANCE, 1)
        self.x = round(self.x - self.anchor * self.width, 1)
        self.text = writable(self.text)


Mark = Rect | Path | Text


def baseline(top: float, height: float, size: int) -> int:
    """Return the baseline that centres a line of text vertically in a band."""
    return int((top + height / 2 + size * 0.34 + 0.5) // 1)
