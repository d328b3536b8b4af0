"""Formats the layers of a comparison for a terminal."""

from __future__ import annotations

from collections.abc import Sequence

from viewer.run.measure import number_text
from viewer.run.records import Layer

_WORST = 5


def layers_title(layers: Sequence[Layer]) -> str:
    if any(layer.own_error is not None for layer in layers):
        return "Layers, the largest own error first. Own error is measured on the reference's values."
    return "Layers, the largest accumulated error first. Own errors could not be measured."


def layer_rows(layers: Sequence[Layer], everything: bool) -> list[tuple[str, ...]]:
    """Returns the titles, and a row for every layer or for the worst of those with an error."""
    worst = [layer for layer in layers if layer.own_error != 0 or layer.note][:_WORST]
    rows = [
        (
            layer.node.name or layer.name,
            layer.node.op_type,
            "unknown" if layer.own_error is None else number_text(layer.own_error),
            number_text(layer.accumulated_error),
            layer.note,
        )
        for layer in (layers if everything else worst)
    ]
    return [("Layer", "Operator", "Own error", "Accumulated", ""), *rows] if rows else []
