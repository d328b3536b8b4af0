"""Times each answer from a cold start: a new worker, which must first read the model.

Run as a module, it writes the renamed copy that the diff is timed against.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from bench.tools import ROOT
from bench.visit import Stopped
from viewer.errors import ViewerError
from viewer.queries import cost
from viewer.queries.query import Request
from viewer.queries.variant import read_variant
from viewer.settings import Settings
from viewer.workers.pool import ModelRef, Pool

MODELS = ("llama32_script", "llama80_script")
ANSWERS = ("overview", "bytes", "tables", "findings", "target", "diff")

_SIZES = read_variant(["batch=1", "sequence=16"], [])


def answer_times(model: Path, scratch: Path, cap: float) -> Iterator[tuple[str, float]]:
    """Seconds for each answer, and the model's nodes. Raises Stopped if one gives no answer."""
    seconds, overview = _job(model, cost.overview(variant=_SIZES))
    yield "nodes", json.loads(overview)["nodes"]
    yield "overview", seconds
    yield "bytes", _job(model, cost.byte_tree())[0]
    yield "tables", _job(model, cost.tables(variant=_SIZES))[0]
    yield "findings", _command(cap, "check", model)
    yield "target", _command(cap, "check", model, "--target", "onnxruntime")
    renamed = scratch / "renamed.onnx"
    subprocess.run([sys.executable, "-m", "bench.answers", model, renamed], cwd=ROOT, check=True)
    yield "diff", _command(cap, "diff", model, renamed)


def _job(model: Path, request: Request[object]) -> tuple[float, bytes]:
    start, pool = time.perf_counter(), Pool(Settings())
    try:
        answer = pool.run(ModelRef(str(model)), request, "background")
        return time.perf_counter() - start, answer
    except ViewerError as error:
        raise Stopped(f"{request.query.name}: {error.message}") from None
    finally:
        pool.close_all()


def _command(cap: float, *words: str | Path) -> float:
    start = time.perf_counter()
    try:
        done = subprocess.run(
            [sys.executable, "-m", "viewer", *words, "--json"], capture_output=True, timeout=cap
        )
    except subprocess.TimeoutExpired:
        raise Stopped(f"{words[0]}: capped") from None
    # Status 1 is an answer too: something was found.
    if done.returncode not in (0, 1) or not done.stdout:
        raise Stopped(f"{words[0]}: {done.stderr.decode(errors='replace')}")
    return time.perf_counter() - start


def _write_renamed(original: str, copy: str) -> None:
    """With no name in common, the diff has to match by structure."""
    import onnx

    model = onnx.load(original)
    graph = model.graph
    ports = {"", *(info.name for info in (*graph.input, *graph.output))}
    names: dict[str, str] = {}

    def renamed(name: str) -> str:
        return name if name in ports else names.setdefault(name, f"value_{len(names)}")

    for number, node in enumerate(graph.node):
        node.name = f"node_{number}"
        node.input[:] = list(map(renamed, node.input))
        node.output[:] = list(map(renamed, node.output))
    for named in (*graph.initializer, *graph.value_info):
        named.name = renamed(named.name)
    onnx.save(model, copy)


if __name__ == "__main__":
    _write_renamed(*sys.argv[1:])
