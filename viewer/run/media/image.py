"""Decodes an image, and resizes and normalises it for an input."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from viewer.run.media.options import DEFAULT, FILTERS, INPUT, Choices, library, refusal
from viewer.settings import Settings
from viewer.tensors.elements import Array

Shape = Sequence[int | str | None]
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP")
_CHANNELS = {"grey": 1, "rgb": 3, "bgr": 3, "rgba": 4}
_LONGEST_DEFAULT, _MULTIPLE = 640, 32
_PADDING = 114
"""The grey with which YOLO pads."""
_ORIENTATION = 0x0112


def image_layout(shape: Shape | None) -> tuple[str, str] | None:
    """Return the layout that a shape suggests and the reason, or None if it cannot hold an image."""
    if shape is None:
        return "nchw", DEFAULT
    if len(shape) not in (3, 4):
        return None
    ends = {"n" * (len(shape) - 3) + name: dim for name, dim in (("chw", shape[-3]), ("hwc", shape[-1]))}
    if len(shape) == 3 and ends["chw"] == 1 and ends["hwc"] in (3, 4):
        del ends["chw"]
    suited = [name for name, dim in ends.items() if dim in (1, 3, 4) or "chan" in str(dim).lower()]
    if len(suited) == 1:
        return suited[0], INPUT
    suited = suited or [name for name, dim in ends.items() if not isinstance(dim, int) and len(shape) == 4]
    return (suited[0], DEFAULT) if suited else None


def read_image(path: str, name: str, shape: Shape | None, choices: Choices) -> tuple[Array, Array, list[str]]:
    """Return the input, the resized picture as RGB bytes, and what was done besides the options."""
    layout = choices.take("layout", *(image_layout(shape) or ("", "")))
    if not layout or (shape is not None and len(shape) != len(layout)):
        raise refusal(f"{name} cannot fill the shape {list(shape or ())}. Choose another input or layout.")
    fixed = {
        axis: dim for axis, dim in zip(layout, shape or (), strict=False) if isinstance(dim, int) and dim > 0
    }
    usual = {1: ("grey", INPUT), 4: ("rgba", INPUT)}.get(fixed.get("c", 3), ("rgb", DEFAULT))
    channels = choices.take("channels", *usual)
    if fixed.get("c", count := _CHANNELS[channels]) != count:
        raise refusal(
            f"As {layout}, the input has {fixed['c']} channels, not {channels}. Set layout or channels."
        )
    planes, steps = _decode(path, name, channels)
    size = _size(planes[0].size[::-1], fixed, choices)
    pixels = _resized(planes, size, name, choices)
    picture = np.broadcast_to(pixels[..., :3], (*size, 3)).round().clip(0, 255).astype(np.uint8)
    scale, mean, std = choices.take("scale", 1 / 255), choices.take("mean", (0,)), choices.take("std", (1,))
    if not {len(mean), len(std)} <= {1, count}:
        raise refusal(f"mean and std must each have one number, or one for each channel of {channels}.")
    pixels = pixels[..., ::-1] if channels == "bgr" else pixels
    array = (pixels * np.float32(scale) - np.array(mean, np.float32)) / np.array(std, np.float32)
    array = array.transpose(2, 0, 1) if layout.endswith("chw") else array
    if "n" in layout:
        array = np.repeat(array[None], fixed.get("n", 1), 0)
        steps += [f"repeated {len(array)} times"] * (len(array) > 1)
    return np.ascontiguousarray(array), picture, steps


def _decode(path: str, name: str, channels: str) -> tuple[list[Any], list[str]]:
    """Return one image for each channel, with values from 0 to 255."""
    pillow, operations = library("PIL.Image", "pillow"), library("PIL.ImageOps", "pillow")
    pillow.MAX_IMAGE_PIXELS = None  # Our own limit applies, and can be raised.
    try:
        with warnings.catch_warnings(action="ignore"), pillow.open(path, formats=_FORMATS) as opened:
            _require_within_limit(opened.size, name)
            steps = [f"{opened.height}x{opened.width} pixels"]
            steps += ["first frame"] * getattr(opened, "is_animated", False)
            steps += ["turned as its EXIF data says"] * (opened.getexif().get(_ORIENTATION, 1) in range(2, 9))
            image = operations.exif_transpose(opened)
    except (OSError, ValueError, SyntaxError, EOFError):
        raise refusal(f"{name} is not a whole {', '.join(_FORMATS)} image. Save it again as PNG.") from None
    if image.mode.startswith("I;16"):
        grey = pillow.fromarray(np.asarray(image).astype(np.float32) / 257)
        opaque = [pillow.new("L", image.size, 255)] * (channels == "rgba")
        return [grey] * min(3, _CHANNELS[channels]) + opaque, [*steps, "16 bits divided by 257"]
    if image.mode in ("I", "F", "LAB"):
        raise refusal(f"{name} has pixels of no known range. Save it with 8 or 16 bits, or as a .npy file.")
    if image.has_transparency_data and channels != "rgba":
        image = pillow.alpha_composite(pillow.new("RGBA", image.size, "white"), image.convert("RGBA"))
        steps.append("laid over white")
    return list(image.convert({"grey": "L", "rgba": "RGBA"}.get(channels, "RGB")).split()), steps


def _require_within_limit(size: Sequence[int], what: str) -> None:
    if size[0] * size[1] > (limit := Settings.from_environment().image_megapixels) * 1e6:
        raise refusal(
            f"{what} is over {limit:,} megapixels. Make it smaller, or raise VIEWER_IMAGE_MEGAPIXELS."
        )


def _size(own: tuple[int, int], fixed: dict[str, int], choices: Choices) -> tuple[int, int]:
    if edges := choices.peek("edges"):
        factor, multiple = min(edges[0] / min(own), edges[1] / max(own), 1e6), 1
    else:
        factor, multiple = min(1, _LONGEST_DEFAULT / max(own)), _MULTIPLE
    axes = dict(zip("hw", own, strict=True))
    factor = next((fixed[axis] / axes[axis] for axis in axes if axis in fixed), factor)
    free = tuple(max(1, round(side * factor / multiple)) * multiple for side in own)
    wanted = choices.take("size", free, "from the configured edges" if edges else DEFAULT)
    height, width = (fixed.get(axis, side) for axis, side in zip("hw", wanted, strict=True))
    if (height, width) != wanted or {"h", "w"} <= fixed.keys():
        if choices.is_set("size") and (height, width) != wanted:
            raise refusal(f"The input's size is {height}x{width}. Leave the option size out.")
        choices.taken["size"] = (height, width), INPUT
    return height, width


def _resized(planes: list[Any], size: tuple[int, int], name: str, choices: Choices) -> Array:
    """Resize, and then crop or pad about the centre. Sizes are rounded down, as torchvision does."""
    how = choices.take("resize", "crop" if choices.is_set("crop") else "stretch")
    is_cropped = choices.is_set("crop") or (choices.peek("crop") and not choices.is_set("resize"))
    fraction = choices.take("crop", 1) if is_cropped else 1
    own, (height, width) = planes[0].size[::-1], (int(side / fraction + 1e-6) for side in size)
    if how != "stretch":
        factor = (max if how == "crop" else min)(height / own[0], width / own[1])
        height, width = (max(1, int(side * factor + 1e-6)) for side in own)
    _require_within_limit((max(height, size[0]), max(width, size[1])), f"Once resized, {name}")
    resample = FILTERS.index(choices.take("filter", "bilinear"))
    pixels = np.stack([np.asarray(each.resize((width, height), resample)) for each in planes], -1)
    lacking = [max(0, side - has) for side, has in zip(size, (height, width), strict=True)]
    pixels = np.pad(pixels, [*((n // 2, n - n // 2) for n in lacking), (0, 0)], constant_values=_PADDING)
    top, left = ((has - side) // 2 for side, has in zip(size, pixels.shape, strict=False))
    return pixels[top : top + size[0], left : left + size[1]].clip(0, 255).astype(np.float32)
