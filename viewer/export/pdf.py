"""Renders a Scene as PDF: vl-convert turns its SVG into vector paths and text, and embeds the font."""

from __future__ import annotations

import fontpkg_ibm_plex_mono as font
from msgspec.structs import replace

from viewer.diagram.scene import Scene
from viewer.errors import ViewerError, install_command
from viewer.export.look import Look
from viewer.export.svg import area_of, svg

_LONGEST_SIDE = 14_400
"""In points. Acrobat cannot show a larger page."""


def pdf(scene: Scene, look: Look) -> bytes:
    try:
        import vl_convert
    except ImportError:
        raise ViewerError(
            "missing_extra",
            f"PDF needs vl-convert-python. Install it: {install_command('vl-convert-python')}",
        ) from None
    area = area_of(scene, look)
    scale = min(look.scale or 1, _LONGEST_SIDE / max(area[2:]))
    vl_convert.register_font_directory(str(font.ROOT / "files"))
    return vl_convert.svg_to_pdf(svg(scene, replace(look, scale=scale, area=area), f"'{font.FAMILY}'"))
