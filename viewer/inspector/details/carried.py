"""Writes how a tensor of another format is stored: its compressed type, scales and zero points."""

from __future__ import annotations

from collections.abc import Sequence

from viewer.inspector.details.items import FactItem
from viewer.inspector.details.literals import text_row
from viewer.inspector.details.panel import Row
from viewer.ir import Value
from viewer.ir.dialect import Quantisation, compressed_form


def carried_quantisation(value: Value) -> Quantisation | None:
    found = value.graph.dialect.quantisation(value) if value.graph.dialect else None
    return found if found and len(found.scales) else None


def stored_note(value: Value) -> str:
    source = compressed_form(value)
    return f"stored as {source.initializer.dtype}" if source and source.initializer else ""


def carried_note(value: Value) -> str:
    if (found := carried_quantisation(value)) is None:
        return ""
    if len(found.scales) > 1:
        return f"{len(found.scales):,} scales along axis {found.axis}"
    return f"scale {found.scales[0]:.6g}, zero point {_listed(found.zero_points) or 0}"


def carried_rows(found: Quantisation) -> list[Row]:
    rows: list[Row] = [
        text_row(FactItem("scale"), _listed(found.scales)),
        text_row(FactItem("zero point"), _listed(found.zero_points) or "0"),
    ]
    if len(found.scales) > 1:
        rows.insert(0, FactItem("axis", str(found.axis), note=f"{len(found.scales):,} scales"))
    return rows


def _listed(numbers: Sequence[float]) -> str:
    """Write one number if all are equal. Nine digits identify a float32."""
    return ", ".join(f"{number:.9g}" for number in (numbers[:1] if len(set(numbers)) == 1 else numbers))
