"""Decides the verdict on a model that loads, from its findings and from a trial run."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from viewer.ir import Model, Node
from viewer.ir.instances import NodeInstance
from viewer.ir.sizes import Sizes
from viewer.lint.finding import Finding
from viewer.shapes import Shapes
from viewer.targets.certainty import (
    Reachability,
    depends_on_default,
    instances_of,
    is_deterministic,
    is_same_for_all_inputs,
)
from viewer.targets.running import TrialRun
from viewer.targets.trial import LoadResult

RUN_FAULTS = frozenset({"shape-conflict"})
"""The rules for a node that fails whenever it runs. In a branch, such a finding is only a warning."""

_CORRECT_IT = "Correct the node's operands or attributes, or export the model again."


def after_load(
    trial: LoadResult, model: Model, general: list[Finding], shapes: Shapes, sizes: Sizes
) -> LoadResult:
    run = trial.run
    if run and run.has_run:
        faults = _reachable(_run_faults(general), Reachability(model.main, shapes))
        if not faults:
            return trial
        doubt = " But some nodes have faults: other inputs may fail there, or their results are undefined."
        warnings = [replace(each, severity="warning") for each in faults]
        return trial._replace(verdict="unknown", summary=trial.summary + doubt, findings=warnings)
    seen = [run.suspects[0].node] if run and len(run.suspects) == 1 else []
    faults = stopping_every_run(model, general, shapes, seen)
    if not faults and run and run.failure and _always_fails(run, model, shapes):
        faults = [replace(run.failure, severity="error", fix=_CORRECT_IT)]
    if not faults:
        return trial
    summary = f"It loads on the CPU, but every run{' at the given sizes' if sizes else ''} fails."
    return trial._replace(verdict="no", summary=summary, findings=faults)


def stopping_every_run(
    model: Model, general: list[Finding], shapes: Shapes, seen: Collection[Node] = ()
) -> list[Finding]:
    """Returns the reachable faults if every run reaches at least one. The `seen` nodes are known to run."""
    reach, faults = Reachability(model.main, shapes, seen), _run_faults(general)
    has_defaults = any(value.initializer for value in model.main.inputs)
    instances = (instance for each in faults for instance in instances_of(each))
    if not reach.must_reach_one(
        instance for instance in instances if not (has_defaults and depends_on_default(*instance))
    ):
        return []
    return [replace(each, severity="error") for each in _reachable(faults, reach)]


def _run_faults(general: list[Finding]) -> list[Finding]:
    return [each for each in general if each.rule in RUN_FAULTS]


def _reachable(faults: list[Finding], reach: Reachability) -> list[Finding]:
    return [each for each in faults if any(reach.may_reach(*instance) for instance in instances_of(each))]


def _always_fails(run: TrialRun, model: Model, shapes: Shapes) -> bool:
    """Tells whether one failed run proves that all runs fail, because no input could change the result."""
    if not run.suspects:  # The fault may be in how values were passed.
        return False
    if not model.main.inputs and all(map(is_deterministic, model.main.nodes)):
        return True
    reach = Reachability(model.main, shapes, [instance.node for instance in run.suspects])
    return all(
        reach.must_reach_one([NodeInstance(instance.node, instance.calls)])
        and is_same_for_all_inputs(instance, shapes)
        and not depends_on_default(instance.node, instance.calls)
        for instance in run.suspects
    )
