"""Writes values to an .npz file while a model runs."""

from __future__ import annotations

import zipfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from viewer.errors import ViewerError
from viewer.formats.document import Document
from viewer.ir import Value
from viewer.run.arrays import dtype_of, stored_array, widened
from viewer.run.records import RunReport, Seen
from viewer.tensors.elements import Array
from viewer.tensors.npy import require_whole_strings


def saved_run(
    source: Document,
    observe: Callable[..., RunReport],
    values: set[Value],
    path: str,
    inner: Mapping[str, str],
    **options: Any,
) -> RunReport:
    """Runs the model, and writes each of the given values as soon as it is computed.

    `inner` has the names under which to save values inside bodies, by their keys.
    """
    try:
        with zipfile.ZipFile(path, "w") as archive:
            npz = _Npz(archive, values, inner)
            report = observe(keep=npz.add, keep_inner=npz.add_inner, **options)
            for value in list(npz.unsaved):
                npz.add(value, stored_array(source, value))
    except OSError as error:
        raise ViewerError("cannot_write", f"The values cannot be written: {error.strerror}.") from None
    report.notes += npz.notes
    report.notes += [f"{name} is not saved, since the run did not compute it." for name in npz.inner.values()]
    return report


def save_arrays(path: Path, results: Mapping[str, Any]) -> list[str]:
    """Writes results by name, and returns notes on those that got another name."""
    with zipfile.ZipFile(path, "w") as archive:
        npz = _Npz(archive, set(), {name: name for name in results})
        for name, result in results.items():
            npz.write(name, result)
    return npz.notes


class _Npz:
    def __init__(self, archive: zipfile.ZipFile, values: set[Value], inner: Mapping[str, str]) -> None:
        """Reserves the names of all values to be saved, so that no item of a sequence or map takes one."""
        self._archive, self.unsaved = archive, set(values)
        self._taken = {value.name for value in values} | set(inner.values())
        self.inner = dict(inner)
        self.notes: list[str] = []

    def add(self, value: Value, result: Any) -> None:
        if value not in self.unsaved:
            return
        self.unsaved.remove(value)
        self.write(value.name, result)

    def add_inner(self, seen: Seen, result: Any) -> None:
        if seen.key in self.inner:
            self.write(self.inner.pop(seen.key), result)

    def write(self, name: str, result: Any) -> None:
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
