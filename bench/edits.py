"""Applies the fixes to every corpus model that ONNX Runtime runs, and compares the outputs.

python -m bench.edits [remove_waste] [simplify] [convert_opset=N] [--smaller-than BYTES]
"""

from __future__ import annotations

import argparse
import json
import math
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from viewer.analysis.findings.waste.describe import waste_findings
from viewer.analysis.runtime.libraries import import_runtime
from viewer.analysis.shapes import refine_shapes
from viewer.edit.changes import apply_edits, read_edits
from viewer.edit.changes.change import Report
from viewer.edit.save import save
from viewer.errors import ViewerError
from viewer.model.sizes import Sizes
from viewer.reader import read

CORPUS = Path(__file__).resolve().parents[2] / "shared/corpus"
_MOST_INPUT_ELEMENTS = 5_000_000
"""Some models take their weights as inputs, by the gigabyte."""
_NUMPY_NAMES = {"float": "float32", "double": "float64", "string": "str"}


def outputs_of(path: Path) -> list[Any]:
    """For seeded inputs, with 1 for each open size."""
    runtime = import_runtime("onnxruntime")
    options = runtime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session, random, feeds = runtime.InferenceSession(path, options), np.random.default_rng(0), {}
    shapes = ([dim for dim in port.shape if isinstance(dim, int)] for port in session.get_inputs())
    if sum(map(math.prod, shapes)) > _MOST_INPUT_ELEMENTS:
        raise MemoryError("Its inputs are too large.")
    for port in session.get_inputs():
        name = port.type.removeprefix("tensor(").removesuffix(")")
        shape = [dim if isinstance(dim, int) else 1 for dim in port.shape]
        feeds[port.name] = np.asarray(random.uniform(0, 2, shape)).astype(_NUMPY_NAMES.get(name, name))
    return list(session.run(None, feeds))


def are_same(old: Any, new: Any, tolerance: float = 0) -> bool:
    if isinstance(old, list):
        return len(old) == len(new) and all(are_same(a, b, tolerance) for a, b in zip(old, new, strict=True))
    if not isinstance(old, np.ndarray):
        return bool(old == new)
    if (old.shape, old.dtype) != (new.shape, new.dtype):
        return False
    if old.dtype.kind != "f":
        return bool(np.array_equal(old, new))
    scale = np.abs(old[np.isfinite(old)]).max(initial=0)
    return bool(np.allclose(old, new, rtol=0, atol=tolerance * scale, equal_nan=True))


def waste_in(path: Path) -> set[str]:
    source = read(path)
    return {each.rule for each in waste_findings(source, refine_shapes(source, Sizes()))} - {"unused-input"}


def outcome(path: Path, before: list[Any], asked: str, copy: Path) -> tuple[str, str]:
    name, _, opset = asked.partition("=")
    edit = {"edit": name} | ({"opset": int(opset)} if opset else {})
    if name == "remove_waste" and not waste_in(path):
        return "no waste", ""
    try:
        save(apply_edits(read(path), read_edits(json.dumps([edit])), report := Report()), copy)
    except ViewerError as error:
        return "refused", error.message
    try:
        after = outputs_of(copy)
    except Exception as error:
        return "DOES NOT RUN", str(error)
    # A runtime multiplies by a stored weight in another order than by a computed one.
    if not are_same(before, after, 1e-5 if name == "remove_waste" else 1e-3):
        return "DIFFERS", " ".join(report.done)
    if name == "remove_waste" and (left := waste_in(copy)):
        return "WASTE LEFT", f"{left} {report.warnings}"
    return "same", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edits", nargs="*", default=["remove_waste", "simplify", "convert_opset=21"])
    parser.add_argument("--smaller-than", type=int, default=1 << 31)
    arguments = parser.parse_args()
    counts: Counter[tuple[str, str]] = Counter()
    for path in sorted(CORPUS.rglob("*.onnx")):
        try:
            if path.stat().st_size >= arguments.smaller_than:
                continue
            if not are_same(before := outputs_of(path), outputs_of(path)):  # It draws random numbers.
                continue
        except Exception:
            continue
        for asked in arguments.edits:
            with tempfile.TemporaryDirectory() as folder:
                result, detail = outcome(path, before, asked, Path(folder) / "edited.onnx")
            counts[asked, result] += 1
            if detail:
                print(asked, result, path.relative_to(CORPUS), detail[:240], flush=True)
    for (asked, result), count in sorted(counts.items()):
        print(f"{asked:20} {result:14} {count}")
    return int(any(result.isupper() for _, result in counts))


if __name__ == "__main__":
    sys.exit(main())
