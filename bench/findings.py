"""Holds the findings to onnx.checker and ONNX Runtime, over the corpus: python -m bench.findings"""

import csv
import os
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import onnx

from viewer.formats.onnx import read
from viewer.lint.examine import examine
from viewer.shapes import refine_shapes

CORPUS = Path(__file__).resolve().parents[2] / "shared/corpus"
FORMATS = {"binary": "protobuf", "text": "textproto", "json": "json", "onnxtxt": "onnxtxt"}
"""onnx's name for each of the index's formats that holds a model."""


class Outcome(NamedTuple):
    checker: str
    """passes, refuses, or refuses in full (with strict shape inference)."""
    errors: list[str]
    warnings: list[str]
    fault: str
    """Empty when the findings agree with the references."""


def judge(path: Path, form: str = "binary") -> Outcome:
    source = read(path)
    findings = examine(source, refine_shapes(source), weights=True)
    errors, warnings = (
        sorted({each.rule for each in findings if each.severity == severity})
        for severity in ("error", "warning")
    )
    checker = "passes"
    if _refuses(path, form, in_full=True):
        checker = "refuses" if _refuses(path, form, in_full=False) else "refuses in full"
    fault = ""
    if checker != "passes" and not (errors or warnings):
        fault = "refused, with neither error nor warning"
    elif checker == "passes" and errors and (form != "binary" or _loads(path)):
        fault = "an error, though it passes and loads"
    return Outcome(checker, errors, warnings, fault)


def _refuses(path: Path, form: str, in_full: bool) -> bool:
    model = path if form == "binary" else onnx.load(path, FORMATS[form], load_external_data=False)
    try:
        onnx.checker.check_model(model, full_check=in_full)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError, RuntimeError):
        return True
    return False


def _loads(path: Path) -> bool:
    """Stricter on us than a run, since a model that loads may still fail on its inputs."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    try:
        onnxruntime.InferenceSession(path, options)
    except Exception:
        return False
    return True


def main() -> int:
    with (CORPUS / "index.tsv").open(encoding="utf-8", newline="") as lines:
        rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
    counts: Counter[str] = Counter()
    for row in rows:
        if row["format"] not in FORMATS:
            continue
        outcome = judge(CORPUS / row["file"], row["format"])
        worst = "an error" if outcome.errors else "a warning" if outcome.warnings else "neither"
        counts[f"onnx.checker {outcome.checker}, we give {worst}"] += 1
        if outcome.fault:
            counts["faults"] += 1
            print(f"{row['file']}: {outcome.fault} {outcome.errors}")
    for label, count in sorted(counts.items()):
        print(f"{count:4} {label}")
    return 1 if counts["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
