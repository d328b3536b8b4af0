"""Routes that list, add and remove models and comparisons."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path

from flask import Response, jsonify, request

from viewer.errors import ViewerError
from viewer.queries import exports, viewing
from viewer.queries.contents import has_several
from viewer.queries.query import AccessRule
from viewer.sources.remote import address_of, size_of
from viewer.store import Entry, Upload
from viewer.store.blobs import has_content
from viewer.store.names import DataFiles, printable
from viewer.web.access import Routes
from viewer.web.context import close_workers, context, link_to, model_ref, plain_model
from viewer.web.multipart import receive_files
from viewer.web.several import publish_each, read_contents, related, reused, sizes_with_data
from viewer.web.shares import listed_share, revoke
from viewer.web.upload_links import is_sent_for_a_link, links_of
from viewer.workers.pool import ModelRef

routes = Routes("library", __name__, url_prefix="/api")

_RECENT_FILES = 30


@routes.get("/models", access=AccessRule.MANAGE)
def list_models() -> Response:
    from viewer.samples import SAMPLES

    store, served = context().store, context().served
    recent = [entry for entry in store.recent() if entry.id not in served]
    # Every upload is listed, since only a listed upload can be removed.
    old_files = set([entry for entry in recent if entry.kind in ("file", "comparison")][_RECENT_FILES:])
    entries = [*map(store.get, served), *(entry for entry in recent if entry not in old_files)]
    return jsonify(
        models=_all_listed(entries),
        samples=[
            {"name": name, "title": sample.title, "description": sample.description}
            for name, sample in SAMPLES.items()
        ],
    )


@routes.post("/models", access=AccessRule.MANAGE)
def upload_model() -> tuple[Response, int]:
    from viewer.formats.choose import choose_models

    pool = context().pool
    pool.warm()
    with context().store.upload() as upload:
        receive_files(upload)
        model, *others = choose_models(upload.files)
        target = ModelRef(str(model), confine=True)
        try:
            if others or (_is_archive(model) and pool.run_decoded(target, has_several())["several"]):
                pool.close(target)
                return _publish_several(upload, [model, *others])
            upload.supply(upload.id, model, _data_files(target))
            if same := reused([upload], [model]):
                pool.close(target)
            [entry] = same or [upload.publish(model)]
        except BaseException:
            pool.close(target)
            raise
    pool.submit(model_ref(entry), viewing.scene())
    return jsonify(link_to(entry)), 201


def _is_archive(file: Path) -> bool:
    from viewer.sources.sniff import ARCHIVES, HEAD, sniff

    with file.open("rb") as content:
        return sniff(content.read(HEAD)) in ARCHIVES


def _publish_several(upload: Upload, files: list[Path]) -> tuple[Response, int]:
    found = read_contents(files, confine=True)
    problems = [each["problem"] for each in found if each["problem"]]
    if len(problems) == len(found):
        raise ViewerError("unreadable", problems[0])
    entries = publish_each(upload, [each for each in found if not each["problem"]], files)
    return jsonify(link_to(entries[0]) | {"models": _all_listed(entries), "unreadable": problems}), 201


@routes.get("/models/<model_id>/related", access=AccessRule.MANAGE)
def list_related(model_id: str) -> Response:
    """List the models of the same upload, archive or folder, or none if the model is alone there."""
    models = _all_listed(related(context().store.get(model_id)))
    return jsonify(models=models if models[1:] else [])


@routes.get("/sizes", access=AccessRule.MANAGE)
def list_sizes() -> Response:
    """Give the bytes of the models named by `id`, with their data files. This reads each model once."""
    entries = []
    for model_id in request.args.getlist("id"):
        with suppress(ViewerError):  # It was deleted meanwhile.
            entries.append(context().store.get(printable(model_id)))
    return jsonify(sizes=sizes_with_data(entries))


@routes.get("/models/<model_id>/files", access=AccessRule.MANAGE)
def list_missing_files(model_id: str) -> Response:
    return jsonify(missing_files=_data_files(model_ref(context().store.get(model_id))).missing)


@routes.post("/models/<model_id>/files", access=AccessRule.MANAGE)
def add_data_files(model_id: str) -> Response:
    entry = context().store.get(model_id)
    if entry.sides:
        raise ViewerError(
            "not_an_upload", "This is a comparison. Open the model alone, and add its files there."
        )
    if entry.kind != "upload":
        raise ViewerError(
            "not_an_upload",
            f"{entry.name} is read where it lies. Put its data files in its folder, then reload.",
        )
    target = model_ref(entry)
    with context().store.upload() as upload:
        receive_files(upload)
        data = _data_files(target)
        if not upload.supply(entry.id, entry.file, data):
            needed = f"It needs {', '.join(data.missing[:5])}." if data.missing else "It has all its data."
            raise ViewerError("not_needed", f"{entry.name} lacks none of these files. {needed}")
    return jsonify(link_to(entry) | {"missing_files": _data_files(target).missing})


@routes.get("/models/<model_id>/shares", access=AccessRule.MANAGE)
def list_links(model_id: str) -> Response:
    """List the active share links that deleting this upload would revoke."""
    links = links_of(context().store, context().store.get(model_id))
    return jsonify(shares=[listed_share(share) | {"certain": certain} for share, certain in links])


@routes.delete("/models/<model_id>", access=AccessRule.MANAGE)
def remove_model(model_id: str) -> Response:
    store = context().store
    entry = store.get(model_id)
    keep = request.args.get("keep_links", "all" if is_sent_for_a_link(entry) else "none")
    if not re.fullmatch(r"all|none|[0-9a-f]{32}(,[0-9a-f]{32})*", keep):
        raise ViewerError("bad_request", "Set keep_links to all, none, or secrets with commas between them.")
    revoked: list[str] = []

    def revoke_links() -> None:
        for share, _ in links_of(store, entry):
            if keep != "all" and share.secret not in keep and revoke(share.secret):
                revoked.append(share.secret)

    revoke_links()  # Links go first, so that after a crash the upload can be deleted again.
    for each in (entry, *store.comparisons_of(entry)):
        close_workers(each)
    store.remove(entry)
    revoke_links()  # Revoke the links that were created in the meantime.
    return jsonify(id=entry.id, revoked=revoked)


@routes.post("/samples/<name>", access=AccessRule.MANAGE)
def open_sample(name: str) -> tuple[Response, int]:
    from viewer.samples import SAMPLES

    if name not in SAMPLES:
        raise ViewerError("no_such_sample", f"There is no such sample. Choose from {', '.join(SAMPLES)}.")
    store, pool = context().store, context().pool
    file_name = name + ".onnx"
    content = pool.run_on_spare(exports.sample(name=name))
    sha256 = hashlib.sha256(content).hexdigest()
    entry = store.sample(file_name, sha256)
    if entry is None or not has_content(entry.path, sha256):
        with store.upload() as upload:
            model = upload.write(file_name, [content])
            upload.seal()  # This repairs a damaged copy.
            entry = entry or upload.publish(model, "sample")
    pool.submit(model_ref(entry), viewing.scene())
    return jsonify(link_to(entry)), 201


def _data_files(target: ModelRef) -> DataFiles:
    return DataFiles(**json.loads(context().pool.run(target, viewing.read())))


def _all_listed(entries: list[Entry]) -> list[dict[str, object]]:
    return list(filter(None, map(_listed, entries)))


def _listed(entry: Entry) -> dict[str, object] | None:
    if (found := entry.size_and_revision()) is None:
        return None
    size, revision = found
    listed: dict[str, object] = {
        **link_to(entry),
        "folder": context().store.folder_of(entry),
        "size": None if entry.sides or entry.file != entry.path else size,
        "revision": revision,
        "kind": entry.kind,
        "served": entry.id in context().served,
        "opened_at": entry.opened_at,
    }
    if not entry.is_by_address:
        return listed
    try:
        folder = printable(address_of(entry.path) or "").rpartition("/")[0]
        size_there = size_of(entry.path) if entry.file == entry.path else None
    except ViewerError:  # Its record in the cache is damaged.
        return None
    return listed | {"kind": "address", "folder": folder, "size": size_there}


@routes.post("/comparisons", access=AccessRule.MANAGE)
def create_comparison() -> tuple[Response, int]:
    asked = request.get_json(force=True, silent=True)
    if not isinstance(asked, dict) or not all(isinstance(asked.get(side), str) for side in ("old", "new")):
        raise ViewerError("bad_request", "Send a JSON object with the ids of two models as old and new.")
    old, new = (plain_model(printable(asked[side]), "Choose a model instead.") for side in ("old", "new"))
    entry = context().store.comparison(old, new)
    context().pool.submit(model_ref(entry), viewing.scene())
    return jsonify(link_to(entry)), 201
