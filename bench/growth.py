"""Finds commands that grow faster than the model: the CPU time at 10N of a kind of part, over that at N.

The time on the smallest model of the kind is the start-up, which is taken off both.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.results import Results, Run
from bench.tools import OURS, ROOT, TOOLS, program_of

_EDIT = "edit new.onnx -o edited.onnx --no-verify"
_COMMANDS = {
    "info": "info new.onnx",
    "check": "check new.onnx",
    "nnapi": "check new.onnx --target nnapi",
    "run": "run new.onnx",
    "diff": "diff old.onnx new.onnx",
    "conversion": "diff new.onnx converted.ort",
    "gate": "gate new.onnx --baseline old.onnx",
    "precision": "precision new.onnx --to float16",
    "reduce": "reduce new.onnx -o reduced.onnx --against-runtime reference",
    "waste": f"{_EDIT} --remove-waste",
    "edits": f"{_EDIT} --insert first_output Relu --replace-pattern LayerNorm --dynamic 0=batch",
}
_RUN_WHOLE = ("conversion", "precision", "reduce")
"""ONNX Runtime loads the whole model for these, and its time is not linear in Ifs and functions."""
_SIZES = {
    "check/ifs": 500,
    "info/dim_names": 500,
    "run/functions": 200,
    "waste/transposes": 1000,
    "diff/weights": 300,
    **{f"{command}/{'plain' if command in _RUN_WHOLE else 'mixed'}": 30 for command in _COMMANDS},
}
"""N for each command and kind. The mixed model has N of every kind, which crosses them with every command."""
ENTRIES = [(name, OURS) for name in _SIZES]
_FACTOR, _LIMIT = 10, 15
_LEAST_SECONDS = 0.1
"""Start-up varies by about this much, so a shorter time counts as this long."""


def run_once(run: Run, models: Path, cache: Path, cap: float) -> None:
    command, kind = run.model.split("/")
    words = [str(program_of(TOOLS[OURS], cache)), *_COMMANDS[command].split()]
    count, seconds = _SIZES[run.model], []
    for size in (1, count, _FACTOR * count):
        if not (folder := models / f"{kind}_{size}").exists():
            folder.mkdir()
            making = [sys.executable, "-m", "bench.growth_models", kind, str(size), str(folder)]
            subprocess.run(making + ["--convert"] * (kind == "plain"), cwd=ROOT, check=True)
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(folder, scratch, dirs_exist_ok=True)
            own = {"VIEWER_CACHE_DIR": scratch, "ORT_DISABLE_TELEMETRY": "1"}
            before = _children_seconds()
            try:
                done = subprocess.run(
                    words, cwd=scratch, env=os.environ | own, capture_output=True, text=True, timeout=cap
                )
            except subprocess.TimeoutExpired:
                run.outcome = "capped"
                return
            seconds.append(_children_seconds() - before)
        # A status of 1 is a verdict on the model.
        if done.returncode not in (0, 1) or "Traceback" in done.stderr:
            run.outcome, run.note = "failed", done.stderr.strip().rpartition("\n")[2][:200]
            return
    run.figures = {"start-up": seconds[0], "small": seconds[1] - seconds[0], "large": seconds[2] - seconds[0]}


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def rows(results: Results) -> Iterator[list[str]]:
    for name in results.models("growth"):
        small, large = (results.figure("growth", name, OURS, size) for size in ("small", "large"))
        start = [*name.split("/"), f"{_SIZES.get(name, 0):,}"]
        if small.value is None or large.value is None:
            yield [*start, large.outcome, "**missed**"]
        else:
            ratio = max(large.value, _LEAST_SECONDS) / max(small.value, _LEAST_SECONDS)
            verdict = "met" if ratio <= _LIMIT else "**missed**"
            yield [*start, f"{large.value:.2f} / {small.value:.2f}", f"{ratio:.1f}x, {verdict}"]


TITLE = f"Growth of the commands ({_FACTOR}x the parts, at most {_LIMIT}x the time)"
HEAD = ["Command", "Kind of part", "N", "CPU seconds after start-up, 10N / N", "Ratio"]
