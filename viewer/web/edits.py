"""Routes that store an edited copy of a model, and download a stored model."""

import hashlib
import json
import re
from pathlib import Path

from flask import Response, jsonify, request

from viewer.errors import ViewerError
from viewer.queries import editing, viewing
from viewer.queries.query import AccessRule
from viewer.sources.files import data_path
from viewer.store import Entry
from viewer.store.names import relative_path
from viewer.web.access import Routes
from viewer.web.context import ask, context, link_to, model_ref, plain_model
from viewer.web.downloads import attachment, pieces, zipped

routes = Routes("edits", __name__, url_prefix="/api/models/<model_id>")

_LONGEST_STEM = 50
"""The limit in characters, each of up to four bytes. The data file's name must fit too."""


@routes.post("/edits", access=AccessRule.MANAGE)
def edit(model_id: str) -> tuple[Response, int]:
    store, pool = context().store, context().pool
    original = plain_model(model_id, "Open the model itself to edit it.")
    asked = request.get_json(force=True, silent=True)
    if not isinstance(asked, dict) or not isinstance(asked.get("edits"), list) or not asked["edits"]:
        raise ViewerError("bad_request", "Send a JSON object with a list of one or more edits as edits.")
    if not isinstance(verify := asked.get("verify", True), bool):
        raise ViewerError("bad_request", "Send true or false as verify, or leave it out.")
    is_cut = any(isinstance(each, dict) and each.get("edit") == "extract" for each in asked["edits"])
    store.verify(original)
    with store.upload() as upload:
        edits = json.dumps(asked["edits"]).encode()
        model = upload.folder / relative_path(_cut_name(original, edits) if is_cut else _copy_name(original))
        report = json.loads(ask(original, editing.edit(described=edits, output=str(model), verify=verify)))
        del report["files"]  # These are paths on the server.
        store.edit_reports.write(upload.id, report)
        upload.collect()
        upload.seal()
        edited = upload.publish(model)
    # An extracted part is shown alone. In a comparison, the removed nodes would hide it.
    shown = edited if is_cut else store.comparison(original, edited)
    pool.submit(model_ref(shown), viewing.scene())
    return jsonify(link_to(shown) | {"model": link_to(edited)} | report), 201


@routes.get("/download", access=AccessRule.WEIGHTS)
def download(model_id: str) -> Response:
    entry = context().store.get(model_id)
    entry = entry.sides[1] if entry.sides else entry
    if entry.kind == "file":
        raise ViewerError("not_an_upload", f"{entry.name} is read where it lies. Copy it from there.")
    context().store.verify(entry)
    model, data = entry.file, _data_files(entry)
    if data:
        return attachment(zipped([model, *data], model.parent), "application/zip", model.stem, ".zip")
    suffix = model.suffix if re.fullmatch(r"\.\w+", model.suffix) else ""
    response = attachment(pieces(model), "application/octet-stream", model.name.removesuffix(suffix), suffix)
    response.content_length = model.stat().st_size
    return response


def _cut_name(original: Entry, edits: bytes) -> str:
    """Name a cut, such as model.cut-3fa9c1.onnx. The digits tell it from other cuts of the model."""
    stem = Path(original.name).stem
    digest = hashlib.sha256(stem.encode(errors="replace") + edits).hexdigest()[:6]
    return f"{re.sub(r'[.]cut-[0-9a-f]{6}$', '', stem)[:_LONGEST_STEM]}.cut-{digest}.onnx"


def _copy_name(original: Entry) -> str:
    """Name an edited copy: model.edited.onnx, then model.edited2.onnx, and so on."""
    stem, number = Path(original.name).stem, 1
    if earlier := re.fullmatch(r"(.*)\.edited(\d{0,6})", stem):
        stem, number = earlier[1], int(earlier[2] or 1) + 1
    taken = {side.name for each in context().store.comparisons_of(original) for side in each.sides or ()}
    while (name := f"{stem[:_LONGEST_STEM]}.edited{number if number > 1 else ''}.onnx") in taken:
        number += 1
    return name


def _data_files(entry: Entry) -> list[Path]:
    """List the data files beside the model. Those inside an archive are not listed."""
    locations = context().pool.run_decoded(model_ref(entry), viewing.read())["all"]
    folder = entry.file.parent.resolve()
    files = {data_path(entry.file, location).resolve() for location in locations}
    inside = (file.relative_to(folder) for file in files if file.is_relative_to(folder) and file.is_file())
    return sorted({entry.file.parent / file for file in inside} - {entry.file})
