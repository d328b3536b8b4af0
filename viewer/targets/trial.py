"""Judges a model by loading it in an installed runtime, and running it on generated inputs."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path

from viewer.errors import ViewerError
from viewer.ir.sizes import Sizes
from viewer.ir.text import list_text
from viewer.lint.finding import found
from viewer.run.feeds import Feeds, make_feeds
from viewer.run.input_sizes import input_shapes
from viewer.runtimes.loader import Load, Loader
from viewer.runtimes.materialise import is_text, lacks_data, lacks_weights, model_file
from viewer.scratch import scratch_folder
from viewer.targets.locations import can_load_in_place, location_findings
from viewer.targets.lowest import ResolvedModel
from viewer.targets.probes import Prober
from viewer.targets.refusals import conversion_blame, failed_instances, in_its_own_words, run_failure
from viewer.targets.verdict import Outcome

_SHARE_OF_TIME = 1 / 3
"""The part of the loader's time that one run may use. Generated inputs can make a Loop endless."""
_MOST_ELEMENTS = 100_000_000
_MOST_SIZES = 4
_GIVE_INPUTS = "Try other sizes (--dim, or Try a size in the page), or run the model on real inputs."
_MISPLACED = "It cannot read the external data at its present location."


class Trial:
    """Loads a model and runs it at `sizes`. If `sizes` is None, the model is only loaded."""

    def __init__(self, resolved: ResolvedModel, loader: Loader, sizes: Sizes | None) -> None:
        self._resolved, self._source, self._instances = resolved, resolved.source, resolved.instances
        self._loader, self._sizes = loader, sizes

    def outcome(self) -> Outcome:
        source, loader = self._source, self._loader
        misplaced = list(location_findings(source, with_unused=loader.runtime.checks_unused_data))
        if can_load_in_place(source):
            load = loader.load(source.path)
            if load.result == "loaded":
                return self._loaded(source.path)
            if load.result != "refused" or not (misplaced or lacks_data(source)):
                return self._refused(load, source.path)
        # A temporary copy reveals any other faults, and replaces a form that no runtime reads.
        with model_file(source) as path:
            load = loader.load(path)
            if load.result != "loaded":
                outcome = self._refused(load, path)
            elif lacks_data(source):
                summary = "Its external data cannot be read. With zeros in its place, the model loads."
                outcome = Outcome("no", summary)
            elif misplaced:
                outcome = Outcome("no", _MISPLACED + " With its data in place, the model loads.")
            elif lacks_weights(source):
                summary = "This copy has no weights. With zeros in their place it loads, but it was not run."
                outcome = Outcome("unknown", summary, has_loaded=True)
            else:
                outcome = self._loaded(path)
        if misplaced and outcome.verdict != "no":
            return Outcome("no", _MISPLACED, misplaced)
        return outcome._replace(findings=[*misplaced, *outcome.findings])

    def _loaded(self, path: Path) -> Outcome:
        form = "Unpacked, it" if self._source.tensors.own.unpacked else "It"
        start = f"{'Saved in binary form, it' if is_text(self._source) else form} loads on the CPU"
        start = "With the edits, it loads on the CPU" if self._source.is_edited else start
        run = self._run(path)
        return run._replace(summary=f"{start}, {run.summary}", has_loaded=True)

    def _run(self, path: Path) -> Outcome:
        """Runs the file that was just loaded. The summary continues a sentence about the load."""
        loader, sizes, seconds = self._loader, self._sizes, self._loader.seconds * _SHARE_OF_TIME
        if sizes is None:
            return Outcome("unknown", "but was not run: that needs the server's access token.")
        try:
            if sum(map(math.prod, input_shapes(self._source, sizes)[0].values())) > _MOST_ELEMENTS:
                return Outcome(
                    "unknown", f"but was not run: its inputs have over {_MOST_ELEMENTS:,} elements."
                )
            feeds = make_feeds(self._source, sizes)
        except (ViewerError, MemoryError, ValueError):
            return Outcome("unknown", "but was not run: inputs of its types and sizes cannot be generated.")
        run, on = loader.run(feeds.values, seconds), _inputs_text(feeds)
        if run.result == "ran":
            return Outcome("yes", f"and it ran{on}.")
        if run.result == "timed_out":
            more = "Try smaller sizes, or set VIEWER_WORKER_SECONDS higher."
            return Outcome("unknown", f"but a run{on} did not end in time. {more}")
        if run.result == "out_of_memory":
            more = "Try smaller sizes, or set VIEWER_WORKER_MEMORY_MB higher."
            return Outcome("unknown", f"but a run{on} ran out of memory. {more}")
        # Optimising fuses and renames nodes, and can itself be the cause.
        if self._loads_unoptimised(path):
            again = loader.run(feeds.values, seconds)
            if again.result == "ran":
                suspects = failed_instances(run, loader.runtime, self._instances)
                failure = run_failure(run, loader.title, suspects, loader.runtime.without_optimising)
                return Outcome("unknown", f"but ran{on} only with optimisation off.", [failure])
            run = again if again.result == "refused" else run
        suspects = failed_instances(run, loader.runtime, self._instances)
        failure = run_failure(run, loader.title, suspects, _GIVE_INPUTS)
        return Outcome(
            "unknown", f"but a run{on} failed. Other inputs may work.", [failure], suspects=suspects
        )

    def _refused(self, load: Load, path: Path) -> Outcome:
        loader = self._loader
        if load.result == "timed_out":
            more = "Set VIEWER_WORKER_SECONDS higher to allow more time."
            return Outcome("unknown", f"The load was stopped after {loader.seconds:g} s. {more}")
        if load.result == "out_of_memory":
            more = "Set VIEWER_WORKER_MEMORY_MB higher, or use a larger computer."
            return Outcome("unknown", f"The load ran out of memory. {more}")
        has_crashed = load.result == "crashed"
        summary = "It crashed on this model." if has_crashed else "It refused to load the model on the CPU."
        with scratch_folder() as scratch:
            prober = Prober(self._resolved, loader, scratch)
            if self._loads_unoptimised(path):
                findings = [prober.optimiser_blame(load)]
                summary += " It loads with optimisation off."
            elif loader.runtime.name == "onnxruntime":
                findings = prober.node_blame()
            else:
                findings = list(conversion_blame(load, loader.runtime, loader.title, self._instances))
        # The zeros that replaced the missing weights could have caused these refusals.
        is_doubtful = lacks_weights(self._source) and all(each.rule == "target-refusal" for each in findings)
        if has_crashed:
            findings.append(found("target-crash", f"{loader.title} crashed while it loaded the model."))
        elif not findings:
            findings = in_its_own_words(load, loader.title, self._instances)
        if is_doubtful:
            summary = (
                "This copy has no weights. With zeros in their place it did not load, which proves nothing."
            )
            return Outcome("unknown", summary, [replace(each, severity="warning") for each in findings])
        if prober.ran_out_of_time:
            summary += " Time ran out before every node was tried, so other nodes may fail too."
        return Outcome("no", summary, findings)

    def _loads_unoptimised(self, path: Path) -> bool:
        can_skip = bool(self._loader.runtime.without_optimising)
        return can_skip and self._loader.load(path, optimise=False).result == "loaded"


def _inputs_text(feeds: Feeds) -> str:
    sizes = list_text([f"{name}={size}" for name, size in feeds.chosen.items()], _MOST_SIZES)
    return "" if not feeds.values else f" on generated inputs ({sizes})" if sizes else " on generated inputs"
