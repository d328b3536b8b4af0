"""What the tensor view shows, as plain data. static/js/tensor/types.js is the other side."""

from __future__ import annotations

from typing import Any

import numpy as np

from viewer.ir.text import counted
from viewer.tensors.elements import Elements, Work, numpy_type
from viewer.tensors.plane import Plane
from viewer.tensors.real import RealElements
from viewer.tensors.statistics import statistics
from viewer.tensors.texts import exact_text
from viewer.tensors.view import TensorView


def overview(subject: TensorView) -> dict[str, Any]:
    elements = subject.elements
    return {
        "name": subject.name,
        "dtype": elements.dtype,
        "shape": list(map(str, elements.shape)),
        "notes": [counted(elements.count, "element"), *subject.notes],
        "siblings": subject.siblings,
        "real": subject.real and _formula(subject.real),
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
        "source": f"{how.scale.name}, as {how.node.op_type} uses it",
    }


def grid(subject: TensorView, plane: Plane, corner: tuple[int, int], size: tuple[int, int]) -> dict[str, Any]:
    """A page of rows and columns. One that would reach past the end is moved back."""
    rows, columns = (
        range(total)[max(0, min(first, total - count)) :][:count]
        for first, count, total in zip(corner, size, (plane.rows, plane.columns), strict=True)
    )
    positions = [row * plane.columns + column for row in rows for column in columns]
    places = plane.places(np.array([each for each in positions if each < plane.count], np.int64))

    def texts(elements: Elements) -> list[str]:
        return list(map(exact_text, elements.take(places))) if len(places) else []

    return {
        "shape": list(map(str, plane.shape)),
        "total": [plane.rows, plane.columns],
        "corner": [rows.start, columns.start],
        "rows": [plane.row_label(row) for row in rows],
        "columns": [plane.column_label(column) for column in columns] if rows else [],
        "stored": texts(subject.elements),
        "real": subject.real and texts(subject.real),
    }


def summary(elements: Elements, plane: Plane) -> Work[dict[str, Any]]:
    found = yield from statistics(elements, plane)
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
