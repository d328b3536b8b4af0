"""Runs a model that has loaded, on generated inputs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.ir.sizes import Sizes
from viewer.ir.text import list_text
from viewer.lint.finding import Finding, found
from viewer.run.feeds import Feeds, make_feeds
from viewer.run.input_sizes import input_shapes
from viewer.runtimes.loader import Load, Loader
from viewer.runtimes.wording import FAILED_NODE
from viewer.targets.instances import ResolvedInstance
from viewer.targets.refusals import named_instances, plain

_SHARE_OF_TIME = 1 / 3
"""The part of the loader's time that one run may use. Generated inputs can make a Loop endless."""
_MOST_ELEMENTS = 100_000_000
_MOST_SIZES = 4
_GIVE_INPUTS = "Try other sizes (--dim, or Try a size in the page), or run the model on real inputs."


class TrialRun(NamedTuple):
    has_run: bool
    summary: str
    """The rest of a sentence that starts with "It loads on the CPU"."""
    failure: Finding | None = None
    suspects: tuple[ResolvedInstance, ...] = ()
    """One of these nodes failed. There are several when nodes have no names."""


def try_running(
    source: Source, instances: list[ResolvedInstance], sizes: Sizes, path: Path, title: str, loader: Loader
) -> TrialRun:
    """Runs the model on generated inputs. `path` is the file that `loader` has just loaded."""
    seconds = loader.seconds * _SHARE_OF_TIME
    try:
        if sum(map(math.prod, input_shapes(source, sizes)[0].values())) > _MOST_ELEMENTS:
            return TrialRun(False, f", but was not run: its inputs have over {_MOST_ELEMENTS:,} elements.")
        feeds = make_feeds(source, sizes)
    except (ViewerError, MemoryError, ValueError):
        return TrialRun(False, ", but was not run: inputs of its types and sizes cannot be generated.")
    run, on = loader.run(feeds.values, seconds), _inputs_text(feeds)
    if run.result == "ran":
        return TrialRun(True, f", and it ran{on}.")
    if run.result == "timed_out":
        more = "Try smaller sizes, or set VIEWER_WORKER_SECONDS higher."
        return TrialRun(False, f", but a run{on} did not end in time. {more}")
    if run.result == "out_of_memory":
        more = "Try smaller sizes, or set VIEWER_WORKER_MEMORY_MB higher."
        return TrialRun(False, f", but a run{on} ran out of memory. {more}")
    summary, fix = f", but a run{on} failed. Other inputs may work.", _GIVE_INPUTS
    # Optimising fuses and renames nodes, and can itself be the cause.
    if loader.runtime.without_optimising and loader.load(path, optimise=False).result == "loaded":
        again = loader.run(feeds.values, seconds)
        if again.result == "ran":
            summary, fix = f", but ran{on} only with optimisation off.", loader.runtime.without_optimising
            return TrialRun(False, summary, _failure(run, title, _suspects(run, instances, loader), fix))
        run = again if again.result == "refused" else run
    suspects = _suspects(run, instances, loader)
    return TrialRun(False, summary, _failure(run, title, suspects, fix), suspects)


def _inputs_text(feeds: Feeds) -> str:
    sizes = list_text([f"{name}={size}" for name, size in feeds.chosen.items()], _MOST_SIZES)
    return "" if not feeds.values else f" on generated inputs ({sizes})" if sizes else " on generated inputs"


def _failure(run: Load, title: str, suspects: tuple[ResolvedInstance, ...], fix: str) -> Finding:
    if run.result == "crashed":
        return found("target-crash", f"{title} crashed while it ran the model.", severity="warning")
    reason = plain(FAILED_NODE.split(run.message)[-1])
    if len(suspects) == 1:
        node, calls = suspects[0].node, suspects[0].calls
        message = f"{title} fails at this {node.op_type}: {reason}"
        return found("target-refusal", message, node, calls=calls, severity="warning", fix=fix)
    failed = FAILED_NODE.findall(run.message)
    message = f"{title} fails at one {failed[-1][0]} node: {reason}" if failed else f"{title} says: {reason}"
    return found("target-refusal", message, severity="warning", fix=fix)


def _suspects(run: Load, instances: list[ResolvedInstance], loader: Loader) -> tuple[ResolvedInstance, ...]:
    find = _failed_instances if loader.runtime.name == "onnxruntime" else named_instances
    return tuple(find(run, instances))


def _failed_instances(run: Load, instances: list[ResolvedInstance]) -> Iterator[ResolvedInstance]:
    """Yields the nodes that an error of ONNX Runtime may mean.

    It names each enclosing node first, and gives a function's nodes a prefix.
    """
    for op_type, name in FAILED_NODE.findall(run.message)[-1:]:
        for instance in instances:
            is_inlined = instance.calls and name.startswith("_inlfunc_") and instance.node.name in name
            if instance.node.op_type == op_type and (is_inlined or name == instance.node.name):
                yield instance
