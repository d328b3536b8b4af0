"""The queries that make a file: Model JSON, standalone HTML, a script, a stripped copy, a sample, an image.

An image omits the same text as a share link.
"""

import json
from pathlib import Path

from viewer.errors import ViewerError
from viewer.queries.findings import findings_of, report_of
from viewer.queries.query import AccessRule, Refusal, Route, query, read_view
from viewer.queries.session import Session
from viewer.queries.variant import DEFAULT_VARIANT, Variant


@query(worker="export", needs_onnx=True)
def script(session: Session, *, path: str, model_name: str = "") -> bytes:
    """Write a Python script that rebuilds the model. Return its file names and warnings as JSON."""
    from viewer.export.script import write_script

    files, warnings = write_script(session.source, Path(path), model_name)
    return json.dumps({"files": [file.name for file in files], "warnings": warnings}).encode()


@query(Route("", AccessRule.READ), worker="export")
def model_json(session: Session, *, variant: Variant = DEFAULT_VARIANT) -> bytes:
    from viewer.export.model_json import model_json

    return model_json(session.document, session.shapes_for(variant))


@query(
    worker="export",
    comparison=Refusal(
        "is_comparison",
        "A comparison has no standalone HTML. Share its link, or export one of its two models.",
    ),
)
def standalone_html(
    session: Session,
    *,
    variant: Variant = DEFAULT_VARIANT,
    weights: bool = False,
    traces: bool = False,
    name: str = "",
    view: str | bytes = "{}",
    fragment: str = "",
    note: str = "",
) -> bytes:
    from viewer.diagram.view import View
    from viewer.queries.standalone import build_html

    return build_html(
        session.document,
        name=name,
        variant=variant,
        view=read_view(view, View),
        fragment=fragment,
        note=note,
        weights=weights,
        traces=traces,
        session=session,
    )


@query()
def dump(session: Session) -> bytes:
    from viewer.export.dump import dump_text

    return dump_text(session.document).encode(errors="backslashreplace")


@query()
def suffix(session: Session) -> bytes:
    """Give the file name extension of the model's format, which its copy must have."""
    return session.document.suffix.encode()


@query(worker="export")
def stripped(session: Session, *, path: str, weights: bool, traces: bool) -> None:
    """Write the stripped copy that a share link holds, with the original's byte sizes and findings."""
    from viewer.edit.shared_copy import write_copy
    from viewer.export.standalone.original import original_findings, original_sizes, with_names_of_copy
    from viewer.formats.onnx import Source, read
    from viewer.queries.original import write_configuration, write_original
    from viewer.queries.usage import configuration, shared_facts

    copy = Path(path)
    write_copy(session.document, copy, weights=weights, traces=traces)
    source = with_names_of_copy(session.document, copy, traces=traces)
    findings = session.recorded_findings
    if findings is None and not weights and isinstance(source, Source):
        findings = original_findings(source, read(copy), session.original)
    write_original(copy, session.original or original_sizes(source, copy.name), findings)
    write_configuration(copy, shared_facts(configuration.function(session), traces=traces))


@query(worker="background")
def remaining_text(session: Session, *, weights: bool, traces: bool, most: int | None = None) -> bytes:
    """List, as JSON, the text that a stripped copy would still hold."""
    from viewer.edit.shared_copy import text_in_copy
    from viewer.edit.stripped import Place
    from viewer.queries.usage import configuration, shared_facts

    places = text_in_copy(session.document, weights=weights, traces=traces, most=most)
    facts = shared_facts(configuration.function(session), traces=traces).facts
    if texts := [f"{fact.label}: {text}" for fact in facts for text in fact.items or [fact.text]]:
        places.append(Place(place="Configuration files", count=len(texts), texts=texts[:most]))
    return json.dumps(places).encode()


@query()
def sample(_: Session, *, name: str) -> bytes:
    from viewer.samples.build import build_sample

    return build_sample(name)


@query(worker="export", comparison="both")
def image_of_scene(session: Session, *, scene: bytes, options: bytes) -> bytes:
    """Draw the Scene that the page shows, so that an area and a box's index mean the same in both."""
    import msgspec

    from viewer.diagram.scene import Scene
    from viewer.export.image import image
    from viewer.export.stripped_scene import stripped_scene

    *olds, new = session.sides
    look = json.loads(options) if olds else {}
    # Without the colours that mark changes, the merged graph would look like a model that does not exist.
    if olds and (not look.get("colouring") or look["format"] == "dot"):
        raise ViewerError(
            "is_comparison", "Save a comparison's image, as PNG, SVG or PDF, from its page's Export menu."
        )
    drawn = msgspec.json.decode(scene, type=Scene)
    return image(stripped_scene(drawn, new.document, new.keys, olds[0].document if olds else None), options)


@query()
def image_of_view(
    session: Session, *, view: bytes, options: bytes, variant: Variant = DEFAULT_VARIANT
) -> bytes:
    """Lay out a view and draw it, with badges for its errors. Its root may be a name instead of a key."""
    import msgspec

    from viewer.diagram.view import View
    from viewer.export.image import image
    from viewer.export.stripped_scene import stripped_scene
    from viewer.grouping.roots import root_key

    try:
        asked = msgspec.json.decode(view, type=View)
    except msgspec.DecodeError as error:
        raise ViewerError("usage", f"That is not a view: {error}. Copy the link again.") from None
    root = root_key(session.document.model, session.keys, session.structure, asked.root)
    look, shapes = json.loads(options), session.shapes_for(variant)
    asked = msgspec.structs.replace(asked, root=root)
    scene = session.diagram.scene(asked, shapes, aspect=look.get("aspect") or "")
    checked = findings_of(session, variant) if session.is_onnx else []
    found = report_of(session, checked, weights=False)["findings"]
    errors = [key for finding in found if finding["severity"] == "error" for key in finding["keys"]]
    look["badges"] = [
        {"box": box, "tone": "error"} for box in sorted(session.diagram.boxes_showing(scene, errors))
    ]
    return image(stripped_scene(scene, session.document, session.keys), json.dumps(look).encode())
