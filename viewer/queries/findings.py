"""The queries behind the Findings tab, the Target tab and `viewer check`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from viewer.queries.query import AccessRule, Refusal, Route, query, to_json
from viewer.queries.session import Session
from viewer.queries.variant import DEFAULT_VARIANT, Variant

if TYPE_CHECKING:
    from viewer.lint.finding import Finding
    from viewer.lint.report import Report
    from viewer.targets import Target

_OPTIONS: dict[str, Any] = {
    "worker": "background",
    "cached": True,
    "idle_timeout": 2,  # Every page asks once, so the worker can soon free its memory.
    "comparison": Refusal("bad_request", "A comparison has no findings. Ask for those of one of its models."),
    "needs_onnx": True,
}
NamedTarget = tuple[str, str | None]
"""A target's name and None, or a TOML file's name and its text."""


class CheckOutput(TypedDict):
    report: str
    has_errors: bool


def runtime_names() -> list[str]:
    """List the runtimes that are targets. This needs no worker, and imports no runtime's library."""
    from viewer.runtimes.libraries import RUNTIMES

    return list(RUNTIMES)


def findings_of(
    session: Session, variant: Variant = DEFAULT_VARIANT, *, weights: bool = False
) -> list[Finding]:
    from viewer.lint.recorded import copy_findings
    from viewer.lint.tried_sizes import with_size_advice

    shapes = session.shapes_for(), session.shapes_for(variant)
    found = copy_findings(
        session.source, *shapes, session.recorded_findings, session.original, weights=weights
    )
    return with_size_advice(found, session.source, variant.sizes)


@query(Route("/answers/findings", AccessRule.READ, standalone=True), **_OPTIONS)
def findings(session: Session, *, variant: Variant = DEFAULT_VARIANT) -> Report:
    """Report the findings that need no weight to be read."""
    return report_of(session, findings_of(session, variant), weights=False)


@query(Route("/answers/findings-in-weights", AccessRule.WEIGHTS), **_OPTIONS)
def findings_in_weights(session: Session, *, variant: Variant = DEFAULT_VARIANT) -> Report:
    """Report all findings, including NaN, infinity and overflow in the weights."""
    return report_of(session, findings_of(session, variant, weights=True), weights=True)


def report_of(session: Session, found: list[Finding], *, weights: bool) -> Report:
    from viewer.lint.report import report

    return report(found, session.keys) | {"weights_read": weights}


@query(needs_onnx=True)
def check(
    session: Session,
    *,
    form: Literal["json", "text", "all"],
    weights: bool,
    variant: Variant,
    target: NamedTarget | None = None,
) -> CheckOutput:
    """Report the findings, and the verdict for a target. The form "all" is text that is not shortened."""
    from viewer.lint.report import report_text

    found = findings_of(session, variant, weights=weights)
    found, verdict = judged(session, target, variant, found) if target else (found, {})
    report = verdict | report_of(session, found, weights=weights)
    has_errors = bool(report["counts"]["error"])
    if form == "json":
        return {"report": to_json(report).decode(), "has_errors": has_errors}
    text = report_text(report, everything=form == "all")
    if target:
        from viewer.targets.verdict import verdict_text

        everything, partitions = form == "all", report.get("partitions")
        text += "\n\n" + verdict_text(
            report["target"], report["lowest_opset"], partitions, everything=everything
        )
    return {"report": text.encode(errors="replace").decode(), "has_errors": has_errors}


@query(Route("/answers/target", AccessRule.READ), worker="background", needs_onnx=True)
def target_verdict(
    session: Session,
    *,
    target: str = "",
    toml: str | None = None,
    variant: Variant = DEFAULT_VARIANT,
    is_member: bool = False,
) -> dict[str, Any]:
    """Judge the model against a target. With no target, list only the lowest opset and the choices.

    A target file arrives as text, never as a path. Only a member's request may run the model.
    """
    from viewer.lint.report import report
    from viewer.runtimes.libraries import RUNTIMES
    from viewer.targets.limits import RELEASES
    from viewer.targets.lowest import resolved_model
    from viewer.targets.target import DEVICES, target_named
    from viewer.targets.verdict import lowest_report

    findings: list[Finding] = []
    if target or toml is not None:
        general = findings_of(session, variant)
        findings, answer = judged(
            session, (target, toml), variant, general, with_general=False, may_run=is_member
        )
    else:
        lowest = resolved_model(session.source, session.shapes_for()).lowest
        answer = {"target": None, "lowest_opset": lowest_report(lowest, session.keys)}
    runtimes = [{"name": r.name, "title": r.title, "installed": r.is_installed()} for r in RUNTIMES.values()]
    devices = [{"name": name, "title": target_named(name).title} for name in DEVICES]
    choices = {"runtimes": runtimes, "releases": list(reversed(RELEASES)), "devices": devices}
    return answer | report(findings, session.keys) | choices


def target_of(target: NamedTarget) -> Target:
    from viewer.queries.devices import target_or_provider
    from viewer.targets import target_from_toml

    name, toml = target
    return target_or_provider(name) if toml is None else target_from_toml(toml, name)


def judged(
    session: Session,
    target: NamedTarget,
    variant: Variant,
    general: list[Finding],
    *,
    with_general: bool = True,
    may_run: bool = True,
    with_fixes: bool = True,
) -> tuple[list[Finding], dict[str, Any]]:
    """Return the target's findings, optionally with the `general` ones, and extra report fields."""
    from viewer.queries.devices import on_device
    from viewer.targets import judge
    from viewer.targets.verdict import lowest_report

    chosen = target_of(target)
    verdict = judge(
        session.source, session.shapes_for(), chosen, general, sizes=variant.sizes, may_run=may_run
    )
    partitions = None
    if chosen.is_device:
        verdict, partitions = on_device(
            session, chosen, variant, general, verdict, rank=with_fixes and may_run
        )
    described: dict[str, Any] = {
        "title": verdict.title,
        "verdict": verdict.verdict,
        "summary": verdict.summary,
    }
    if opsets := [each.convert_to for each in verdict.findings if each.convert_to]:
        described["convert_to"] = opsets[0]
    return verdict.with_others(general if with_general else []), {
        "target": described | {"toml": None if target[1] is None else chosen.as_toml()},
        "lowest_opset": lowest_report(verdict.lowest, session.keys),
    } | ({"partitions": partitions} if partitions else {})
