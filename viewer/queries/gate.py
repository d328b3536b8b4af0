"""The query behind `viewer gate`. It gathers what check, diff, cost and run say, for `gating`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewer.errors import ViewerError
from viewer.gating.records import Figure, GateReport, Measure, RuleResult, overall
from viewer.heartbeat import send_heartbeat
from viewer.queries.comparison import ComparisonSession, accepted_overrides
from viewer.queries.diff import require_current, side_of
from viewer.queries.findings import NamedTarget, findings_of, judged, target_of
from viewer.queries.onnx_runs import observed_run, with_varied_inputs
from viewer.queries.query import query, to_json
from viewer.queries.run_data import run_on_data
from viewer.queries.run_request import RunRequest
from viewer.queries.session import Session
from viewer.queries.variant import DEFAULT_VARIANT, Variant

if TYPE_CHECKING:
    from viewer.compare.callers import Side
    from viewer.gating.rules import Outputs, Rules
    from viewer.lint.finding import Finding


@query()
def gate(session: Session, *, folder: str, baseline: str | None, rules: bytes) -> bytes:
    """Judge the model by `Rules.encoded()`, and return a `GateReport` as JSON.

    `baseline` is the path of the old model. `folder` is a scratch folder for runs and their progress.
    """
    from msgspec import json

    from viewer.gating.rules import Rules

    old = Session(Path(baseline), session.confine) if baseline else None
    report = _Gate(session, old, json.decode(rules, type=Rules), folder).report()
    require_current(*filter(None, (old, session)))
    return to_json(report, indented=True)


class _Model:
    """What is known of one of the two models, at those of the rules' sizes that apply to it."""

    def __init__(self, session: Session, sizes: Variant) -> None:
        self.session, source = session, session.document.as_onnx
        self.variant = accepted_overrides(source, sizes) if source else DEFAULT_VARIANT
        self._targets: dict[NamedTarget, tuple[list[Finding], dict[str, Any]]] = {}

    @cached_property
    def findings(self) -> list[Finding]:
        return findings_of(self.session, self.variant)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        from viewer.gating.limits import figures_of
        from viewer.queries.cost import overview

        return figures_of(self.session.document, overview.function(self.session, variant=self.variant))

    @property
    def side(self) -> Side:
        return side_of(self.session, self.variant)

    def on_target(self, target: NamedTarget) -> tuple[list[Finding], dict[str, Any]]:
        if target not in self._targets:
            self._targets[target] = judged(
                self.session,
                target,
                # A device is given the file as it is. Sizes would hide that dynamic dims keep it on the CPU.
                DEFAULT_VARIANT if target_of(target).is_device else self.variant,
                self.findings,
                with_general=False,
                with_fixes=False,
            )
        return self._targets[target]


class _Gate:
    def __init__(self, new: Session, old: Session | None, rules: Rules, folder: str) -> None:
        shapes = sorted((name, tuple(shape)) for name, shape in rules.shapes.items())
        self._sizes = Variant(
            tuple(sorted(rules.dims.items())), tuple(shapes), values=tuple(sorted(rules.input_values.items()))
        )
        self._rules, self._folder = rules, folder
        self._new, self._old = _Model(new, self._sizes), old and _Model(old, self._sizes)
        self._both = ComparisonSession(old, new) if old else None
        self._notes: list[str] = []

    def report(self) -> GateReport:
        rules = self._rules
        results = [*self._unused_sizes(), _attempt("errors", self._errors)]
        if rules.interface != "any" and (rules.interface or self._old):
            results.append(_attempt("interface", self._interface))
        results += [_attempt(f"targets.{each[0]}", partial(self._target, each)) for each in rules.targets]
        measures = list(self._measures())
        results += self._limits(measures)
        if rules.outputs:
            results.append(_attempt("outputs", partial(self._outputs, rules.outputs)))
        names = self._new.session.file_name, self._old.session.file_name if self._old else None
        verdict, changes = overall(each.verdict for each in results), self._changes()
        return GateReport(verdict, *names, results, measures, changes, self._notes)

    def _unused_sizes(self) -> Iterator[RuleResult]:
        """Report sizes that apply to neither model. If an input is still dynamic, they may be misspelt."""
        from viewer.gating.rules import nearest

        used = [each.variant for each in (self._new, self._old) if each]
        session = self._new.session
        shapes = session.shapes_for(self._new.variant)
        types = [shapes.of(value) for value in session.document.model.main.inputs]
        free = {dim for each in types if each for dim in each.shape or () if not isinstance(dim, int)}
        for name, _ in sorted(set(self._sizes.dims).difference(*(each.dims for each in used))):
            message = f"The size of {name} was not used, because it cannot be set on any input."
            if free:
                hint = nearest(name, [dim for dim in free if dim])
                yield RuleResult(f"dims.{name}", "unknown", f"{message} {hint}".strip())
            else:
                self._notes.append(message)
        for name, _ in sorted(set(self._sizes.shapes).difference(*(each.shapes for each in used))):
            yield RuleResult(
                f"shapes.{name}", "unknown", f"No input {name} can take this shape. Check the name."
            )

        for name, _ in sorted(set(self._sizes.values).difference(*(each.values for each in used))):
            message = f"No input {name} can take this value. Check the name and the value."
            yield RuleResult(f"input_values.{name}", "unknown", message)

    def _errors(self) -> RuleResult:
        from viewer.gating.findings import unused_accepts, without_errors

        self._notes += unused_accepts(self._new.findings, self._rules.accept)
        return without_errors(self._new.findings, self._rules.accept)

    def _comparison(self) -> tuple[_Model, ComparisonSession]:
        from viewer.gating.limits import NEEDS_BASELINE

        if not (self._old and self._both):
            raise ViewerError("usage", NEEDS_BASELINE)
        for side in self._both.sides:
            _ = side.source  # This refuses other formats.
        return self._old, self._both

    def _interface(self) -> RuleResult:
        from viewer.gating.interface import keeps_interface

        old, both = self._comparison()
        is_same = self._rules.interface == "same"
        return keeps_interface(both.comparison, old.side, self._new.side, must_be_same=is_same)

    def _target(self, target: NamedTarget) -> RuleResult:
        from viewer.gating.targets import runs_on

        return runs_on(target[0], *self._new.on_target(target), allow_estimates=self._rules.allow_estimates)

    def _measures(self) -> Iterator[Measure]:
        from viewer.gating.rules import MEASURES
        from viewer.gating.targets import partitions_measure

        for name, figure in self._new.figures.items():
            yield Measure(name, MEASURES[name], self._old.figures[name] if self._old else None, figure)

        def answer(model: _Model, target: NamedTarget) -> dict[str, Any]:
            try:
                return model.on_target(target)[1]
            except ViewerError:
                return {}

        for target in self._rules.targets:
            if (new := answer(self._new, target)).get("partitions"):
                old = answer(self._old, target) if self._old else None
                yield partitions_measure(target[0], old, new, allow_estimates=self._rules.allow_estimates)

    def _limits(self, measures: list[Measure]) -> Iterator[RuleResult]:
        from viewer.compare.callers import sized_differently
        from viewer.gating.limits import within_growth, within_limit

        old, is_onnx = self._old, self._both and self._both.is_onnx
        if old and is_onnx and (problem := sized_differently(old.side, self._new.side)):
            self._notes.append(problem)
            measures = [
                replace(e, old=Figure(None, 0, problem)) if e.name in ("macs", "peak_activation_bytes") else e
                for e in measures
            ]
        for key, judge in (("max", within_limit), ("max_growth_percent", within_growth)):
            for name, limit in getattr(self._rules, key).items():
                results = [judge(each, limit) for each in measures if each.name == name]
                message = "No target reported its partitions. List a device target in targets."
                yield from results or [RuleResult(f"{key}.{name}", "unknown", message)]

    def _outputs(self, rule: Outputs) -> RuleResult:
        from viewer.gating.outputs import same_outputs
        from viewer.gating.rules import nearest

        old, both = self._comparison()
        names = {value.name for side in both.sides for value in side.source.model.main.outputs}
        for name in sorted(rule.tolerances.keys() - names):
            raise ViewerError(
                "bad_rules", f"tolerances names {name}, which is not an output. {nearest(name, names)}"
            )
        files = ((rule.inputs, Path(rule.inputs).resolve().name, ""),) if rule.inputs else ()
        dims = tuple(sorted({*old.variant.dims, *self._new.variant.dims}))
        request = RunRequest(self._new.variant._replace(dims=dims), files=files)
        run = partial(observed_run, both, self._folder, tolerance=rule.tolerance, tolerances=rule.tolerances)
        _, report = run_on_data(
            both,
            self._folder,
            request,
            lambda sample: partial(run, sample),
            lambda sample, observe, _: with_varied_inputs(both, sample, observe),
        )
        return same_outputs(report, rule.tolerances)

    def _changes(self) -> list[str]:
        if not self._both:
            return []
        if not self._both.is_onnx:
            return ["The changes are listed only for ONNX models. Use viewer diff."]
        found = self._both.comparison
        changes = [f"{group.text}." for group in found.change_groups] + found.notes
        if found.weights_unknown:
            changes.append("Not every weight was compared.")
        return changes or ["No differences."]


def _attempt(rule: str, judge: Callable[[], RuleResult]) -> RuleResult:
    """Judge one rule. If it cannot be judged, the others still are."""
    send_heartbeat()
    try:
        return judge()
    except ViewerError as error:
        return RuleResult(rule, "unknown", error.message)
