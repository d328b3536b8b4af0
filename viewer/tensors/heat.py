"""Compute a tensor's heat map.

Every element is read, so that one outlier or NaN among millions is visible.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from viewer.tensors.elements import Elements, Work
from viewer.tensors.slices import TensorSlice
from viewer.tensors.sparse import SparseElements
from viewer.tensors.statistics import measured

_SIDE = 160


def heat_map(elements: Elements, selection: TensorSlice) -> Work[dict[str, Any]]:
    """Reduce each block of elements to the one of greatest magnitude.

    `broken` lists the cells that contain NaN or infinity.
    """
    tall, wide = (max(1, -(-size // _SIDE)) for size in (selection.rows, selection.columns))
    height, width = -(-selection.rows // tall), -(-selection.columns // wide)
    start = 0.0 if isinstance(elements, SparseElements) else -np.inf
    high, low = np.full(height * width, start), np.full(height * width, -start)
    broken = np.zeros(height * width, bool)
    for done, positions, values in selection.walk(elements):
        rows = positions // selection.columns
        cells = rows // tall * width + (positions - rows * selection.columns) // wide
        numbers = measured(values).astype(np.float64)
        if not (is_finite := np.isfinite(numbers)).all():
            broken[cells[~is_finite]] = True
            cells, numbers = cells[is_finite], numbers[is_finite]
        np.maximum.at(high, cells, numbers)
        np.minimum.at(low, cells, numbers)
        yield done
    peaks = np.where(high >= -low, high, low)
    return {
        "height": height,
        "width": width,
        "block": [tall, wide],
        "cells": [peak if abs(peak) != np.inf else None for peak in peaks.tolist()],
        "broken": np.flatnonzero(broken).tolist(),
    }
