"""The options of an exported image, and the colours that it shares with the page's canvas."""

from __future__ import annotations

from typing import Annotated, Literal

import msgspec

from viewer.diagram.scene import Box, Scene
from viewer.settings import TEMPLATES

Area = tuple[float, float, float, float]
"""x, y, width and height, in the Scene's units."""


Colour = Annotated[str, msgspec.Meta(pattern="^#[0-9a-fA-F]{6}$")]


class Colours(msgspec.Struct):
    fill: Colour
    line: Colour
    ink: Colour
    wash: Colour


class Colouring(msgspec.Struct):
    """A colour overlay, as the page has computed it for this Scene."""

    title: str
    tints: Annotated[list[Colours], msgspec.Meta(min_length=1)]
    """The overlay's colours. The first is for boxes without a value."""
    boxes: list[tuple[int, str]]
    """For each box, an index into `tints` and a value label."""
    ramp: list[Colour] = []
    ticks: list[str] = []
    """The labels under the start, middle and end of the colour ramp."""
    swatches: list[tuple[str, Colours]] = []
    note: str = ""


class Badge(msgspec.Struct, frozen=True):
    """A mark on the box with this index. It has no message, because a message can quote values and paths."""

    box: Annotated[int, msgspec.Meta(ge=0)]
    tone: Literal["error", "warning", "note"]
    label: Annotated[str, msgspec.Meta(max_length=80)] = ""


class Look(msgspec.Struct, frozen=True, kw_only=True):
    theme: Literal["light", "dark"] = "light"
    scale: Annotated[float, msgspec.Meta(gt=0, le=100)] | None = None
    transparent: bool = False
    area: Area | None = None
    colouring: Colouring | None = None
    selection: frozenset[str] = frozenset()
    """The keys of the parts to draw as selected."""
    badges: tuple[Badge, ...] = ()
    zoom: Annotated[float, msgspec.Meta(ge=1e-4, le=100)] | None = None
    """The zoom at which the image is seen, which decides the size of titles. The default is its scale."""


class ContainerColours(msgspec.Struct):
    """A container's inside, header and border."""

    wash: str
    band: str
    line: str


class Palette(msgspec.Struct):
    background: str
    card: str
    text: str
    muted: str
    edge: str
    outline: str
    stub: str
    selected: str
    error: str
    warning: str
    note: str
    nesting: list[ContainerColours]
    families: dict[str, Colours]

    def colours(self, box: Box) -> Colours:
        family = box.kind if box.kind in ("input", "output") else box.family
        return self.families.get(family) or self.families["custom"]

    def level(self, scene: Scene, box: Box) -> ContainerColours:
        if is_group_frame(box):
            return self.nesting[len(ancestors(scene, box)) % len(self.nesting)]
        if box.kind == "graph":
            return ContainerColours(self.background, self.stub, self.outline)
        colours = self.colours(box)
        return ContainerColours(colours.wash, colours.fill, colours.line)


def palette_of(look: Look) -> Palette:
    palettes = msgspec.json.decode((TEMPLATES / "palette.json").read_bytes(), type=dict[str, Palette])
    palette = palettes[look.theme]
    if look.colouring:
        tints = look.colouring.tints
        palette.families = dict.fromkeys(palette.families, tints[0])
        palette.families |= {tint_family(index): tint for index, tint in enumerate(tints)}
    return palette


def tint_family(index: int) -> str:
    return f"tint {index}"


def is_container(box: Box) -> bool:
    return box.kind in ("frame", "graph")


def is_group_frame(box: Box) -> bool:
    return box.kind == "frame" and box.family == "group"


def ancestors(scene: Scene, box: Box) -> list[int]:
    """List the containers around a box, innermost first."""
    around = []
    while box.parent >= 0:
        around.append(box.parent)
        box = scene.boxes[box.parent]
    return around
