"""Builds standalone HTML: the page, and the response to every query that it will make, in one file."""

from __future__ import annotations

from dataclasses import replace

from msgspec import structs, to_builtins

from viewer.diagram.view import View
from viewer.edit.shared_copy import write_copy
from viewer.export.standalone.chunks import ChunkStore
from viewer.export.standalone.document import document
from viewer.export.standalone.original import original_findings, original_sizes, with_names_of_copy
from viewer.export.standalone.panels import add_panels
from viewer.export.standalone.scenes import Scenes
from viewer.export.standalone.tensors import add_tensors, check_weights_size
from viewer.formats.document import Document
from viewer.formats.onnx import Source
from viewer.formats.registry import open_document
from viewer.grouping.roots import root_key
from viewer.heartbeat import send_heartbeat
from viewer.queries import routed_queries
from viewer.queries.session import Session
from viewer.queries.usage import shared_facts
from viewer.queries.variant import DEFAULT_VARIANT, Variant
from viewer.scratch import scratch_folder
from viewer.settings import Settings
from viewer.usage.declared import file_facts
from viewer.usage.facts import Facts


def build_html(
    source: Document,
    *,
    name: str = "",
    variant: Variant = DEFAULT_VARIANT,
    view: View | None = None,
    fragment: str = "",
    note: str = "",
    weights: bool = False,
    traces: bool = False,
    session: Session | None = None,
) -> bytes:
    """Build the file. It opens at `view`, with the selection and other state from a link's `fragment`.

    If `source` is a shared copy, its `session` supplies the byte sizes and findings of the original model.
    """
    if weights:
        check_weights_size(source.model)
    name, chunks = name or source.path.name, ChunkStore()
    with scratch_folder() as folder:
        # Everything is computed from a stripped copy, so that what the copy omits cannot reach the page.
        copy = Session(folder / f"model{source.suffix}", confine=False)
        write_copy(source, copy.path, weights=weights, traces=traces)
        copy.document = replace(open_document(copy.path), file_size=source.file_size)
        model, keys, structure = copy.document.model, copy.keys, copy.structure
        send_heartbeat()
        shapes = copy.shapes_for(variant)
        scenes = Scenes(model, keys, structure, shapes, chunks)
        if view is not None and view.root:
            view = structs.replace(view, root=root_key(model, keys, structure, view.root))
        first = scenes.lay_out(view or View())
        tensors = add_panels(copy.document, keys, structure, shapes, scenes, chunks)
        recorded = session.recorded_configuration if session else None
        facts = recorded or (file_facts(source) if isinstance(source, Source) else Facts())
        copy.recorded_configuration = shared_facts(facts, traces=traces)
        copy.file_name = name
        source = with_names_of_copy(source, copy.path, traces=traces)
        if session:
            copy.original, copy.recorded_findings = session.original, session.recorded_findings
        if copy.recorded_findings is None and not weights and isinstance(source, Source):
            copy.recorded_findings = original_findings(source, copy.source, copy.original)
        copy.reported_bytes = copy.original or original_sizes(source, name)
        _add_responses(copy, variant, chunks)
        if weights:
            add_tensors(copy.document, keys, sorted(tensors), chunks)
    overrides = [f"{symbol}={size}" for symbol, size in variant.dims]
    overrides += [f"{input_name}={'x'.join(map(str, shape))}" for input_name, shape in variant.shapes]
    overrides += [f"{input_name}={value}" for input_name, value in variant.values]
    boot: dict[str, object] = {
        "model": {"id": "", "name": name},
        "fragment": fragment,
        "weights": weights,
        "sizes": overrides,
        "search_seconds": Settings.from_environment().search_seconds,
        "view": to_builtins(first),
        "may": {"manage": False, "weights": False},
    }
    if note:
        boot["share"] = {"note": note, "weights": weights, "expires": None}
    return document(boot, chunks)


def _add_responses(copy: Session, variant: Variant, chunks: ChunkStore) -> None:
    """Add the response of every query whose route is declared as standalone."""
    for query in routed_queries():
        if query.route and query.route.standalone and (copy.is_onnx or not query.needs_onnx):
            send_heartbeat()
            request = query(variant=variant) if "variant" in query.parameters else query()
            chunks.put(f"answer-{query.route.path.rpartition('/')[2]}", request.answer(copy))
