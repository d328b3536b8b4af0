"""The job behind the Target tab, and the part of `viewer check` that `--target` adds."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from viewer.workers.encoding import to_json
from viewer.workers.session import Session
from viewer.workers.sizes import PlainSizes

if TYPE_CHECKING:
    from viewer.lint.finding import Finding

PlainTarget = tuple[str, str | None, PlainSizes]
"""A target's name and None, or a TOML file's name and its text; then the sizes to judge it at."""


def target(session: Session, asked: PlainTarget | None, may_run: bool = True) -> bytes:
    """With no target, only the lowest opset and what there is to choose from."""
    from viewer.lint.report import report
    from viewer.runtimes.libraries import TITLES, is_installed
    from viewer.targets.lowest import lowest_opset
    from viewer.targets.releases import RELEASES
    from viewer.targets.sites import sites_of
    from viewer.targets.verdict import lowest_report
    from viewer.workers.jobs.findings import findings_of

    findings: list[Finding] = []
    if asked:
        findings, answer = judged(
            session, asked, findings_of(session, asked[2]), with_general=False, may_run=may_run
        )
    else:
        source = session.source
        lowest = lowest_opset(sites_of(source, session.shapes_for()), source.model.opsets.get(""))
        answer = {"target": None, "lowest_opset": lowest_report(lowest, session.keys)}
    runtimes = [{"name": name, "title": TITLES[name], "installed": is_installed(name)} for name in TITLES]
    choices = {"runtimes": runtimes, "releases": list(reversed(RELEASES))}
    return to_json(answer | report(findings, session.keys) | choices)


def judged(
    session: Session,
    asked: PlainTarget,
    general: list[Finding],
    *,
    with_general: bool = True,
    may_run: bool = True,
) -> tuple[list[Finding], dict[str, Any]]:
    """The target's findings, with or without the `general` ones, and the fields that a report gains."""
    from viewer.ir.sizes import Sizes
    from viewer.targets import judge, target_from_toml, target_named
    from viewer.targets.verdict import lowest_report

    name, toml, sizes = asked
    chosen = target_named(name) if toml is None else target_from_toml(toml, name)
    verdict = judge(
        session.source, session.shapes_for(), chosen, general, sizes=Sizes(*sizes), may_run=may_run
    )
    described: dict[str, Any] = {
        "title": verdict.title,
        "verdict": verdict.verdict,
        "summary": verdict.summary,
    }
    if opsets := [each.convert_to for each in verdict.findings if each.convert_to]:
        described["convert_to"] = opsets[0]
    return verdict.with_others(general if with_general else []), {
        "target": described | {"toml": None if toml is None else chosen.as_toml()},
        "lowest_opset": lowest_report(verdict.lowest, session.keys),
    }
