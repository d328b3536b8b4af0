"""Draws what the page paints over the graph: the selection, and the badges of errors and of a run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from viewer.diagram.fit import columns, pixels
from viewer.diagram.scene import HEADER_HEIGHT, LABEL_SIZE, ROW_HEIGHT, ROWS_PADDING, Box, Scene
from viewer.errors import ViewerError
from viewer.export.look import Badge, Palette
from viewer.export.svg_marks import Mark, Path, Rect, Text

_GLYPHS = {"error": "×", "warning": "!", "note": "i"}
_BADGE_HEIGHT = 14


def selection_marks(scene: Scene, box: Box, keys: Collection[str], palette: Palette) -> Iterator[Mark]:
    """Draw a ring around a selected box, or around its selected rows."""
    if box.kind == "port":
        return
    if box.key in keys and (box.parent < 0 or scene.boxes[box.parent].key != box.key):
        radius = box.h / 2 + 2 if box.kind in ("input", "output", "stub") and not box.rows else 7
        yield Rect(box.x - 2, box.y - 2, box.w + 4, box.h + 4, "", palette.selected, radius, width=2)
    for place, row in enumerate(box.rows):
        if row.key in keys:
            top = box.y + HEADER_HEIGHT + ROWS_PADDING + place * ROW_HEIGHT
            yield Path(f"M{box.x + 3} {top}h{box.w - 6}v{ROW_HEIGHT}h{6 - box.w}z", stroke=palette.selected)


def badge_marks(scene: Scene, badges: Sequence[Badge], palette: Palette) -> Iterator[Mark]:
    """Draw each badge on the top left corner of its box."""
    taken: dict[int, int] = defaultdict(int)
    for badge in dict.fromkeys(badges):
        if badge.box >= len(scene.boxes):
            raise ViewerError("bad_request", "The badges are for another picture. Reload the page and retry.")
        box, text = scene.boxes[badge.box], f"{_GLYPHS[badge.tone]} {badge.label}".strip()
        width = max(pixels(columns(text), LABEL_SIZE) + 8, _BADGE_HEIGHT)
        left, top = box.x - 5 + taken[badge.box], box.y + 5 - _BADGE_HEIGHT
        taken[badge.box] += width + 2
        yield Rect(left, top, width, _BADGE_HEIGHT, getattr(palette, badge.tone), palette.background, 4)
        yield Text(text, left + width / 2, top + 10.5, LABEL_SIZE, palette.card, bold=True, anchor=0.5)
