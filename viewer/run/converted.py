"""Runs a converted model in its own runtime, and reports the run."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from viewer.errors import ViewerError
from viewer.formats.document import Document
from viewer.ir import Keys, Value
from viewer.run.arrays import numpy_dtype, widened
from viewer.run.contents import contents_of
from viewer.run.feeds import Feeds
from viewer.run.input_files import refusal
from viewer.run.measure import measure, place_of, result_type
from viewer.run.records import Event, Fed, Run, Seen
from viewer.runtimes.native import native_model
from viewer.runtimes.native.model import Arrays
from viewer.runtimes.wording import NO_MEMORY, run_error_text

_LONGEST_REASON = 2000
_SOURCE_LINE = re.compile(r"(Exception from|Check '.*?' failed at) \S+:\d+:\s*")


class ConvertedRun:
    """Runs the untouched file, and then again with its values exposed. Quantised values are dequantised."""

    def __init__(self, document: Document, keys: Keys, feeds: Feeds) -> None:
        """`feeds` has real numbers in the converted model's layout, by the names of its inputs."""
        self.document, self.keys, self._feeds = document, keys, feeds
        self._main, self._native = document.model.main, native_model(document)
        self.notes: list[str] = []
        self.limits: list[str] = []
        self.outputs: Arrays = {}
        """The results of the untouched run."""
        self.values: Arrays = {}
        """The inputs, and the results of the run that exposes values, in execution order."""
        self._failure: Event | None = None
        fed = [value for value in self._main.inputs if value.name in feeds.values]
        self._inputs = {value: self._stored(value, feeds.values[value.name]) for value in fed}

    def execute(self) -> None:
        self.values = self._real(self._inputs)
        try:
            self.outputs = exposed = self._run(())
        except ViewerError as error:
            if error.code != "run_failed":
                raise
            self._failure = Event(None, None, error.message, [])
            return
        dialect = self.document.model.dialect
        nodes = (n for n in self._main.sorted_nodes if not (dialect and dialect.passes_weight(n)))
        wanted = [value for node in nodes if not node.is_constant for value in node.outputs if value]
        try:
            exposed = self._run(wanted)
        except ViewerError as error:
            self.limits.append(f"{self._native.title} exposes only the outputs: {error.message}")
        self.values |= {value: exposed[value] for value in (*wanted, *self._main.outputs) if value in exposed}

    def report(self, seed: int) -> Run:
        seen = {value: measure(self.keys, value, array) for value, array in self.values.items()}
        ends = {value: measure(self.keys, value, array) for value, array in self.outputs.items()}
        feeds, count = self._feeds, len(self._main.nodes)
        return Run(
            model=self.document.path.name,
            runtime=self._native.title,
            seed=seed,
            chosen_dims=feeds.chosen,
            inputs=[
                Fed(value.name, result_type(array), feeds.origins[value.name], value.name in feeds.generated)
                for value, array in self._inputs.items()
            ],
            outputs=list(ends.values()),
            nodes=count,
            nodes_run=0 if self._failure else count,
            failure=self._failure,
            first_nan=self._origin(seen, ends, "nans", "NaN"),
            first_infinity=self._origin(seen, ends, "infinities", "infinite"),
            masks=[],
            values=list(seen.values()),
            notes=[*feeds.notes, *self.notes],
            contents={v.name: held for v, array in self.outputs.items() if (held := contents_of(v, array))},
        )

    def _origin(
        self, seen: Mapping[Value, Seen], ends: Mapping[Value, Seen], field: str, what: str
    ) -> Event | None:
        """Follows a NaN or an infinity back from an output, as far as the exposed values hold one."""
        seen = {**seen, **ends}
        holding = {value for value, each in seen.items() if getattr(each, field)}
        value, before = None, [*ends]
        passed: set[Value] = set()
        while found := next((v for v in before if v in holding and v not in passed), None):
            passed.add(value := found)
            before = list(filter(None, value.producer.inputs)) if value.producer else []
        if value is None:
            return None
        message = f"{getattr(seen[value], field):,} of its elements are {what}."
        return Event(place_of(self.keys, value.producer), place_of(self.keys, value), message, [])

    def _run(self, wanted: Sequence[Value]) -> Arrays:
        try:
            results = self._native.run(self._inputs, wanted)
        except (MemoryError, ViewerError):
            raise
        except Exception as error:  # No library has one class for all its errors.
            if NO_MEMORY.search(str(error)):
                raise MemoryError from None
            reason = _SOURCE_LINE.sub("", run_error_text(error))[:_LONGEST_REASON]
            raise ViewerError("run_failed", reason or type(error).__name__) from None
        return self._real(results)

    def _scales(self, value: Value, array: Any) -> tuple[Any, Any] | None:
        dialect = self.document.model.dialect
        if not (found := dialect.quantisation(value) if dialect else None):
            return None
        shape = [-1 if axis == found.axis else 1 for axis in range(array.ndim)]
        return np.reshape(found.scales, shape), np.reshape(found.zero_points, shape)

    def _real(self, arrays: Arrays) -> Arrays:
        real = dict(arrays)
        for value, array in arrays.items():
            is_whole = isinstance(array, np.ndarray) and array.dtype.kind in "iu"
            if is_whole and (scales := self._scales(value, array)):
                real[value] = np.asarray((array - scales[1]) * scales[0], np.float32)
        return real

    def _stored(self, value: Value, array: Any) -> Any:
        """Converts an input to the element type that the converted model takes."""
        name = value.declared.dtype if value.declared else None
        if not isinstance(array, np.ndarray) or name in (None, "string"):
            return array
        dtype = numpy_dtype(name or "")
        if dtype.kind in "iu" and array.dtype.kind == "f" and (scales := self._scales(value, array)):
            steps, bounds = np.rint(array / scales[0]) + scales[1], np.iinfo(dtype)
            array = np.clip(steps, bounds.min, bounds.max)
            clipped = int((array != steps).sum())
            rest = f" {clipped:,} of its elements are outside its range, and were clipped." if clipped else ""
            self.notes.append(f"{value.name} was quantised to {name} with its own scale.{rest}")
        stored = np.asarray(array, order="C").astype(dtype)
        if dtype.kind in "iub" and not np.array_equal(stored, widened(array)):
            raise refusal(f"The elements for {value.name} do not fit its type, {name}. Give others with -i.")
        return stored
