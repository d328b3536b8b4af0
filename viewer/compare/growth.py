"""The change in size, parameters and MACs between two models of any format."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec import Struct

from viewer.cost.assumed import Assumptions
from viewer.cost.byte_tree import data_files
from viewer.cost.one_sample import DIMS, one_sample_shapes
from viewer.cost.run import OVERESTIMATES, run_cost
from viewer.formats.document import Document
from viewer.formats.onnx import Source
from viewer.ir.sizes import Sizes
from viewer.ir.text import bytes_text, count_text, list_text
from viewer.runtimes.materialise import lacks_data
from viewer.shapes import Shapes
from viewer.tensors.weights import weights

_TITLES = {"file_bytes": "Size", "parameters": "Parameters", "macs": "MACs"}
_MOST_LISTED = 4


class Figure(Struct):
    value: int | None
    """None if the figure is not known exactly."""
    at_least: int | None = None
    at_most: int | None = None
    assumed: dict[str, int] = {}
    """The dims that nobody set, and the sizes at which the figure was counted."""


class Growth(Struct):
    old: Figure
    new: Figure
    change: int | None
    """None unless both figures are known and can be compared."""
    percent: float | None
    """Also None if the old figure is zero and the new one is not."""
    note: str
    """What was assumed, or why the change is unknown."""


class Measured(NamedTuple):
    figures: dict[str, Figure]
    input_sizes: list[list[int]] | None
    """The dims of the inputs, sorted because a converter may transpose them. None if one is unknown."""
    given: Sizes


def measure(document: Document, shapes: Shapes, sizes: Sizes, file_bytes: int | None = None) -> Measured:
    """Measure one model. `shapes` follow from `sizes`. `file_bytes` replaces a stripped copy's own size."""
    cost, assumed = run_cost(document, shapes), {}
    if cost.macs.value is None:
        if document.as_onnx and (typical := Assumptions(document.as_onnx, sizes, shapes).typical):
            given = dict(sizes.dims)
            assumed = {name: size for name, size in typical.sizes.dims if name not in given} or typical.chosen
            cost, shapes = typical.cost, typical.shapes
        elif not document.as_onnx and (one_sample := one_sample_shapes(document.model)):
            cost, shapes, assumed = run_cost(document, one_sample), one_sample, DIMS
    macs = bounded(cost.macs.value, cost.macs.counted, cost.macs.notes)
    macs.assumed = assumed
    figures = {
        "file_bytes": stored_bytes(document) if file_bytes is None else Figure(file_bytes),
        "parameters": parameters(document),
        "macs": macs,
    }
    return Measured(figures, _input_sizes(document, shapes), sizes)


def stored_bytes(document: Document) -> Figure:
    """Measure the model file and its data files. If weights are missing, that is a lower bound."""
    size = document.file_size + sum(file.size for file in data_files(document) if not file.unpacked)
    is_partial = document.missing_files or (isinstance(document, Source) and lacks_data(document))
    return Figure(None, at_least=size) if is_partial else Figure(size)


def parameters(document: Document) -> Figure:
    return Figure(sum(weight.parameters for weight in weights(document.model)))


def bounded(total: int | None, counted: int, notes: Iterable[str]) -> Figure:
    """Say what a count proves. One that is both incomplete and an overestimate proves nothing."""
    if OVERESTIMATES.intersection(notes):
        return Figure(None, at_most=total)
    return Figure(None, at_least=counted or None) if total is None else Figure(total)


def _input_sizes(document: Document, shapes: Shapes) -> list[list[int]] | None:
    found = []
    for value in document.model.main.inputs:
        shape = known.shape if (known := shapes.of(value)) else None
        dims = [dim for dim in shape or () if isinstance(dim, int)]
        if shape is None or len(dims) < len(shape):
            return None
        found.append(sorted(dims))
    return sorted(found)


def growth(old: Measured, new: Measured) -> dict[str, Growth]:
    """Compare `file_bytes`, `parameters` and `macs`. A figure that is only a bound gives no change."""
    same_inputs = old.input_sizes is not None and old.input_sizes == new.input_sizes
    before, after = old.figures["macs"], new.figures["macs"]
    same_choices = old.given == new.given and before.assumed == after.assumed
    # A model without MACs has none at any size.
    macs_compare = same_inputs or same_choices or Figure(0) in (before, after)
    return {
        name: _growth(name, old.figures[name], new.figures[name], name != "macs" or macs_compare)
        for name in _TITLES
    }


def _growth(name: str, old: Figure, new: Figure, is_comparable: bool) -> Growth:
    dims = list_text([f"{dim}={size}" for dim, size in (new.assumed or old.assumed).items()], _MOST_LISTED)
    note = f"The MACs assume {dims}." if dims else ""
    if old.value is None or new.value is None:
        if name == "file_bytes":
            why = "A data file cannot be read, so the change in size is unknown."
        elif old.at_most is None and new.at_most is None:
            why = "Not every node could be counted, so the change in MACs is unknown."
        else:
            why = "The MACs depend on the values of the inputs, so their change is unknown."
        return Growth(old, new, None, None, why)
    if not is_comparable:
        why = "The MACs were counted at different input sizes, so their change is unknown."
        return Growth(old, new, None, None, why)
    change = new.value - old.value
    return Growth(old, new, change, 100 * change / old.value if old.value else None if change else 0.0, note)


class GrowthRow(NamedTuple):
    title: str
    old: str
    new: str
    change: str
    note: str


def growth_rows(found: dict[str, Growth]) -> list[GrowthRow]:
    """Write each figure for a table."""
    rows = []
    for name, each in found.items():
        write = bytes_text if name == "file_bytes" else count_text
        old, new = (_figure_text(side, write, each.change is None) for side in (each.old, each.new))
        change = "unknown" if each.change is None else "no change"
        if each.change:
            change = f"{'+' if each.change > 0 else '-'}{write(abs(each.change))}"
            if each.percent is not None and abs(each.percent) >= 0.05:
                change += f" ({each.percent:+,.1f}%)"
        rows.append(GrowthRow(_TITLES[name], old, new, change, each.note))
    return rows


def _figure_text(figure: Figure, write: Callable[[int], str], mark_assumed: bool) -> str:
    for words, number in (("", figure.value), ("at least ", figure.at_least), ("at most ", figure.at_most)):
        if number is not None:
            return words + write(number) + (" (assumed)" if mark_assumed and figure.assumed else "")
    return "unknown"


def growth_text(found: dict[str, Growth]) -> list[str]:
    rows = growth_rows(found)
    title, old, new = (max(len(row[column]) for row in rows) for column in range(3))
    lines = [f"{row.title:<{title}}  {row.old:>{old}} → {row.new:<{new}}  {row.change}" for row in rows]
    return lines + [row.note for row in rows if row.note]
