"""Measures each quantised weight of a new model against the float weight that it was made from."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from viewer.errors import FetchError, ViewerError
from viewer.formats.document import Document
from viewer.heartbeat import send_heartbeat
from viewer.ir import Keys, Tensor, Value
from viewer.ir.dtypes import BITS
from viewer.ir.text import counted
from viewer.tensors.elements import Array, Elements, finish
from viewer.tensors.keys import held_by
from viewer.tensors.view import TensorView, stored_view
from viewer.terminal import terminal_text

_SAMPLE = 256
_NEAR = 0.5
"""Without a name to go by, a float weight is the source only if the error of a sample is below this."""
_LISTED = 3


class QuantisedWeight(Struct):
    name: str
    key: str
    dtype: str
    nodes: list[str]
    """The keys of the nodes that use it, after any DequantizeLinear."""
    source: str | None = None
    """The name of the float weight. None if none was found, and then there are no errors."""
    relative_error: float | None = None
    max_difference: float | None = None


class _Float(NamedTuple):
    name: str
    elements: Elements


def quantised_weights(old: Document, old_keys: Keys, new: Document, keys: Keys) -> list[QuantisedWeight]:
    """Lists the weights that only the new model quantises, with the largest relative error first."""
    views = [(value, view) for value, view in _views(new, keys, floats=False) if view.real]
    if not views:
        return []
    before = {value.name for value, view in _views(old, old_keys, floats=False) if view.real}
    views = [(value, view) for value, view in views if value.name not in before]
    floats: dict[tuple[int, ...], list[_Float]] = defaultdict(list)
    for value, view in _views(old, old_keys, floats=True) if views else ():
        floats[view.elements.shape].append(_Float(value.name, view.elements))
    found = []
    for value, view in views:
        found.append(
            row := QuantisedWeight(value.name, keys.of(value), view.elements.dtype, _users(value, keys))
        )
        assert view.real
        # MatMulNBits stores the transpose of MatMul's operand.
        if source := _source(value.name, view.real, floats, is_transposed=view.packed is not None):
            row.source = source.name
            row.relative_error, row.max_difference = _errors(
                view.real, source.elements, view.packed is not None
            )
    if not any(row.source for row in found):
        return []
    return sorted(found, key=lambda row: (row.source is None, -_or_infinite(row.relative_error)))


def quantised_text(rows: list[QuantisedWeight], everything: bool) -> str:
    paired = [row for row in rows if row.source]
    lines = [f"{counted(len(paired), 'quantised weight')} against the float source, worst first"]
    for row in paired if everything else paired[:_LISTED]:
        error = "not finite" if row.relative_error is None else f"relative error {row.relative_error:.2%}"
        lines.append(f"  {row.name}: {row.dtype}, {error}")
    if lone := len(rows) - len(paired):
        lines.append(f"  No float source was found for {counted(lone, 'more weight')}.")
    return "\n".join(map(terminal_text, lines))


def _or_infinite(error: float | None) -> float:
    return math.inf if error is None else error


def _views(document: Document, keys: Keys, *, floats: bool) -> Iterator[tuple[Value, TensorView]]:
    """Yields the readable tensors of several elements, either of a wide float type or of any other."""
    for value in document.model.values:
        if not isinstance(held := held_by(value), Tensor) or held.count < 2 or not value.uses:
            continue
        if floats == ("float" in (held.dtype or "") and BITS[held.dtype or ""] > 8):
            try:
                finish((view := stored_view(document, keys, keys.of(value))).prepare())
            except FetchError:
                raise
            except ViewerError:
                continue  # The comparison itself reports it.
            yield value, view


def _users(value: Value, keys: Keys) -> list[str]:
    nodes = [use.node for use in value.uses]
    for node in nodes[:]:
        if node.onnx_type == "DequantizeLinear":
            nodes.remove(node)
            nodes += [use.node for made in node.outputs if made for use in made.uses]
    return [keys.of(node) for node in dict.fromkeys(nodes)]


def _source(
    name: str, real: Elements, floats: Mapping[tuple[int, ...], list[_Float]], *, is_transposed: bool
) -> _Float | None:
    """Quantisers add a suffix to a weight's name. Where the names are lost, the numbers decide."""
    alike = floats.get(real.shape[::-1] if is_transposed else real.shape, [])
    named = [
        each for each in alike if name.startswith(each.name) and not name[len(each.name) :][:1].isalnum()
    ]
    if named:
        return max(named, key=lambda each: len(each.name))
    places = np.unique(np.linspace(0, real.count - 1, _SAMPLE).astype(np.int64))
    sample = real.take(places).astype(np.float64)
    near = []
    for each in alike:
        send_heartbeat()
        original = each.elements.take(_places(real, places, is_transposed)).astype(np.float64)
        if (gap := np.linalg.norm(sample - original)) < _NEAR * np.linalg.norm(original):
            near.append((float(gap), each))
    return min(near, key=lambda pair: pair[0])[1] if near else None


def _places(real: Elements, places: Array, is_transposed: bool) -> Array:
    if not is_transposed:
        return places
    row, column = np.divmod(places, real.shape[1])
    return np.asarray(column * real.shape[0] + row)


def _errors(real: Elements, source: Elements, is_transposed: bool) -> tuple[float | None, float | None]:
    squares = norm = largest = 0.0
    # A transposed weight is read whole, because its rows lie across all of the source.
    whole = real.read(0, real.count).reshape(real.shape).T.ravel() if is_transposed else None
    for start, chunk in source.chunks():
        send_heartbeat()
        stop, original = start + len(chunk), chunk.astype(np.float64)
        with np.errstate(all="ignore"):
            gaps = (real.read(start, stop) if whole is None else whole[start:stop]) - original
            squares, norm = squares + float(gaps @ gaps), norm + float(original @ original)
            largest = max(largest, float(np.abs(gaps).max()))
    if not math.isfinite(squares + norm):
        return None, None
    return math.sqrt(squares / norm) if norm else (None if squares else 0.0), largest
