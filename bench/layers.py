"""Times a comparison of every layer of two models, in viewer and in Polygraphy, with its peak memory.

The second model is a copy of the first in which one early weight is changed, so all later values differ.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from bench.results import Run
from bench.tools import OURS, POLYGRAPHY, ROOT, TOOLS, program_of

ENTRIES = [("minilm", OURS), ("minilm", POLYGRAPHY), ("smollm", OURS)]
STEP_MEGABYTES = 32
"""A run's step holds about this much of activations."""
_TOKENS = 128
_SAMPLE_SECONDS = 0.02
_MINILM_INPUTS = ("input_ids", "attention_mask", "token_type_ids")


def run_once(run: Run, model: Path, cache: Path, cap: float) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        changed = Path(scratch, "changed.onnx")
        subprocess.run([sys.executable, "-m", "bench.layers", model, changed], cwd=ROOT, check=True)
        program = str(program_of(TOOLS[run.tool], cache))
        commands = (_ours if run.tool == OURS else _polygraphy)(str(model), str(changed))
        start, peak, log = time.monotonic(), 0, Path(scratch, "log")
        for arguments, expected in commands:
            peak = max(peak, _peak_bytes([program, *arguments], log, start + cap))
            if (seconds := time.monotonic() - start) > cap:
                run.outcome, run.figures = "capped", {"seconds": cap}
                return
            if expected not in (printed := log.read_text(errors="replace")):
                run.outcome, run.note = "failed", printed.strip().rpartition("\n")[2][:200]
                return
        allowed = 2 * model.stat().st_size / 1e6 + STEP_MEGABYTES
        run.figures = {"seconds": seconds, "peak": peak / 1e6, "allowed": allowed}


def _ours(old: str, new: str) -> list[tuple[list[str], str]]:
    """Returns the arguments of each command, and the words that show that it has done its work."""
    return [(["run", new, "--against", old, "--dim", f"sequence_length={_TOKENS}"], "largest own error")]


def _polygraphy(old: str, new: str) -> list[tuple[list[str], str]]:
    """Polygraphy compares two models by saving the values of one and loading them for the other."""
    every = ["--onnxrt", "--onnx-outputs", "mark", "all"]
    shapes = ["--input-shapes", *(f"{name}:[1,{_TOKENS}]" for name in _MINILM_INPUTS)]
    ranges = ["--val-range", "input_ids:[0,30000]", "attention_mask:[1,1]", "token_type_ids:[0,0]"]
    saving = ["--save-inputs", "inputs.json", "--save-outputs", "outputs.json"]
    loading = ["--load-inputs", "inputs.json", "--load-outputs", "outputs.json"]
    return [
        (["run", old, *every, *shapes, *ranges, *saving], "PASSED"),
        (["run", new, *every, *loading], "Mismatched outputs"),
    ]


def _peak_bytes(command: list[str], log: Path, deadline: float) -> int:
    """Runs a command, and samples the sum of the resident sizes of its processes."""
    peak, environment = 0, os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    with log.open("wb") as file:
        process = psutil.Popen(command, stdout=file, stderr=file, cwd=log.parent, env=environment)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
            for each in family if time.monotonic() > deadline else ():
                each.kill()
        time.sleep(_SAMPLE_SECONDS)
    return peak


def _write_changed(source: str, target: str) -> None:
    """Runs in its own process, so that the benchmark's stays free of onnx."""
    import onnx

    model = onnx.load(source)
    stored = {each.name: each for each in model.graph.initializer}
    products = (node for node in model.graph.node if node.op_type == "MatMul")
    weight = next(stored[node.input[1]] for node in products if node.input[1] in stored)
    weight.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight) * 1.25, weight.name))
    onnx.save(model, target)


if __name__ == "__main__":
    _write_changed(*sys.argv[1:])
