"""Applies the edits that should keep results, with no verification, and checks each copy.

python -m bench.edits [remove_waste] [simplify] [extract] [convert_opset=N] [--sets SET ...] [--only TEXT]

`extract` cuts out everything. A copy must pass onnx's full check, load in ONNX Runtime and give the same
outputs, as far as its original did. A node test that ONNX Runtime cannot run is run by onnx's reference
evaluator.
"""

from __future__ import annotations

import argparse
import json
import math
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from bench.edit_cases import SETS, Case, cases
from viewer.edit.changes import apply_edits, read_edits
from viewer.edit.changes.change import EditReport
from viewer.edit.save import save
from viewer.errors import ViewerError
from viewer.formats.onnx import read
from viewer.ir.sizes import Sizes
from viewer.lint.waste.describe import waste_findings
from viewer.run.seeds import choose_seeds, set_seeds
from viewer.runtimes.libraries import import_runtime
from viewer.shapes import refine_shapes

CORPUS = Path(__file__).resolve().parents[2] / "shared/corpus"
_MOST_INPUT_ELEMENTS = 5_000_000
"""Some models take their weights as inputs, by the gigabyte."""
_NUMPY_NAMES = {"float": "float32", "double": "float64", "string": "str"}
_TOLERANCES = {"extract": 0, "remove_waste": 1e-5}
"""A runtime multiplies by a stored weight in another order than by a computed one."""

_Run = Callable[[Path, dict[str, Any] | None], list[Any]]


def _session(path: Path) -> Any:
    runtime = import_runtime("onnxruntime")
    runtime.set_seed(0)  # For the random nodes that have no seed of their own.
    options = runtime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return runtime.InferenceSession(path, options)


def outputs_of(path: Path, feeds: dict[str, Any] | None = None) -> list[Any]:
    """By default for seeded inputs, with 1 for each open size."""
    session = _session(path)
    feeds = _generated(session) if feeds is None else feeds
    ports = (*session.get_inputs(), *session.get_overridable_initializers())
    return list(session.run(None, {port.name: feeds[port.name] for port in ports if port.name in feeds}))


def _generated(session: Any) -> dict[str, Any]:
    shapes = ([dim for dim in port.shape if isinstance(dim, int)] for port in session.get_inputs())
    if sum(map(math.prod, shapes)) > _MOST_INPUT_ELEMENTS:
        raise MemoryError("Its inputs are too large.")
    feeds = {}
    for port in session.get_inputs():
        name = port.type.removeprefix("tensor(").removesuffix(")")
        shape = [dim if isinstance(dim, int) else 1 for dim in port.shape]
        random = np.random.default_rng(list(port.name.encode()))  # A cut leaves out inputs that are not read.
        feeds[port.name] = np.asarray(random.uniform(0, 2, shape)).astype(_NUMPY_NAMES.get(name, name))
    return feeds


def _by_reference(path: Path, feeds: dict[str, Any] | None) -> list[Any]:
    # Without seeds, a small random output can repeat by chance, and the model is then taken for a steady one.
    model = onnx.load(path)
    set_seeds(model, choose_seeds([model], 0)[0])
    with warnings.catch_warnings(action="ignore"):
        return list(ReferenceEvaluator(model).run(None, feeds or {}))


def are_same(old: Any, new: Any, tolerance: float = 0) -> bool:
    if isinstance(old, list):
        return len(old) == len(new) and all(are_same(a, b, tolerance) for a, b in zip(old, new, strict=True))
    if not isinstance(old, np.ndarray):
        return bool(old == new)
    if old.dtype.kind in "OU":
        return bool(old.tolist() == new.tolist())
    if (old.shape, old.dtype) != (new.shape, new.dtype):
        return False
    if "float" not in old.dtype.name:
        return bool(np.array_equal(old, new))
    if tolerance and old.dtype.itemsize <= 2:  # ONNX Runtime skips the rounding of a Cast that a fold does.
        tolerance = max(tolerance, 2e-3)
    old, new = old.astype(np.float64), new.astype(np.float64)
    scale = np.abs(old[np.isfinite(old)]).max(initial=0)
    return bool(np.allclose(old, new, rtol=0, atol=tolerance * scale, equal_nan=True))


def waste_in(path: Path) -> set[str]:
    source = read(path)
    return {each.rule for each in waste_findings(source, refine_shapes(source, Sizes()))} - {"unused-input"}


def _failure(action: Callable[[Path], object], path: Path) -> str:
    try:
        action(path)
    except Exception as error:
        return " ".join(str(error).split()) or type(error).__name__
    return ""


def _full_check(path: Path) -> None:
    onnx.checker.check_model(path, full_check=True)


class Original(NamedTuple):
    is_valid: bool
    loads: bool
    run: _Run | None = None
    """None if nothing runs it, or if two runs differ."""
    outputs: list[Any] | None = None


def _examine(case: Case) -> Original:
    original = Original(not _failure(_full_check, case.path), not _failure(_session, case.path))
    runs: list[_Run] = [outputs_of] if case.feeds is None else [outputs_of, _by_reference]
    for run in runs:
        with suppress(Exception):
            outputs = run(case.path, case.feeds)
            is_steady = are_same(outputs, run(case.path, case.feeds))
            return original._replace(run=run, outputs=outputs) if is_steady else original
    return original


def outcome(case: Case, original: Original, asked: str, copy: Path) -> tuple[str, str]:
    """A fault is in capitals."""
    name, _, opset = asked.partition("=")
    edit: dict[str, Any] = {"edit": name} | ({"opset": int(opset)} if opset else {})
    try:
        source = read(case.path)
        if name == "extract":
            edit["outputs"] = [value.name for value in source.model.main.outputs]
        if name == "remove_waste" and not waste_in(case.path):
            return "no waste", ""
        save(apply_edits(source, read_edits(json.dumps([edit])), report := EditReport()), copy)
    except ViewerError as error:
        return "refused", error.message
    except Exception as error:
        return "CRASHED", repr(error)
    if original.is_valid and (problem := _failure(_full_check, copy)):
        return "INVALID", problem
    if original.loads and (problem := _failure(_session, copy)):
        return "DOES NOT LOAD", problem
    if original.run:
        try:
            outputs = original.run(copy, case.feeds)
        except Exception as error:
            return "DOES NOT RUN", str(error)
        if not are_same(original.outputs, outputs, _TOLERANCES.get(name, 1e-3)):
            return "DIFFERS", " ".join(report.done)
    if name == "remove_waste" and (left := waste_in(copy)):
        return "waste left, with a warning" if report.warnings else "WASTE LEFT", f"{left} {report.warnings}"
    return "same" if original.run else "written, outputs not compared", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edits", nargs="*", default=["remove_waste", "simplify", "extract"])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--only", default="", help="models with this in their name")
    arguments = parser.parse_args()
    counts: Counter[tuple[str, str, str]] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for case in cases(arguments.sets, CORPUS, Path(folder)):
            if arguments.only not in case.name:
                continue
            original = _examine(case)
            for asked in arguments.edits:
                result, detail = outcome(case, original, asked, Path(folder) / "edited.onnx")
                counts[asked, case.set, result] += 1
                if detail:
                    print(asked, result, case.set, case.name, detail[:300], flush=True)
    for (asked, where, result), count in sorted(counts.items()):
        print(f"{asked:18} {where:10} {result:32} {count}")
    return int(any(result.isupper() for *_, result in counts))


if __name__ == "__main__":
    sys.exit(main())
