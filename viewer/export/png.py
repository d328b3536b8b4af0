"""Renders a Scene as PNG: resvg draws its SVG with a font from a Python package."""

from __future__ import annotations

import math
import re

import fontpkg_ibm_plex_mono as font
import resvg_py
from msgspec.structs import replace

from viewer.diagram.scene import Scene
from viewer.errors import ViewerError
from viewer.export.look import Area, Look
from viewer.export.svg import area_of, size_of, svg
from viewer.settings import Settings

_LONGEST_SIDE = 32_767
"""Many programs cannot open a larger image."""

_FONT_FILES = [str(font.ROOT / "files" / f"IBMPlexMono-{weight}.ttf") for weight in ("Regular", "SemiBold")]
_BEYOND_THE_FONT = re.compile("[^\x00-\u017f…→≥]")


def png(scene: Scene, look: Look) -> bytes:
    area = area_of(scene, look)
    scale = look.scale or (2 if _fits(area, 2) else 1)
    if not _fits(area, scale):
        width, height = size_of(area, scale)
        raise ViewerError(
            "image_too_large",
            f"This PNG would be {width:,} × {height:,} pixels, and the limit is {_LONGEST_SIDE:,} a side and "
            f"{_most_pixels() // 10**6} million in all (VIEWER_PNG_MEGAPIXELS). "
            f"Set the scale to {_largest_scale(area):g}, "
            "or export SVG, which has no limit.",
        )
    drawing = svg(scene, replace(look, scale=scale, area=area), f"'{font.FAMILY}'")
    # System fonts are used only for characters that the packaged font lacks.
    is_covered = not _BEYOND_THE_FONT.search(drawing)
    return resvg_py.svg_to_bytes(drawing, font_files=_FONT_FILES, skip_system_fonts=is_covered)


def _most_pixels() -> int:
    return Settings.from_environment().png_megapixels * 10**6


def _fits(area: Area, scale: float) -> bool:
    width, height = size_of(area, scale)
    return max(width, height) <= _LONGEST_SIDE and width * height <= _most_pixels()


def _largest_scale(area: Area) -> float:
    """Return the largest scale that fits, to two digits, with a margin for rounding the sides."""
    width, height = area[2:]
    most = 0.999 * min(_LONGEST_SIDE / max(width, height), math.sqrt(_most_pixels() / width / height))
    step = 10.0 ** (math.floor(math.log10(most)) - 1)
    return most // step * step
