"""Places a model on a device for `viewer check` and the Target tab, and measures the fixes."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import msgspec

from viewer.errors import ViewerError, install_command
from viewer.formats.onnx import Source
from viewer.heartbeat import send_heartbeat
from viewer.lint.finding import Finding, found
from viewer.queries.session import Session
from viewer.queries.variant import Variant
from viewer.runtimes.expanding import excess
from viewer.settings import Settings
from viewer.shapes import Shapes
from viewer.targets import Target, Verdict, target_named
from viewer.targets.devices import fixes
from viewer.targets.devices.assignment import NotInstalledError, ProviderError, started_provider
from viewer.targets.devices.assignment_child import FOR_RECENT_CHIP
from viewer.targets.devices.estimate import estimate
from viewer.targets.devices.partitions import Partitions, Placement, partitions_report
from viewer.targets.devices.text import device_verdict
from viewer.targets.target import DEVICES

_SHARE_OF_TIME = 0.6
_NOT_DEVICES = ("cpu", "azure")
_Place = Callable[[Source, Shapes], Placement]


def target_or_provider(name: str) -> Target:
    """Returns a built-in target, or else the installed execution provider of this name."""
    short = name.strip().lower().removesuffix("executionprovider")
    try:
        return target_named(short if short in DEVICES else name)
    except ViewerError as unknown:
        if short in _NOT_DEVICES or not re.fullmatch(r"[a-z0-9]{1,40}", short):
            raise
        try:
            with started_provider(short, _seconds()) as provider:
                return Target(provider.name, is_device=True, provider=provider.name)
        except NotInstalledError:
            more = " An execution provider that is installed also works."
            raise ViewerError("bad_request", unknown.message + more) from None
        except ProviderError as error:
            raise ViewerError("run_failed", str(error)) from None


def on_device(
    session: Session,
    target: Target,
    variant: Variant,
    general: list[Finding],
    verdict: Verdict,
    *,
    rank: bool,
) -> tuple[Verdict, Partitions | None]:
    """Completes the verdict of `judge` with the model's partitions. With `rank`, they include the fixes."""
    source, shapes = session.source, session.shapes_for(variant)
    if problem := excess(source.model, shapes):
        return verdict if verdict.verdict == "no" else replace(verdict, summary=problem), None
    notes: list[str] = []
    place: _Place = partial(estimate, target=target)
    placement = None
    with ExitStack() as stack:
        try:
            if target.provider:
                provider = stack.enter_context(started_provider(target.provider, _seconds()))
                placement, place = provider.place(source, shapes), provider.place
        except ProviderError as error:
            notes.append(str(error))
            if isinstance(error, NotInstalledError) and target.provider == DEVICES["qnn"]:
                command = install_command("onnxruntime-qnn onnxruntime")
                notes.append(f"The provider itself can be asked without the hardware. Install it: {command}")
            if error.is_refusal and verdict.verdict != "no":
                refusal = [*verdict.findings, found("target-refusal", notes.pop())]
                verdict = replace(verdict, verdict="no", summary="It refused the model.", findings=refusal)
            if target.operators is None:  # There is no table to estimate from.
                return verdict if verdict.verdict == "no" else replace(verdict, summary=str(error)), None
        placement = placement or place(source, shapes)
        report = partitions_report(source, shapes, session.keys, placement)
        if rank and verdict.verdict != "no":
            tried = fixes.candidates(source, variant.sizes, general)
            measure = partial(_split_after, source, place, notes)
            report["fixes"] = fixes.ranked_fixes(source, placement, tried, measure, source.path.name)
    if flags := fixes.size_edit(variant.sizes).flags:
        command = fixes.edit_command(source.path.name, flags)
        notes.append(f"The sizes that you gave were treated as fixed. To fix them in the file: {command}")
    report["notes"] = list(dict.fromkeys(notes + report["notes"]))
    if verdict.verdict == "no":
        return verdict, report
    answer, summary = device_verdict(report)
    if answer == "yes" and any(each.severity == "error" for each in general):
        answer, summary = "unknown", "The provider takes every node, but the model has faults."
    return replace(verdict, verdict=answer, summary=summary), report


def _seconds() -> float:
    return Settings.from_environment().worker_seconds * _SHARE_OF_TIME


def _split_after(source: Source, place: _Place, notes: list[str], fix: fixes.Candidate) -> fixes.Split | None:
    from viewer.edit.changes import apply_edits, read_edits
    from viewer.edit.changes.change import EditReport

    send_heartbeat()
    try:
        draft = apply_edits(source, read_edits(msgspec.json.encode(fix.edits)), EditReport())
        placement = place(draft.source, draft.shapes_with_symbols())
        if FOR_RECENT_CHIP in placement.notes:
            notes.append(f"After a fix: {FOR_RECENT_CHIP}")
        return fixes.split_of(draft.source, placement)
    except ProviderError as error:
        notes.append(f"{fix.action} could not be measured. {error}")
    except ViewerError:
        pass  # An edit that is refused is no fix.
    return None
