"""Compares a run with the values in an .npz file that another program saved."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np

from viewer.ir import Graph, Keys, Value
from viewer.ir.text import list_text
from viewer.run.arrays import dtype_of, numpy_dtype
from viewer.run.distance import ALL_NAN, EMPTY, judge, severity
from viewer.run.input_files import InputFile, array_names, copy_array, read_array, refusal
from viewer.run.measure import place_of
from viewer.run.records import Divergence, RunComparison, RunReport, Saved

_NUMBERED = re.compile(r"(?:output|arr)_?([0-9]{1,9})")
_MOST_LISTED = 8


def holds_computed_values(file: InputFile, main: Graph) -> bool:
    """Tells whether an array of the file has the name of a value that the model computes."""
    return not {value.name for value in main.values if value.producer}.isdisjoint(array_names(file))


class SavedValues:
    def __init__(self, file: InputFile, main: Graph, keys: Keys, tolerance: float) -> None:
        self._file, self._main, self._keys, self._tolerance = file, main, keys, tolerance
        self._names = array_names(file)
        self._inputs = {value: value.name for value in main.inputs if value.name in self._names}
        self._outputs = list(dict.fromkeys(main.outputs))
        left = dict.fromkeys(name for name in self._names if name not in self._inputs.values())
        self._by_position = self._numbered(list(left))
        self._partners = dict(self._by_position)
        for value in main.values:
            if value.name in left and value.name not in self._by_position.values():
                self._partners.setdefault(value, value.name)
        unmatched = left.keys() - self._partners.values()
        is_sole = len(unmatched) == len(self._outputs) == 1 and self._outputs[0] not in self._partners
        self._sole = unmatched.pop() if is_sole else None
        """The one array that is left for the one output. It counts only if it has that output's shape."""
        self._found: dict[Value, Divergence] = {}

    def input_files(self, folder: Path, given: Collection[str]) -> list[InputFile]:
        """Copies each saved input that is not among the `given` ones to a file of its own."""
        files = []
        for value, name in self._inputs.items():
            if name not in given:
                copy_array(self._file, name, path := folder / f"input-saved-{value.index}")
                files.append(InputFile(str(path), self._file.name, name))
        return files

    def observe(
        self,
        observe: Callable[..., RunReport],
        keep: Callable[[Value, Any], None] | None = None,
        **options: Any,
    ) -> RunReport:
        """Runs the model through `observe`, and adds the comparison to its report."""

        def compare(value: Value, result: Any) -> None:
            self._compare(value, result)
            if keep:
                keep(value, result)

        self._found = {}
        report = observe(keep=compare, **options)
        report.comparison = self._comparison(report)
        used = {*self._inputs.values(), *(each.old_name for each in self._found.values())}
        report.saved = Saved(self._file.name, [name for name in self._names if name not in used])
        if unmatched := list_text([name or "its one array" for name in report.saved.unmatched], _MOST_LISTED):
            report.comparison.limits.append(
                f"Not compared from {self._file.name}, as no value of the run matches: {unmatched}."
            )
        return report

    def _numbered(self, names: list[str]) -> dict[Value, str]:
        """Matches `output_0`, `output_1` and so on by position, if there is exactly one for each output."""
        found = [match for match in map(_NUMBERED.fullmatch, names) if match]
        ordered = [match[0] for match in sorted(found, key=lambda match: int(match[1]))]
        is_whole = sorted(int(match[1]) for match in found) == list(range(len(self._outputs)))
        named = {value.name for value in self._outputs} & set(names)
        if not is_whole or named - set(ordered) or named == set(ordered):
            return {}
        return dict(zip(self._outputs, ordered, strict=True))

    def _compare(self, value: Value, result: Any) -> None:
        if value in self._inputs:
            self._require_same_input(value, result)
            if value not in self._outputs:
                return
        name = self._inputs.get(value, self._partners.get(value))
        is_sole = name is None and value in self._outputs
        if (name := self._sole if is_sole else name) is None:
            return
        saved = self._read(name)
        if is_sole and saved.shape != getattr(result, "shape", None):
            return
        self._found[value] = divergence = self._divergence(value, name)
        if saved.dtype.type is np.void or not isinstance(result, np.ndarray):
            divergence.verdict, divergence.note = "not_comparable", "not saved as a tensor of a known type"
        else:
            judge(divergence, saved, result, self._tolerance)

    def _read(self, name: str) -> Any:
        """Reads an array. NumPy saves bfloat16 without its name, and no other such type has two bytes."""
        array = read_array(self._file, name)
        is_bfloat16 = array.dtype.type is np.void and array.itemsize == numpy_dtype("bfloat16").itemsize
        return array.view(numpy_dtype("bfloat16")) if is_bfloat16 else array

    def _require_same_input(self, value: Value, fed: Any) -> None:
        saved = self._read(value.name)
        if isinstance(fed, np.ndarray) and saved.dtype.type is not np.void:
            try:
                with np.errstate(all="ignore"):
                    one, other = saved.astype(fed.dtype).ravel(), fed.ravel()
                is_same = np.array_equal(one, other, equal_nan="float" in dtype_of(fed))
            except ValueError:
                is_same = False
            if not is_same:
                raise refusal(
                    f"{self._file.name} was saved with another {value.name} than the one that you gave. "
                    "Leave yours out."
                )

    def _divergence(self, value: Value, name: str) -> Divergence:
        place = place_of(self._keys, value.producer)
        return Divergence(self._keys.of(value), value.name, place, "", name, value in self._outputs)

    def _output(self, value: Value, has_failed: bool) -> Divergence:
        found = self._found.get(value) or self._divergence(value, "")
        is_always_empty = value.declared and 0 in (value.declared.shape or ())
        if value not in self._found:
            found.verdict = "not_comparable"
            found.note = "the run stopped before it" if has_failed else f"not in {self._file.name}"
        elif found.note == ALL_NAN or (found.note == EMPTY and not is_always_empty):
            found.verdict = "not_comparable"
        return found

    def _comparison(self, report: RunReport) -> RunComparison:
        outputs = [self._output(value, bool(report.failure)) for value in self._outputs]
        values, limits = list(self._found.values()), []
        if generated := [fed.name for fed in report.inputs if fed.is_generated]:
            limits.append(
                f"{self._file.name} does not hold {list_text(generated, _MOST_LISTED)}, so the run had "
                "generated inputs. Save every input under its name, or give it as an input file."
            )
            for each in values:
                each.verdict, each.note, each.top1 = "not_comparable", "the inputs were generated", None
                each.max_error = each.relative_error = each.cosine = each.local_error = None
        limits += [
            f"The output {each.name} was matched with {each.old_name or 'the one array'} by position."
            for each in values
            if each.old_name != each.name
        ]
        # The observed values were compared, which proves nothing about a whole run that gives others.
        unlike = (
            {each.name for each in report.whole.outputs if each.verdict != "close"} if report.whole else ()
        )
        for each in outputs:
            if each.verdict == "close" and each.name in unlike:
                each.verdict, each.note = "not_comparable", "it agrees when observed, but not when run whole"
        verdicts = {each.verdict for each in outputs}
        verdicts.update(["not_comparable"] if report.failure else ())
        return RunComparison(
            self._tolerance,
            next((each for each in values if each.verdict == "apart"), None),
            values,
            sorted(outputs, key=severity),
            "different" if "apart" in verdicts else "equal" if verdicts == {"close"} else "incomplete",
            limits=limits,
        )
