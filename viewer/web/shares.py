"""Routes that make, list and revoke share links."""

import json
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from flask import Response, jsonify, request

from viewer.errors import ViewerError
from viewer.queries import exports
from viewer.queries.query import AccessRule
from viewer.store import Entry, Share
from viewer.store.entry import new_secret
from viewer.store.names import printable, relative_path
from viewer.web.access import Routes
from viewer.web.context import absolute_url, ask, context, model_ref

routes = Routes("shares", __name__, url_prefix="/api")

_MOST_TEXTS = 200
_LONGEST_NOTE = 2000
_LONGEST_VIEW = 1_000_000
_LONGEST_SECONDS = 100 * 365 * 86_400
_FIELDS: dict[str, tuple[type, ...]] = {
    "note": (str,),
    "view": (str,),
    "weights": (bool,),
    "traces": (bool,),
    "expires_in": (int, float, type(None)),
}


@routes.post("/models/<model_id>/shares", access=AccessRule.MANAGE)
def create_share(model_id: str) -> tuple[Response, int]:
    store = context().store
    entry = store.get(model_id)
    if entry.kind == "share":
        raise ViewerError("bad_request", "This is a shared copy. Pass its link on, or share the original.")
    share = _asked_share(entry.name)
    _drop_expired()
    if share.weights:
        store.verify(entry)
    with store.upload() as upload:
        if entry.sides:
            old = _copy(entry.sides[0], upload.folder / "old", share)
            model = _copy(entry.sides[1], upload.folder / "new", share)
        else:
            old, model = None, _copy(entry, upload.folder, share)
        upload.collect()
        upload.seal()
        upload.publish_shared(model, share, entry, old)
    return jsonify(listed_share(share)), 201


@routes.get("/models/<model_id>/remaining-text", access=AccessRule.MANAGE)
def remaining_text(model_id: str) -> Response:
    entry, places = context().store.get(model_id), []
    weights, traces = (request.args.get(flag) in ("1", "true") for flag in ("weights", "traces"))
    for side, label in zip(entry.sides, ("Old: ", "New: "), strict=True) if entry.sides else [(entry, "")]:
        found = ask(side, exports.remaining_text(weights=weights, traces=traces, most=_MOST_TEXTS))
        places += [each | {"place": label + each["place"]} for each in json.loads(found)]
    return jsonify(places=places)


@routes.get("/shares", access=AccessRule.MANAGE)
def list_shares() -> Response:
    _drop_expired()
    shares = [listed_share(share) for share in context().store.shares()]
    return jsonify(shares=shares, is_team=context().is_team, address=absolute_url(""))


@routes.delete("/shares/<secret>", access=AccessRule.MANAGE)
def revoke_share(secret: str) -> Response:
    if not revoke(secret):
        raise ViewerError("not_shared", "There is no such link. It may be revoked already.")
    return jsonify(secret=secret)


def _copy(entry: Entry, folder: Path, share: Share) -> Path:
    model = folder / relative_path(entry.name).name
    ask(entry, exports.stripped(path=str(model), weights=share.weights, traces=share.traces))
    return model


def revoke(secret: str) -> bool:
    if entry := context().store.snapshot(secret):
        context().pool.close(model_ref(entry))
        context().store.remove(entry)
    return entry is not None


def _drop_expired() -> None:
    for secret in context().store.expired():
        with suppress(ViewerError):  # A read-only store still lists its links.
            revoke(secret)


def _asked_share(name: str) -> Share:
    asked = request.get_json(force=True, silent=True) if request.get_data() else {}
    if not isinstance(asked, dict) or any(type(v) not in _FIELDS.get(k, ()) for k, v in asked.items()):
        raise ViewerError(
            "bad_request",
            "Send a JSON object with any of: note and view (text), weights and traces (true or false), "
            "expires_in (seconds).",
        )
    note, view, seconds = asked.get("note", "").strip(), asked.get("view", ""), asked.get("expires_in")
    if len(note) > _LONGEST_NOTE:
        raise ViewerError("bad_request", f"A note may have {_LONGEST_NOTE:,} characters. Shorten it.")
    if len(view) > _LONGEST_VIEW:
        raise ViewerError("bad_request", "This view is too long for a link. Close some groups.")
    if seconds is not None and not 0 < seconds <= _LONGEST_SECONDS:
        raise ViewerError("bad_request", "An expiry must lie within the next 100 years. Or leave it out.")
    now = time.time()
    return Share(
        new_secret(),
        name,
        printable(note),
        quote(printable(view).removeprefix("#"), safe="%/:=&?~+!$,;'@()*[]|"),
        asked.get("weights", False),
        asked.get("traces", False),
        now,
        seconds and now + seconds,
    )


def listed_share(share: Share) -> dict[str, object]:
    return share._asdict() | {"url": absolute_url(f"s/{share.secret}") + (share.view and "#" + share.view)}
