"""Writes values to an .npz file while a model runs."""

from __future__ import annotations

import zipfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir import Value
from viewer.run.arrays import dtype_of, stored_array, widened
from viewer.run.records import RunReport
from viewer.tensors.elements import Array
from viewer.tensors.npy import require_whole_strings


def saved_run(
    source: Source, observe: Callable[..., RunReport], values: set[Value], path: str, **options: Any
) -> RunReport:
    """Runs the model, and writes each of the given values as soon as it is computed."""
    try:
        with zipfile.ZipFile(path, "w") as archive:
            npz = _Npz(archive, values)
            report = observe(keep=npz.add, **options)
            for value in list(npz.unsaved):
                npz.add(value, stored_array(source, value))
    except OSError as error:
        raise ViewerError("cannot_write", f"The values cannot be written: {error.strerror}.") from None
    report.notes += npz.notes
    return report


class _Npz:
    def __init__(self, archive: zipfile.ZipFile, values: set[Value]) -> None:
        """Reserves the names of all values to be saved, so that no item of a sequence or map takes one."""
        self._archive, self.unsaved = archive, set(values)
        self._taken = {value.name for value in values}
        self.notes: list[str] = []

    def add(self, value: Value, result: Any) -> None:
        if value not in self.unsaved:
            return
        self.unsaved.remove(value)
        name = value.name
        for usual, array in _arrays(name, result):
            free = usual
            while usual != name and free in self._taken:
                free += "_"
            if free != usual:
                self.notes.append(f"{usual} of {name} is saved as {free}, since another value has that name.")
            self._taken.add(free)
            if array.dtype == object:
                require_whole_strings(array)
            plain = array.astype(str) if dtype_of(array) == "string" else widened(array)
            with self._archive.open(f"{free}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, plain, allow_pickle=False)


def _arrays(name: str, result: Any) -> Iterator[tuple[str, Array]]:
    """Yields the arrays of a result with their names.

    A sequence gives `name.0`, `name.1` and so on. A map gives `name.keys` and `name.values`.
    """
    if isinstance(result, list):
        for position, item in enumerate(result):
            yield from _arrays(f"{name}.{position}", item)
    elif isinstance(result, dict):
        yield f"{name}.keys", np.array(list(result))
        yield f"{name}.values", np.array(list(result.values()))
    elif isinstance(result, np.ndarray):
        yield name, result
