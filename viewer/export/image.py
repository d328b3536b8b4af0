"""Renders a Scene as SVG, PNG, PDF or DOT."""

from __future__ import annotations

from typing import Literal

import msgspec

from viewer.diagram.scene import Scene
from viewer.errors import ViewerError
from viewer.export.colouring import tinted
from viewer.export.look import Look
from viewer.export.symbol_legend import band_height

_FARTHEST = 1e9


class ImageRequest(Look, frozen=True, kw_only=True):
    format: Literal["svg", "png", "pdf", "dot"]


def image(scene: Scene, request: bytes) -> bytes:
    """Render the Scene.

    `request` is an ImageRequest as JSON, in which numbers and booleans may be strings.
    """
    try:
        asked = msgspec.json.decode(request, type=ImageRequest, strict=False)
    except msgspec.DecodeError as error:
        raise ViewerError("bad_request", f"The image options are not valid: {error}.") from None
    if asked.area and not (all(abs(side) < _FARTHEST for side in asked.area) and min(asked.area[2:]) >= 1):
        raise ViewerError("bad_request", "The area is x,y,width,height, with sides of at least 1.")
    if asked.area:
        x, y, width, height = asked.area
        asked = msgspec.structs.replace(asked, area=(x, y, width, height + band_height(scene, width)))
    asked = msgspec.structs.replace(asked, zoom=asked.zoom or asked.scale)
    if asked.colouring:
        scene = tinted(scene, asked.colouring)
    if asked.format == "dot":
        from viewer.export.dot import dot

        return dot(scene, asked).encode()
    if asked.format == "png":
        from viewer.export.png import png

        return png(scene, asked)
    if asked.format == "pdf":
        from viewer.export.pdf import pdf

        return pdf(scene, asked)
    from viewer.export.svg import svg

    return svg(scene, asked).encode()
