"""Profiles a model with the installed ONNX Runtime."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from onnx import ModelProto

from viewer.errors import ViewerError, no_room
from viewer.formats.onnx import Source, read
from viewer.formats.onnx.graphs import build_model
from viewer.ir import Model, Node
from viewer.profile.matching import Hints
from viewer.profile.memory import MemoryWatch
from viewer.run.feeds import Feeds
from viewer.run.input_sizes import guess_text
from viewer.runtimes.materialise import model_file
from viewer.runtimes.onnxruntime import CPU_PROVIDER, ONNX_RUNTIME
from viewer.runtimes.wording import FAILED_NODE, NO_MEMORY, run_error_text

_USUAL_RUNS = 10
_ENOUGH_SECONDS = 20
_LONGEST_REASON = 600


def measure(
    source: Source,
    feeds: Feeds,
    folder: Path,
    progress: Callable[[float, str], None],
    *,
    runs: int,
    warm_up: int,
    optimise: bool,
    threads: int,
    watch: MemoryWatch,
    provider: str = CPU_PROVIDER,
) -> tuple[str, Hints]:
    """Runs the model and returns the profile's text.

    If `runs` is 0, the number of runs depends on the model's speed.
    """
    ONNX_RUNTIME.import_library()
    hints = Hints(names=_new_names(source.model))
    progress(0.05, "Loading the model in ONNX Runtime")
    with model_file(source, _renamed(source, hints) if hints.names else None) as path:
        load = partial(
            ONNX_RUNTIME.session,
            str(path),
            optimise=optimise,
            provider=provider,
            spin=True,
            enable_profiling=True,
            profile_file_prefix=str(folder / "profile"),
            intra_op_num_threads=threads,
        )
        watch.start()
        try:
            session = load()
        except Exception as error:
            raise _failure("load", error, hints, "`viewer check --target onnxruntime` says more.") from None
        watch.mark_loaded()
        for _ in rounds(runs, warm_up, progress):
            try:
                session.run(None, feeds.values)
            except Exception as error:
                advice = "Try other sizes, or give real inputs."
                raise _failure("run", error, hints, advice, guess_text(feeds.guessed)) from None
        watch.stop()
        progress(0.95, "Reading the profile")
        text = _written_profile(Path(session.end_profiling()))
        del session
        if optimise:
            # A session that saves its graph keeps more copies of the weights, so it is not the measured one.
            _trace(load, folder, hints)
        return text, hints


def rounds(runs: int, warm_up: int, progress: Callable[[float, str], None]) -> Iterator[int]:
    """Yields the number of each run to make, from 0 and with the warm-up."""
    count, started = warm_up + (runs or _USUAL_RUNS), time.monotonic()
    for done in range(count):
        if not runs and done > warm_up and time.monotonic() - started > _ENOUGH_SECONDS:
            break
        doing = "Warming up" if done < warm_up else f"Run {done - warm_up + 1} of {count - warm_up}"
        progress(0.2 + 0.75 * done / count, doing)
        yield done


def _written_profile(path: Path) -> str:
    """Reads the profile, and checks that it is complete. The runtime reports no error if it cannot write."""
    text = path.read_bytes().decode(errors="replace") if path.is_file() else ""
    if not text.rstrip().endswith("\n]"):
        full = no_room("The temporary folder")
        raise ViewerError(full.code, f"{full.message} To use another folder, set TMPDIR.")
    return text


def _new_names(model: Model) -> dict[Node, str]:
    """Chooses a name for each node without a unique one, since a profile identifies nodes only by name."""
    counts = Counter(node.name for node in model.nodes)
    alike = (node for node in model.nodes if not node.name or counts[node.name] > 1)
    return {node: f"viewer-{node.index}-node" for node in alike}


def _renamed(source: Source, hints: Hints) -> ModelProto:
    proto = ModelProto()
    proto.CopyFrom(source.proto)
    _, protos = build_model(proto, source.tensors.for_copy())
    for node, name in hints.names.items():
        protos.nodes[node.index].name = name
    return proto


def _trace(load: Callable[..., Any], folder: Path, hints: Hints) -> None:
    """Loads the model and reads its optimised graph, whose values show what each fused node replaced.

    The load can fail, as it does on a full disk. A profile can be made without that graph.
    """
    graph, weights = folder / "optimised.onnx", folder / "optimised.data"
    config = {"session.optimized_model_external_initializers_file_name": weights.name}
    with suppress(Exception):
        load(config=config, optimized_model_filepath=str(graph), enable_profiling=False)
        nodes = read(graph).model.nodes
        counts = Counter(node.name for node in nodes)
        hints.results = {
            node.name: [value.name for value in node.outputs if value]
            for node in nodes
            if counts[node.name] == 1
        }
    for file in (graph, weights):
        with suppress(OSError):
            file.unlink()


def _failure(step: str, error: Exception, hints: Hints, advice: str, lead: str = "") -> Exception:
    if isinstance(error, MemoryError) or NO_MEMORY.search(str(error)):
        return MemoryError()  # The worker's error message names the setting.
    reason = run_error_text(error)
    if blamed := FAILED_NODE.search(str(error)):
        reason = f"at {blamed[2]}, {reason}"
    for node, name in hints.names.items():
        reason = reason.replace(name, node.name or f"unnamed {node.op_type}")
    reason = reason[:_LONGEST_REASON].strip(" .")
    return ViewerError(
        "run_failed", f"{lead} ONNX Runtime cannot {step} the model: {reason}. {advice}".lstrip()
    )
