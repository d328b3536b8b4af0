"""The job behind `viewer run` and the Run tab."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from viewer.errors import ViewerError
from viewer.workers.encoding import to_json
from viewer.workers.session import Session
from viewer.workers.sizes import PlainSizes

if TYPE_CHECKING:
    from collections.abc import Callable

    from viewer.analysis.run.feeds import Feeds
    from viewer.analysis.run.records import Report, Run
    from viewer.model import Value
    from viewer.workers.comparing import Comparing

PlainFiles = tuple[tuple[str, str, str], ...]
Asked = tuple[PlainSizes, int, PlainFiles]
"""The sizes, the seed and the input files."""


def run(session: Session, folder: str, sizes: PlainSizes, seed: int, files: PlainFiles) -> bytes:
    """The report, which stays in the folder with all that is needed to work a value out again."""
    found = _observe(session, folder, (sizes, seed, files), None, lambda *_: None)
    if found.old:
        _key_for_drawing(found.old, cast("Comparing", session))
    report = to_json(found)
    try:
        Path(folder, "report").write_bytes(report)
        Path(folder, "asked").write_bytes(to_json((session.revision, (sizes, seed, files))))
    except OSError as error:
        raise ViewerError("store", f"The run cannot be kept: {error.strerror}. Free some space.") from None
    return report


def _key_for_drawing(old: Run, session: Comparing) -> None:
    """The old model's nodes have other keys in the drawing of both. One that is not drawn gets none."""
    for event in filter(None, (old.failure, old.first_nan, old.first_infinity, *old.masks)):
        for place in filter(None, (event.node, event.value, event.inner)):
            found = session.old.keys.find(place.key)
            drawn = session.merged.of_old(found.part) if found else None
            place.key = session.keys.of(drawn) if drawn else ""


def run_command(
    session: Session,
    folder: str,
    sizes: PlainSizes,
    seed: int,
    files: PlainFiles,
    form: str,
    tolerance: float | None,
    npz: str,
    names: tuple[str, ...],
) -> bytes:
    """The exit status, then the report. The outputs and the values with these `names` go to `npz`."""
    import io
    import zipfile

    from viewer.analysis.run.arrays import stored_array
    from viewer.analysis.run.saving import add_to_npz
    from viewer.analysis.run.text import report_text

    source = sides(session)[-1].source
    by_name = {value.name: value for value in source.model.main.values}
    for name in set(names) - by_name.keys():
        raise ViewerError("usage", f"The main graph has no value named {name}. --all lists its values.")
    wanted = {*source.model.main.outputs, *(by_name[name] for name in names)} if npz else set()

    def keep(value: Value, result: Any) -> None:
        if value in wanted:
            wanted.remove(value)
            add_to_npz(archive, value.name, result)

    try:
        with zipfile.ZipFile(npz or io.BytesIO(), "w") as archive:
            report = _observe(session, folder, (sizes, seed, files), tolerance, keep)
            for value in list(wanted):
                keep(value, stored_array(source, value))
    except OSError as error:
        raise ViewerError("cannot_write", f"The values cannot be written: {error.strerror}.") from None
    status = b"0" if report.is_clean else b"2" if report.failure else b"1"
    if form == "json":
        return status + to_json(report, indented=True)
    return status + report_text(report, form == "all").encode(errors="replace")


def sides(session: Session) -> list[Session]:
    """The model, or the old and the new one."""
    pair = cast("Comparing", session)
    return [pair.old, pair.new] if hasattr(session, "old") else [session]


def feeds_for(session: Session, asked: Asked) -> list[Feeds]:
    """For each side. The old model gets the new one's inputs, wherever it has a match."""
    import numpy as np

    from viewer.analysis.run.feeds import complete, make_feeds
    from viewer.analysis.run.input_files import InputFile
    from viewer.model.sizes import Sizes
    from viewer.workers.comparing import accepted_sizes

    (sizes, seed, files), (*olds, new) = asked, sides(session)
    feeds = make_feeds(new.source, Sizes(*sizes), seed, [InputFile(*file) for file in files])
    if not olds:
        return [feeds]
    old, matches, given = olds[0].source, cast("Comparing", session).comparison.values, {}
    for value in old.model.main.inputs:
        name = matches.get(value, value).name
        if isinstance(fed := feeds.values.get(name), np.ndarray):
            given[value] = fed, f"The new model's {name}"
    return [complete(old, given, Sizes(*accepted_sizes(old, sizes)), seed), feeds]


def _observe(
    session: Session, folder: str, asked: Asked, tolerance: float | None, keep: Callable[[Value, Any], None]
) -> Report:
    import gc

    from msgspec.structs import asdict

    from viewer.analysis.run.gaps import TOLERANCE, Lockstep
    from viewer.analysis.run.observer import Observer
    from viewer.analysis.run.records import Report
    from viewer.analysis.runtime.libraries import require
    from viewer.workers.tasks import Progress

    require("onnxruntime")
    progress = Progress(folder)
    progress(0, "Reading the model")
    pairs = zip(sides(session), feeds_for(session, asked), strict=True)
    *olds, new = observers = [Observer(side.source, side.keys, feeds, asked[1]) for side, feeds in pairs]
    both = None
    if olds:
        matches = cast("Comparing", session).comparison.values
        both = Lockstep(olds[0], new, matches, TOLERANCE if tolerance is None else tolerance, Path(folder))
    total = sum(len(each.stepper.nodes) for each in observers)
    gc.freeze()
    gc.enable()
    for step in both.values() if both else new.values():
        done = sum(each.stepper.done for each in observers)
        progress(done / max(total, 1), f"Ran {done:,} of {total:,} nodes")
        if step:
            keep(*step)
    return Report(
        **asdict(new.report()),
        old=olds[0].report() if olds else None,
        comparison=both.report() if both else None,
    )
