"""Routes that store an edited copy of a model, and download a stored model."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from flask import Response, jsonify, request, url_for

from viewer.errors import ViewerError
from viewer.queries import drafts, editing, viewing
from viewer.queries.query import AccessRule
from viewer.sources.files import data_path
from viewer.store import Entry
from viewer.store.names import printable, relative_path
from viewer.web.access import Routes
from viewer.web.context import ask, context, link_to, model_ref, plain_model
from viewer.web.downloads import attachment, pieces, zipped
from viewer.web.responses import encoded_json

routes = Routes("edits", __name__, url_prefix="/api/models/<model_id>")

_OPEN_IT = "Open the model itself to edit it."
_LONGEST_STEM = 50
"""The limit in characters, each of up to four bytes. The data file's name must fit too."""


@routes.post("/edits", access=AccessRule.MANAGE)
def edit(model_id: str) -> tuple[Response, int]:
    original, edits = plain_model(model_id, _OPEN_IT), _asked_edits()
    is_cut = any(each.get("edit") == "extract" for each in edits)
    name = _cut_name(original, json.dumps(edits).encode()) if is_cut else _copy_name(original)
    edited, report = _stored_copy(original, edits, name)
    # An extracted part is shown alone. In a comparison, the removed nodes would hide it.
    shown = edited if is_cut else context().store.comparison(original, edited)
    context().pool.submit(model_ref(shown), viewing.scene())
    return jsonify(link_to(shown) | {"model": link_to(edited)} | report), 201


@routes.post("/drafts", access=AccessRule.MANAGE)
def add_draft(model_id: str) -> tuple[Response, int]:
    original, edits = plain_model(model_id, _OPEN_IT), _asked_edits()
    revision = ask(original, drafts.try_edits(described=json.dumps(edits))).decode()
    return draft(context().store.drafts.add(original, edits, revision)), 201


@routes.get("/draft", access=AccessRule.MANAGE)
def draft(model_id: str) -> Response:
    entry = _draft_entry(model_id)
    # The same names work on the next export. Only a file that is served in place has a path to give.
    model = printable(str(entry.path)) if entry.kind == "file" and not entry.is_by_address else entry.name
    described = json.loads(ask(entry, drafts.describe(model=model, output=_download_name(entry))))
    return encoded_json(
        json.dumps({"id": model_id} | described).encode()
    )  # jsonify would reorder attributes.


@routes.post("/copy", access=AccessRule.MANAGE)
def copy_draft(model_id: str) -> tuple[Response, int]:
    original = _draft_entry(model_id)._replace(draft=None)
    if (record := context().store.drafts.read(model_id)) is None:
        raise ViewerError("no_such_model", "This list of edits cannot be read. Open the original.")
    edited, report = _stored_copy(original, record["edits"], _download_name(original))
    links = {"model": link_to(edited), "download": url_for(".download", model_id=edited.id)}
    return jsonify(link_to(edited) | links | report), 201


def _draft_entry(model_id: str) -> Entry:
    entry = context().store.model_or_draft(model_id)
    if entry.draft is None:
        raise ViewerError("bad_request", f"{entry.name} has no edits. Give the id of a draft.")
    return entry


def _asked_edits() -> list[dict[str, Any]]:
    """Read the request's edits, and refuse those that would open a file of the server."""
    asked = request.get_json(force=True, silent=True)
    if not isinstance(asked, dict) or not isinstance(edits := asked.get("edits"), list) or not edits:
        raise ViewerError("bad_request", "Send a JSON object with a list of one or more edits as edits.")
    for each in edits:
        if not isinstance(each, dict):
            raise ViewerError("bad_edit", "That is not a list of edits: each must be an object.")
        if each.get("edit") == "join":
            raise ViewerError(
                "bad_edit", "A server opens no file by its path. Join models with `viewer edit`."
            )
        if each.get("file") is not None and not each.get("npy"):
            raise ViewerError(
                "bad_edit", "A server opens no file by its path. Send the file's contents as npy."
            )
    return edits


def _stored_copy(original: Entry, edits: list[Any], name: str) -> tuple[Entry, dict[str, Any]]:
    """Store the edited copy, verified unless the request says otherwise. Return its report too."""
    store, asked = context().store, request.get_json(force=True, silent=True)
    if not isinstance(verify := asked.get("verify", True) if isinstance(asked, dict) else True, bool):
        raise ViewerError("bad_request", "Send true or false as verify, or leave it out.")
    store.verify(original)
    with store.upload() as upload:
        model = upload.folder / relative_path(name)
        wanted = editing.edit(described=json.dumps(edits), output=str(model), verify=verify)
        report = json.loads(ask(original, wanted))
        del report["files"]  # These are paths on the server.
        store.edit_reports.write(upload.id, report)
        upload.collect()
        upload.seal()
        return upload.publish(model), report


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


def _download_name(original: Entry) -> str:
    """Name a draft's copy. The name is always the same, because the model's bytes name its data file."""
    stem, number = _next_copy(original)
    return f"{stem[:_LONGEST_STEM]}.edited{number if number > 1 else ''}.onnx"


def _next_copy(original: Entry) -> tuple[str, int]:
    """Return the model's name without `.edited`, and the number of the copy that follows it."""
    stem = Path(original.name).stem
    earlier = re.fullmatch(r"(.*)\.edited(\d{0,6})", stem)
    return (earlier[1], int(earlier[2] or 1) + 1) if earlier else (stem, 1)


def _copy_name(original: Entry) -> str:
    """Name an edited copy: model.edited.onnx, then model.edited2.onnx, and so on."""
    stem, number = _next_copy(original)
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
