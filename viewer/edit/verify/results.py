"""Runs the models before and after a step on the same inputs, and compares their outputs."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto

from viewer.edit.changes.extract import Extract
from viewer.edit.changes.input_values import SetInputValues
from viewer.edit.changes.simplify import Simplify
from viewer.edit.changes.stored_types import declared_shape
from viewer.edit.extract.selector import Selector
from viewer.edit.protos import copied, remove_where
from viewer.edit.verify.conversions import Conversions
from viewer.edit.verify.rounding import Noise, difference
from viewer.edit.verify.steps import EditStep
from viewer.edit.verify.trials import InputSet, trials
from viewer.edit.verify.versions import Version
from viewer.formats.onnx import Source
from viewer.ir import Node, Value
from viewer.ir.sizes import Sizes
from viewer.ir.text import list_text
from viewer.run.input_sizes import input_shapes
from viewer.run.seeds import seed_alike
from viewer.runtimes.float16 import force_rounding

_LEAST_SECONDS = 10
_SLOWER = 20
_ENOUGH_BYTES = 64 << 20
_MOST_LISTED = 4
_MOST_FLOAT16_ERROR = 0.01


class NotComparable(Exception):
    """Two models cannot be compared. The message gives the reason as a sentence."""


@dataclass
class Pair:
    old: Version
    new: Version
    inputs: dict[str, str]
    """The new model's inputs, by the name of an input or an output of the old one."""
    outputs: dict[str, str]
    sizes: Sizes = field(default_factory=Sizes)
    """The sizes of the old model's inputs."""
    fixed: dict[str, int] = field(default_factory=dict)
    """The sizes that the new model fixes, by `input[axis]`."""
    conversions: Conversions = field(default_factory=Conversions)

    @property
    def always_empty(self) -> set[str]:
        """The new model's outputs that have a dim of 0, and so no numbers to compare on any input."""
        outputs = self.new.source.model.main.outputs
        return {value.name for value in outputs if 0 in (declared_shape(value) or ()) and self.sizes.values}

    def new_feed(self, feed: dict[str, Any], results: dict[str, Any]) -> dict[str, Any]:
        known = results | feed
        return {
            new: self.conversions.converted(old, known[old])
            for old, new in self.inputs.items()
            if old in known
        }


def _pair_of(step: EditStep, old: Version, new: Version) -> Pair:
    """Prepares the models before and after a step, so that they can be run on the same inputs."""
    if step.edits and isinstance(cut := step.edits[0], Extract):
        pair = _of_cut(cut, old, new)
    elif step.joined:  # `old` runs the two models in turn, under the names of the joined model.
        if new.is_random:
            raise NotComparable("The models draw random numbers.")
        main = new.source.model.main
        inputs, outputs = ({each.name: each.name for each in ports} for ports in (main.inputs, main.outputs))
        return Pair(old, new, inputs, outputs)
    else:
        fed = {value.name for value in old.source.model.main.inputs if not value.initializer}
        pair = Pair(old, new, {was: name for was, name in step.inputs.items() if was in fed}, step.outputs)
        if step.kind == "dims":
            pair.fixed = _fixed_sizes(new.source)
        elif step.edits and isinstance(edit := step.edits[0], SetInputValues):
            pair.sizes = edit.sizes
    if not pair.outputs:
        raise NotComparable("The two have no output in common.")
    protos = copied(pair.old.proto), copied(pair.new.proto)
    seed_alike(*protos)
    if step.kind == "float16":
        force_rounding(protos[1].graph)
    pair.conversions = Conversions.of(step)
    pair.old, pair.new = pair.old.changed(protos[0]), pair.new.changed(protos[1])
    return pair


def _fixed_sizes(source: Source) -> dict[str, int]:
    return {
        f"{value.name}[{axis}]": dim
        for value in source.model.main.inputs
        for axis, dim in enumerate(declared_shape(value) or ())
        if isinstance(dim, int) and dim >= 0
    }


def _of_cut(cut: Extract, old: Version, new: Version) -> Pair:
    """Pairs an extracted part with the original, which supplies the values at its inputs and outputs."""
    model, part = old.source.model, new.source.model.main
    if len(model.graphs) > 1 and Selector(model).select(cut).graph is not model.main:
        raise NotComparable("ONNX Runtime does not give the values inside a subgraph or a function.")
    values = {value.name: value for value in model.main.values}
    inputs = [value.name for value in part.inputs if not value.initializer]
    outputs = [value.name for value in part.outputs]
    if len(values) < len(model.main.values) or not values.keys() >= {*inputs, *outputs}:
        raise NotComparable("The original uses some names twice.")
    ends = [values[name] for name in inputs if not values[name].is_input or values[name].initializer]
    ends += [values[name] for name in outputs]
    if set(ends) != set(model.main.outputs):
        old = old.changed(ending_at(old, list(dict.fromkeys(ends))))
    return Pair(old, new, {name: name for name in inputs}, {name: name for name in outputs}, cut.sizes(model))


def ending_at(version: Version, ends: list[Value]) -> ModelProto:
    """Builds a model that ends at the given values.

    The later nodes are dropped, since they may hold most of the weights, or the fault that the extraction
    avoids.
    """
    main, proto = version.source.model.main, copied(version.proto)
    needed, nodes, pending = set(ends), set[Node](), ends[:]
    for value in pending:
        if (node := value.producer) and node not in nodes:
            nodes.add(node)
            fresh = {each for each in (*node.inputs, *node.captures) if each} - needed
            needed |= fresh
            pending += fresh
    graph, names = proto.graph, {value.name for value in (*needed, *main.inputs)}
    for at in reversed(range(len(graph.node))):
        if main.nodes[at] not in nodes:
            del graph.node[at]
    remove_where(graph.initializer, lambda tensor: tensor.name not in names)
    graph.ClearField("output")
    for value in ends:
        graph.output.add(name=value.name)
    return proto


@dataclass
class OutputComparison:
    damage: str = ""
    """What the step broke, as a sentence."""
    error: float = 0.0
    """The largest relative error among the outputs that agree."""
    agreeing: set[str] = field(default_factory=set)
    doubts: dict[str, str] = field(default_factory=dict)
    """The reasons why an output could not be judged, by its name."""
    warnings: list[str] = field(default_factory=list)


class _OriginalRun(NamedTuple):
    trial: InputSet
    results: dict[str, Any]
    seconds: float


def compare(step: EditStep, old: Version, new: Version) -> OutputComparison:
    """Compares the outputs before and after a step. Raises NotComparable if either model cannot be run."""
    pair = _pair_of(step, old, new)
    found, noise = OutputComparison(), Noise(pair.old)
    for run in _run_old(pair):
        trial = run.trial
        outcome = pair.new.run(pair.new_feed(trial.values, run.results), optimised=pair.old.needs_optimising)
        is_near_limit = outcome.result == "timed_out" and run.seconds > pair.new.process.seconds / 2
        if outcome.is_ok and step.kind == "float16":
            _measure_float16(pair, run, outcome.value, found)
        elif outcome.is_ok:
            _compare_outputs(pair, run, outcome.value, noise, found)
        elif not outcome.is_fault or is_near_limit or not pair.new.runnable.is_ok:
            raise NotComparable(f"The copy could not be run. {outcome.message}")
        else:
            words = f"The copy fails {trial.words}, where the original runs: {outcome.message}"
            # Fusions that onnxslim is asked for often rely on a size that is not zero.
            is_asked = step.has(Simplify) and trial.kind == "empty"
            if not is_asked and not step.sets_types:
                found.damage = words
            elif not found.warnings:
                found.warnings.append(words)
        if found.damage:
            return found
    decided = {*found.agreeing, *found.doubts}
    if (blank := [name for name in pair.outputs.values() if name not in decided]) and not found.warnings:
        names = list_text(blank, _MOST_LISTED)
        found.doubts[""] = f"The generated inputs gave no numbers to compare in {names}."
    return found


def _run_old(pair: Pair) -> list[_OriginalRun]:
    """Runs the old model on all input sets first, so that each model is loaded only once."""
    if not pair.old.runnable.is_ok:
        raise NotComparable(f"ONNX Runtime does not load the original. {pair.old.runnable.message}")
    runs: list[_OriginalRun] = []
    problem = ""
    for trial in _trials(pair, runs):
        if trial.kind == "varied" and _has_enough(runs):
            continue
        trial.values.update(pair.conversions.representable(trial.values))
        start = time.monotonic()
        # Unusual inputs can keep a Loop from ending.
        limit = max(_LEAST_SECONDS, _SLOWER * runs[0].seconds) if runs else None
        outcome = pair.old.run(trial.values, seconds=limit)
        if outcome.is_ok:
            runs.append(_OriginalRun(trial, outcome.value, time.monotonic() - start))
        elif not runs:
            problem = problem or f"The original fails {trial.words}: {outcome.message}"
            if outcome.result != "refused":
                break
    if all(run.trial.kind == "empty" for run in runs):
        raise NotComparable(problem or "The original does not take the new dims.")
    return runs


def _trials(pair: Pair, runs: list[_OriginalRun]) -> Iterator[InputSet]:
    """Yields the input sets. An input value, such as a sample rate, may need other sizes than the usual ones.

    Those are tried while `runs`, which the caller fills, shows that the original has refused all so far.
    """
    yield from trials(pair.old.source, pair.sizes, pair.fixed)
    for factor in (0.5, 2) if pair.sizes.values else ():
        if all(run.trial.kind == "empty" for run in runs):
            shapes = input_shapes(pair.old.source, pair.sizes)[0]
            lengths = {
                f"{value.name}[{axis}]": int(size * factor)
                for value, shape in shapes.items()
                for axis, (dim, size) in enumerate(zip(declared_shape(value) or (), shape, strict=False))
                if size > 1 and not isinstance(dim, int)
            }
            yield from trials(pair.old.source, pair.sizes, lengths) if lengths else ()


def _has_enough(runs: list[_OriginalRun]) -> bool:
    """Tells whether more varied runs can be skipped.

    Large outputs do not agree by chance, and all outputs stay in memory until the copy has run.
    """
    held = sum(getattr(each, "nbytes", 0) for run in runs for each in run.results.values())
    return held > _ENOUGH_BYTES and any(run.trial.kind == "varied" for run in runs)


def _measure_float16(pair: Pair, run: _OriginalRun, results: dict[str, Any], found: OutputComparison) -> None:
    """Records the error, which is expected. Only a new NaN or infinity counts as damage."""
    for old, name in pair.outputs.items():
        before, after, words = run.results[old], results[name], run.trial.words
        diff = difference(before, after)
        overflows = _not_finite(after) > _not_finite(before) or "NaN" in diff.words
        if run.trial.is_wide:  # The model may never get such inputs.
            if overflows:
                found.doubts[""] = f"In float16, the output {name} overflows on unusually large inputs."
            continue
        if overflows:
            found.damage = (
                f"In float16, the output {name} has new NaNs or infinities, {words}. "
                "`viewer precision --to float16` lists the nodes to keep in float32."
            )
            return
        error = diff.error if diff.norm_error is None else diff.norm_error
        if error > max(_MOST_FLOAT16_ERROR, found.error):
            size = diff.words if diff.norm_error is None else f"has a relative error of {error:.2g}"
            found.doubts[name] = (
                f"In float16, the output {name} {size}, {words}. "
                "Check it on real inputs with `viewer precision`."
            )
        if diff.compared or diff.error:
            found.agreeing.add(name)
            found.error = max(found.error, error)


def _not_finite(output: Any) -> int:
    if isinstance(output, list | dict):
        return sum(map(_not_finite, output.values() if isinstance(output, dict) else output))
    array = np.asarray(output)
    return int((~np.isfinite(array)).sum()) if array.dtype.kind == "f" else 0


def _compare_outputs(
    pair: Pair, run: _OriginalRun, results: dict[str, Any], noise: Noise, found: OutputComparison
) -> None:
    reruns: list[dict[str, Any]] | None = None
    for old, name in pair.outputs.items():
        if name not in results:
            found.damage = f"The copy has lost the output {name}."
            return
        if pair.conversions.overflows(old, run.results[old]):
            found.doubts[name] = (
                f"The output {name} has numbers that its new type cannot hold, {run.trial.words}."
            )
            continue
        diff = difference(pair.conversions.converted(old, run.results[old]), results[name], pair.old.coarsest)
        if not diff.is_within_rounding:
            reruns = noise.reruns(run.trial.values) if reruns is None else reruns
            own = max((difference(run.results[old], each[old]).error for each in reruns), default=0)
            if diff.exceeds(own):
                found.damage = f"The output {name} {diff.words}, {run.trial.words}."
                return
            if diff.may_hide_damage(own):
                found.doubts[name] = (
                    f"The output {name} {diff.words}, but the original's own varies as much with rounding."
                )
                continue
        if diff.compared or name in pair.always_empty:
            found.agreeing.add(name)
            found.error = max(found.error, diff.error)
