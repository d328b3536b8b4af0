"""Find the second copy of a tied embedding, which an exporter stores when it folds the head's Transpose.

The graph of such a model is that of an untied one, so only the data can tell them apart.
"""

from __future__ import annotations

from functools import cached_property

from viewer.ir import Model, Tensor, Value

_SAMPLES = 64
_FEWEST_DISTINCT = 8
"""Tensors that are filled with a few numbers, such as zeros, may be equal by chance."""
_MOST_TABLES = 4


class TiedEmbeddings:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._originals: dict[Value, Value | None] = {}

    def original(self, value: Value) -> Value | None:
        """Return the embedding table of which an initializer is a copy, transposed or not."""
        tensor = value.initializer
        if tensor is None or tensor.sample is None or not self._tables or _is_table(value):
            return None
        if value not in self._originals:
            tables = self._tables.get(_kind(tensor), [])[:_MOST_TABLES]
            copied = (each for each in tables if each.initializer and _is_copy(tensor, each.initializer))
            self._originals[value] = next(copied, None)
        return self._originals[value]

    @cached_property
    def _tables(self) -> dict[tuple[object, ...], list[Value]]:
        tables: dict[tuple[object, ...], list[Value]] = {}
        for value in self._model.values:
            if (tensor := value.initializer) is not None and tensor.sample and _is_table(value):
                tables.setdefault(_kind(tensor), []).append(value)
        return tables


def _kind(tensor: Tensor) -> tuple[object, ...]:
    return tensor.dtype, *sorted(tensor.shape)


def _is_table(value: Value) -> bool:
    return any(node.op_type == "Gather" and not slot for node, slot in value.uses)


def _is_copy(copy: Tensor, table: Tensor) -> bool:
    """Compare elements from the first row to the last, in which an enlarged vocabulary would differ."""
    rows, columns = table.shape
    places = [((rows - 1) * at // (_SAMPLES - 1), at * 7919 % columns) for at in range(_SAMPLES)]
    wanted = [row * columns + column for row, column in places]
    layouts = {(rows, columns): [wanted]}
    layouts.setdefault((columns, rows), []).append([column * rows + row for row, column in places])
    # One element settles most cases, so an untied model costs two reads.
    return any(
        _sample(copy, found[-1:]) == _sample(table, wanted[-1:])
        and len(set(elements := _sample(table, wanted))) >= _FEWEST_DISTINCT
        and _sample(copy, found) == elements
        for found in layouts[copy.shape[0], copy.shape[1]]
    )


def _sample(tensor: Tensor, indices: list[int]) -> list[bytes]:
    return tensor.sample(indices) if tensor.sample else []
