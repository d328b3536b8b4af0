"""The queries behind the Profile tab and `viewer profile`. `top` is how many rows to print; 0 gives JSON."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from viewer.errors import ViewerError
from viewer.queries.query import query, to_json
from viewer.queries.run_request import RunRequest
from viewer.queries.session import Session

if TYPE_CHECKING:
    from viewer.profile.matching import Hints
    from viewer.profile.report import Profile
    from viewer.profile.values import Values


@query(needs_onnx=True)
def profile_here(
    session: Session,
    *,
    folder: str,
    request: RunRequest,
    runs: int = 0,
    warm_up: int = 1,
    optimise: bool = True,
    threads: int = 0,
    top: int = 0,
) -> bytes:
    """Time the model in a runtime. This is a task, so it runs in a process of its own."""
    from viewer.profile.counters import measure_counters
    from viewer.profile.measure import measure
    from viewer.profile.memory import MemoryWatch, with_estimate
    from viewer.profile.report import report
    from viewer.queries.progress import Progress
    from viewer.run.feeds import fed_inputs, make_feeds
    from viewer.run.input_files import InputFile
    from viewer.run.samples import samples_of
    from viewer.runtimes.choices import IN_OPENVINO, REFERENCE, choose
    from viewer.runtimes.expanding import refuse_excess
    from viewer.runtimes.materialise import lacks_data, lacks_weights
    from viewer.scratch import scratch_folder

    if (choice := choose(request.runtime)) is REFERENCE:
        raise ViewerError("usage", "The reference evaluator has no profiler. Choose another runtime.")
    if choice is IN_OPENVINO and not optimise:
        raise ViewerError("usage", "OpenVINO always optimises. Leave --no-optimize out.")
    source, variant = session.source, request.variant
    refuse_excess(source.model, session.shapes_for(variant))
    files = [InputFile(*each, request.preprocess) for each in request.files]
    samples, _ = samples_of(files, source.model.main.inputs)
    feeds = make_feeds(source, variant.sizes, request.seed, samples[0].files)
    with scratch_folder() as scratch, MemoryWatch() as watch:
        progress = Progress(folder)
        options: dict[str, Any] = {"runs": runs, "warm_up": warm_up, "threads": threads, "watch": watch}
        if choice is IN_OPENVINO:
            timed = measure_counters(source, feeds, progress, **options)
            found = report(source.model, session.keys, session.structure, *timed)
        else:
            options |= {"optimise": optimise, "provider": choice.provider}
            text, hints = measure(source, feeds, scratch, progress, **options)
            found = _profile(session, text, "The profile", warm_up, hints)
    found.inputs = fed_inputs(source, feeds)
    found.memory = with_estimate(watch.measured, source, feeds.sizes)
    if lacks_weights(source) or lacks_data(source):
        found.notes.insert(0, "Zeros stand in for the weights that are absent.")
    if chosen := ", ".join(f"{name}={size}" for name, size in feeds.chosen.items()):
        found.notes.insert(0, f"Sizes that were not set: {chosen}.")
    given = (name for name in feeds.values if name not in feeds.generated)
    found.notes += [*(f"Input {name}: {feeds.origins[name]}." for name in given), *feeds.notes]
    return _answer(found, top)


@query(worker="background", needs_onnx=True)
def profile_file(
    session: Session,
    *,
    content: bytes,
    name: str,
    warm_up: int | None = None,
    column: str = "",
    decimal: str = "",
    top: int = 0,
) -> bytes:
    """Match a file to the model's nodes. Its content tells whether it is a profile or values by node name."""
    from viewer.profile.values import read_values
    from viewer.sources.sheets import decoded, is_profile

    text = decoded(content, name)
    if is_profile(text):
        return _answer(_profile(session, text, name, warm_up), top)
    return _answer(read_values(session.source.model, session.keys, text, name, column, decimal), top)


def _profile(
    session: Session, text: str, name: str, warm_up: int | None, hints: Hints | None = None
) -> Profile:
    from viewer.profile.events import read_timings, with_escaped_names
    from viewer.profile.report import report

    model = session.source.model
    names = {part.name for node in model.nodes for part in (node, *node.outputs) if part}
    text = with_escaped_names(text, names)
    timings = read_timings(text, name, warm_up, {node.op_type for node in model.nodes if node.subgraphs})
    return report(model, session.keys, session.structure, timings, hints)


def _answer(found: Profile | Values, top: int) -> bytes:
    from viewer.export.profile_text import profile_text, values_text
    from viewer.profile.report import Profile

    if not top:
        return to_json(found)
    text = profile_text(found, top) if isinstance(found, Profile) else values_text(found, top)
    return text.encode(errors="replace")
