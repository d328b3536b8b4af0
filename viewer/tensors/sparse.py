"""Read a sparse tensor as if it were dense. The cost depends on the stored elements, not on the dims."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from viewer.tensors.elements import CHUNK, Array, Elements, Work, damaged, numpy_type


class SparseElements(Elements):
    def __init__(self, shape: Sequence[int], values: Elements, indices: Elements) -> None:
        super().__init__(values.dtype, shape)
        self.values = values
        self._indices = indices
        if indices.shape not in ((values.count,), (values.count, len(shape))) and values.count:
            raise damaged("its indices do not match its values")
        if numpy_type(indices.dtype).kind not in "iu" or (values.count and not self.count):
            raise damaged("its indices do not fit its shape")
        self._sizes = (self.count,) if len(indices.shape) == 1 else self.shape
        self._bounds: list[tuple[int, int]] = []
        """The lowest and highest flat index in each chunk of the indices, which may be in any order."""

    def prepare(self) -> Work[None]:
        yield from self.values.prepare()
        yield from self._indices.prepare()
        while (start := len(self._bounds) * CHUNK) < self.values.count:
            places = self._places(start)
            self._bounds.append((int(places.min()), int(places.max())))
            yield start / self.values.count

    def stored(self) -> Iterator[tuple[Array, Array]]:
        """Yield the flat indices and the values of the stored elements, one chunk at a time."""
        for start, values in self.values.chunks():
            yield self._places(start), values

    def read(self, start: int, stop: int) -> Array:
        return self.take(np.arange(start, stop))

    def take(self, places: Array) -> Array:
        found = np.full(len(places), "" if self.dtype == "string" else 0, numpy_type(self.dtype))
        order = np.argsort(places, kind="stable")
        ordered = places[order]
        for number, (least, greatest) in enumerate(self._bounds):
            near = slice(np.searchsorted(ordered, least), np.searchsorted(ordered, greatest, "right"))
            if near.start < near.stop:
                held = self._places(number * CHUNK)
                sorter = np.argsort(held, kind="stable")
                at = sorter[np.searchsorted(held, ordered[near], sorter=sorter)]
                hits = held[at] == ordered[near]
                found[order[near][hits]] = self.values.take(at[hits] + number * CHUNK)
        return found

    def _places(self, start: int) -> Array:
        stop, rank = min(start + CHUNK, self.values.count), len(self._sizes)
        places = np.zeros(stop - start, np.int64)
        if rank:
            indices = self._indices.read(start * rank, stop * rank).astype(np.int64).reshape(-1, rank)
            if (indices < 0).any() or (indices >= self._sizes).any():
                raise damaged("an index lies outside its shape")
            for axis, size in enumerate(self._sizes):
                places = places * size + indices[:, axis]
        if not np.diff(np.sort(places)).all():
            raise damaged("it gives one element twice")
        return places
