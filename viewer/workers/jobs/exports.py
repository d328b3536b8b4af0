"""The jobs that make a file: the Model JSON, a one-file page, a script, a stripped copy, a sample."""

import json
from pathlib import Path

from viewer.workers.encoding import read_view
from viewer.workers.jobs.findings import record_of
from viewer.workers.session import Session
from viewer.workers.sizes import NO_SIZES, PlainSizes


def script(session: Session, path: str, model_name: str = "") -> bytes:
    from viewer.export.script import write_script

    files, warnings = write_script(session.source, Path(path), model_name)
    return json.dumps({"files": [file.name for file in files], "warnings": warnings}).encode()


def model_json(session: Session, sizes: PlainSizes = NO_SIZES) -> bytes:
    from viewer.export.model_json import model_json

    return model_json(session.source, session.shapes_for(sizes))


def one_file(
    session: Session,
    sizes: PlainSizes = NO_SIZES,
    weights: bool = False,
    traces: bool = False,
    name: str = "",
    view: str | bytes = "{}",
    fragment: str = "",
    note: str = "",
) -> bytes:
    from viewer.diagram.view import View
    from viewer.export.standalone import one_file_page
    from viewer.ir.sizes import Sizes

    first = read_view(view, View)
    return one_file_page(
        session.source,
        name=name,
        sizes=Sizes(*sizes),
        view=first,
        fragment=fragment,
        note=note,
        original=session.original,
        findings=record_of(session),
        weights=weights,
        traces=traces,
    )


def stripped(session: Session, path: str, weights: bool, traces: bool) -> bytes:
    from viewer.edit.stripped import with_copy_names, write_stripped
    from viewer.export.standalone.answers import original_sizes
    from viewer.export.standalone.findings import original_findings
    from viewer.formats.onnx import read
    from viewer.workers.original import write_original

    copy = Path(path)
    write_stripped(session.source, copy, weights=weights, traces=traces)
    source, findings = with_copy_names(session.source, traces=traces), record_of(session)
    if findings is None and not weights:
        findings = original_findings(source, read(copy), session.original)
    write_original(copy, session.original or original_sizes(source, copy.name), findings)
    return b""


def remaining_text(session: Session, weights: bool, traces: bool, most: int | None = None) -> bytes:
    from viewer.edit.remaining_text import remaining_text
    from viewer.edit.stripped import stripped_proto

    proto, _ = stripped_proto(session.source, weights=weights, traces=traces)
    return json.dumps(remaining_text(proto, session.source.tensors, most)).encode()


def sample(_: Session, name: str) -> bytes:
    from viewer.samples.build import build_sample

    return build_sample(name)
