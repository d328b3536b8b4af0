"""Build the JSON responses for the tensor view. static/js/tensor/types.js declares the same fields."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np

from viewer.ir.text import counted
from viewer.tensors.elements import Elements, SparseElements, Work, numpy_type
from viewer.tensors.media import offered
from viewer.tensors.slices import TensorSlice
from viewer.tensors.statistics import measured, statistics
from viewer.tensors.view import RealElements, TensorView

_LONGEST_STRING = 500
_HEAT_MAP_SIDE = 160


def overview(view: TensorView) -> dict[str, Any]:
    elements = view.elements
    return {
        "name": view.name,
        "dtype": elements.dtype,
        "shape": list(map(str, elements.shape)),
        "notes": [counted(elements.count, "element"), *view.notes],
        "siblings": view.siblings,
        "real": view.real and _formula(view.real),
        **({"media": offered(elements, view.media)} if view.media else {}),
    }


def _formula(real: RealElements) -> dict[str, str]:
    def named(factors: Elements, name: str) -> str:
        return exact_text(factors.read(0, 1)[0]) if factors.count == 1 else name

    how, zero = real.how, named(real.zero, "zero point") if real.zero else "0"
    shifted = "stored" if zero == "0" else f"(stored - {zero})".replace("- -", "+ ")
    blocks = f"for each block of {how.block} along" if how.block else "for each index of"
    return {
        "dtype": real.dtype,
        "formula": f"real = {shifted} * {named(real.scale, 'scale')}",
        "scope": "one scale" if how.axis is None else f"a scale {blocks} axis {how.axis}",
        "source": how.source,
    }


def grid(
    view: TensorView, selection: TensorSlice, corner: tuple[int, int], size: tuple[int, int]
) -> dict[str, Any]:
    """Return one page of rows and columns. A page that would extend past the end is moved back."""
    rows, columns = (
        range(total)[max(0, min(first, total - count)) :][:count]
        for first, count, total in zip(corner, size, (selection.rows, selection.columns), strict=True)
    )
    positions = [row * selection.columns + column for row in rows for column in columns]
    places = selection.places(np.array([each for each in positions if each < selection.count], np.int64))

    def texts(elements: Elements) -> list[str]:
        return list(map(exact_text, elements.take(places))) if len(places) else []

    return {
        "shape": list(map(str, selection.shape)),
        "total": [selection.rows, selection.columns],
        "corner": [rows.start, columns.start],
        "rows": [selection.row_label(row) for row in rows],
        "columns": [selection.column_label(column) for column in columns] if rows else [],
        "stored": texts(view.elements),
        "real": view.real and texts(view.real),
    }


def summary(elements: Elements, selection: TensorSlice) -> Work[dict[str, Any]]:
    found = yield from statistics(elements, selection)
    has_range = found.least is not None
    return {
        "of": {"O": "lengths", "c": "magnitudes"}.get(numpy_type(elements.dtype).kind, ""),
        "count": str(found.count),
        "zeros": str(found.zeros),
        "nans": str(found.nans),
        "infinities": str(found.infinities),
        "min": exact_text(found.least) if has_range else "",
        "max": exact_text(found.greatest) if has_range else "",
        "mean": f"{found.mean:.6g}" if has_range else "",
        "deviation": f"{found.deviation:.6g}" if has_range else "",
        "bins": list(map(str, found.bins)),
        "edges": [str(edge) if isinstance(edge, int) else f"{edge:.5g}" for edge in found.edges],
        "whole": isinstance(found.least, np.integer),
    }


def exact_text(element: Any) -> str:
    """Return the shortest text that converts back to the element. A long string is truncated.

    Elements are sent as text because JSON has no NaN, and JavaScript has no exact 64-bit integer.
    """
    if isinstance(element, str):
        cut = "…" if len(element) > _LONGEST_STRING else ""
        return json.dumps(element[:_LONGEST_STRING], ensure_ascii=False) + cut
    if isinstance(element, np.complexfloating):
        imaginary = exact_text(element.imag)
        return f"{exact_text(element.real)}{'' if imaginary[0] == '-' else '+'}{imaginary}j"
    if not isinstance(element, np.floating):
        return str(element).lower()
    if math.isnan(element):
        return "NaN"
    # The shortest decimal for the float16 65504 is 65500, which would mislead.
    is_whole = math.isfinite(element) and abs(float(element)) < 1e9 and float(element).is_integer()
    return repr(float(element if is_whole else str(element))).removesuffix(".0")


def heat_map(elements: Elements, selection: TensorSlice) -> Work[dict[str, Any]]:
    """Reduce each block of elements to the one of greatest magnitude.

    Every element is read, so that one outlier or NaN among millions is visible. `broken` lists the cells that
    contain NaN or infinity.
    """
    tall, wide = (max(1, -(-size // _HEAT_MAP_SIDE)) for size in (selection.rows, selection.columns))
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
