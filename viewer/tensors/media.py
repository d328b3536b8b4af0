"""Shows a run's value as tiles, as a mask over the input image, or as audio.

static/js/tensor/types.js declares the fields of the responses.
"""

from __future__ import annotations

import base64
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from viewer.errors import ViewerError
from viewer.tensors.elements import Array, Elements, numpy_type
from viewer.tensors.slices import TensorSlice

_TILES, _TILE_SIDE, _MASK_SIDE, _CLASSES_LISTED = 64, 128, 640, 12
_LEAST_SAMPLES, _MOST_SAMPLES = 4000, 1 << 22
_LEAST_MASK_SIDE = 4
_BROKEN = 255
"""The level of a NaN or an infinity. Other values have the levels below it."""


class MediaContext(NamedTuple):
    picture: Array | None = None
    """The input image as the model saw it, in RGB bytes."""
    has_channels_last: bool | None = None
    rate: int = 0
    rate_source: str = ""


def offered(elements: Elements, context: MediaContext) -> dict[str, Any]:
    """List the views that suit a tensor's shape."""
    shape, kind = tuple(elements.shape), numpy_type(elements.dtype).kind
    is_last = context.has_channels_last
    if is_last is None:
        is_last = len(shape) == 4 and shape[1] == shape[2] != shape[3]
    if len(shape) == 4 and context.picture is not None:
        matches = [last for last in (is_last, not is_last) if _covers(_plane(shape, last), context.picture)]
        is_last = matches[0] if matches else is_last
    plane, others = _plane(shape, is_last), sorted(shape)[:-1]
    suits = {
        "tiles": len(shape) == 4 and min(plane) > 1,
        "mask": 2 <= len(shape) <= 4 and context.picture is not None and _covers(plane, context.picture),
        "audio": kind == "f" and max(shape, default=0) >= _LEAST_SAMPLES and math.prod(others) <= 2,
    }
    views = [name for name, does in suits.items() if does and kind in "biuf" and elements.count]
    return {"views": views, "last": is_last, "rate": context.rate, "rate_source": context.rate_source}


def _plane(shape: Sequence[int], is_last: bool) -> Sequence[int]:
    return shape[1:3] if is_last and len(shape) == 4 else shape[-2:]


def _covers(plane: Sequence[int], picture: Array) -> bool:
    """Tell whether a map has the proportions of the picture, to within the rounding of its sides."""
    (height, width), (tall, wide) = plane, picture.shape[:2]
    return min(plane) >= _LEAST_MASK_SIDE and abs(height * wide - width * tall) <= max(tall, wide)


def _maps(elements: Elements, selection: TensorSlice, is_last: bool) -> Array:
    """Return the slice as [batch, channel, height, width]."""
    if not 2 <= len(selection.shape) <= 4 or not selection.count:
        raise ViewerError("bad_slice", "This view needs a slice with 2 to 4 axes that is not empty.")
    array = selection.read(elements, 0, selection.count).reshape(selection.shape)
    if is_last and selection.keeps_last_axis and array.ndim > 2 and len(elements.shape) == 4:
        array = np.moveaxis(array, -1, -3)
    return array.reshape((1,) * (4 - array.ndim) + array.shape)


def _thinned(array: Array, side: int) -> tuple[Array, int]:
    step = -(-max(array.shape[-2:]) // side)
    return array[..., ::step, ::step], step


def _levels(plane: Array, side: int) -> dict[str, Any]:
    """Scale a map to its own range. A NaN shows even if its element is not among those kept."""
    numbers = plane.astype(np.float64)
    finite = numbers[is_finite := np.isfinite(numbers)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    kept, step = _thinned(numbers, side)
    levels = np.nan_to_num((kept - low) / ((high - low) or 1) * (_BROKEN - 1)).round().clip(0, _BROKEN - 1)
    levels[tuple(index // step for index in np.nonzero(~is_finite))] = _BROKEN
    span = f"{low:.4g} to {high:.4g}" if finite.size else "no finite value"
    return {**_bitmap(levels), "range": span, "step": step}


def _bitmap(array: Array) -> dict[str, Any]:
    return {"height": array.shape[0], "width": array.shape[1], "bytes": _encoded(array.astype(np.uint8))}


def _encoded(array: Array) -> str:
    return base64.b64encode(array.tobytes()).decode()


def tiles(elements: Elements, selection: TensorSlice, is_last: bool, first: int) -> dict[str, Any]:
    maps = _maps(elements, selection, is_last)
    total = len(maps) * maps.shape[1]
    shown = range(total)[max(0, min(first, total - 1)) :][:_TILES]
    side = min(_MASK_SIDE, _TILE_SIDE * math.isqrt(_TILES // min(total, _TILES)))
    found = [
        {
            "label": f"{item}, {channel}" if len(maps) > 1 else str(channel),
            **_levels(maps[item, channel], side),
        }
        for item, channel in (divmod(number, maps.shape[1]) for number in shown)
    ]
    return {"tiles": found, "first": shown.start, "total": total, "page": _TILES}


def mask(
    elements: Elements, selection: TensorSlice, is_last: bool, channel: int, picture: Array
) -> dict[str, Any]:
    """Return one channel of the first item, or for a negative `channel` the class of each position."""
    maps = _maps(elements, selection, is_last)[0]
    if not _covers(maps.shape[1:], picture):
        raise ViewerError("bad_slice", "This slice does not have the proportions of the image.")
    if channel >= len(maps):
        raise ViewerError("bad_slice", f"The last channel is {len(maps) - 1}.")
    small, _ = _thinned(picture.transpose(2, 0, 1), _MASK_SIDE)
    about = {"picture": _bitmap(small.transpose(1, 2, 0)), "channels": len(maps)}
    if channel >= 0 or (len(maps) == 1 and maps.dtype.kind == "f"):
        return {**about, **_levels(maps[max(channel, 0)], _MASK_SIDE), "classes": []}
    classes, is_broken = maps.argmax(0) if len(maps) > 1 else maps[0].astype(int), np.isnan(maps).any(0)
    numbers, counts = np.unique(classes[~is_broken], return_counts=True)
    order = np.argsort(-counts, kind="stable")[:_CLASSES_LISTED]
    levels = np.full(classes.shape, _CLASSES_LISTED)
    for level, number in enumerate(numbers[order]):
        levels[classes == number] = level
    levels[is_broken] = _BROKEN
    listed = [{"name": str(numbers[at]), "share": float(counts[at] / classes.size)} for at in order]
    if rest := int((levels == _CLASSES_LISTED).sum()):
        listed.append({"name": "others", "share": rest / classes.size})
    return {**about, **_bitmap(_thinned(levels, _MASK_SIDE)[0]), "classes": listed}


def audio(elements: Elements, selection: TensorSlice) -> dict[str, Any]:
    """Return the samples as float32, one channel after the other. They are scaled down if they would clip."""
    length = max(selection.shape, default=0)
    if not 0 < selection.count <= 2 * length:
        raise ViewerError("bad_slice", "This view needs a slice with one or two rows of samples.")
    array = selection.read(elements, 0, selection.count).reshape(selection.shape)
    rows = np.moveaxis(array, selection.shape.index(length), -1).reshape(-1, length)[:, :_MOST_SAMPLES]
    samples = np.where(is_finite := np.isfinite(rows), rows, 0).astype(np.float64)
    peak = float(np.abs(samples).max())
    return {
        "bytes": _encoded((samples / max(1, peak)).astype("<f4")),
        "channels": len(rows),
        "length": length,
        "peak": peak,
        "broken": int((~is_finite).sum()),
    }
