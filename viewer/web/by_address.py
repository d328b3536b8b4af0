"""Routes that open a model by its address, and that follow or cancel what is fetched for it.

All of them need the access token. A share link leads to a copy in the store, so its holder causes no request.
"""

from pathlib import Path

from flask import Response, jsonify, request

from viewer.errors import ViewerError
from viewer.queries.query import AccessRule
from viewer.sources import remote
from viewer.store.names import printable
from viewer.web.access import Routes
from viewer.web.context import context, link_to

routes = Routes("by_address", __name__, url_prefix="/api")


@routes.post("/addresses", access=AccessRule.MANAGE)
def open_address() -> tuple[Response, int]:
    hosts = context().fetch_hosts
    if hosts == ():
        raise ViewerError(
            "forbidden",
            "This server takes no addresses. Upload the file, or ask its operator to set --fetch-hosts.",
        )
    asked = request.get_json(force=True, silent=True)
    address = asked.get("address") if isinstance(asked, dict) else None
    if not isinstance(address, str):
        raise ViewerError("bad_request", 'Send a JSON object such as {"address": "https://HOST/FILE"}.')
    if not remote.is_address(address := printable(address.strip())):
        raise ViewerError("bad_request", "An address starts with https://, http:// or hf://.")
    context().pool.warm()
    from viewer.formats.repository import look_up

    found = look_up(address, hosts)
    if isinstance(found, list) and found[1:]:
        return jsonify(models=[model._asdict() for model in found]), 200
    path = found if isinstance(found, Path) else remote.local_path(found[0].address, hosts)
    [entry] = context().store.register([path])
    return jsonify(link_to(entry)), 201


@routes.get("/models/<model_id>/transfer", access=AccessRule.MANAGE)
def transfer(model_id: str) -> Response:
    found = next(filter(None, map(remote.progress, _paths(model_id))), None)
    return jsonify(transfer=found and dict(zip(("name", "done", "total"), found, strict=True)))


@routes.delete("/models/<model_id>/transfer", access=AccessRule.MANAGE)
def cancel_transfer(model_id: str) -> Response:
    for path in _paths(model_id):
        remote.cancel(path)
    return jsonify(transfer=None)


def _paths(model_id: str) -> list[Path]:
    entry = context().store.get(model_id)
    return [side.path for side in entry.sides or (entry,)]
