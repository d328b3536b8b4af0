"""The page and its files."""

import secrets
from urllib.parse import quote

from flask import Blueprint, Response, abort, redirect, render_template, request
from werkzeug.wrappers import Response as AnyResponse

from viewer.errors import ViewerError
from viewer.queries import viewing
from viewer.queries.query import AccessRule
from viewer.store import Entry
from viewer.web.access import allow, may
from viewer.web.responses import page_policy, status_of, told
from viewer.web.site import site, target_of

routes = Blueprint("pages", __name__)


@routes.get("/")
@allow(AccessRule.MANAGE)
def start() -> AnyResponse:
    served = site().served
    if len(served) == 1 and "start" not in request.args:
        # The code goes along, for a client that keeps no cookies.
        code = f"?token={quote(request.args['token'], safe='')}" if "token" in request.args else ""
        return redirect(f"{request.script_root}/m/{served[0]}{code}")
    site().pool.warm()
    return _page()


@routes.get("/m/<model_id>")
@allow(AccessRule.READ)
def model(model_id: str) -> Response:
    try:
        entry = site().store.get(model_id)
    except ViewerError as error:
        return _page(error=error)
    if not site().pool.is_open(target := target_of(entry)):
        site().pool.submit(target, viewing.scene())  # Laid out while the browser loads the page.
    return _page(entry)


@routes.get("/s/<secret>")
@allow(AccessRule.PUBLIC)
def shared(secret: str) -> Response:
    """Public, so that a link that has ended can say so."""
    if site().store.share(secret):
        return model(secret)
    assets = f"{request.script_root}/static/{site().assets.rescan().version}/"
    nonce = secrets.token_urlsafe(16)
    html = render_template("not_shared.html", assets=assets, nonce=nonce)
    return Response(html, 404, {"Content-Security-Policy": page_policy(nonce)})


@routes.get("/static/<version>/<path:asset>")
@allow(AccessRule.PUBLIC)
def static_asset(version: str, asset: str) -> Response:
    content, content_type = site().assets.read(asset) or abort(404)
    response = Response(content, content_type=content_type)
    if version == site().assets.listing.version:
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
    return response


def _described(entry: Entry) -> dict[str, object]:
    """The two models of a shared comparison have no ids."""
    sides = entry.sides and [{"id": side.id, "name": side.name} for side in entry.sides]
    return {"id": entry.id, "name": entry.name} | ({"sides": sides} if sides else {})


def _page(entry: Entry | None = None, error: ViewerError | None = None) -> Response:
    listing = site().assets.rescan()
    base = request.script_root + "/"
    assets = f"{base}static/{listing.version}/"
    nonce = secrets.token_urlsafe(16)
    share = site().store.share(entry.id) if entry else None
    newest = entry and (entry.sides or (entry,))[-1]
    upload = newest if newest and newest.kind == "upload" else None
    boot = {
        "share": share and {"note": share.note, "weights": share.weights, "expires": share.expires},
        "is_upload": upload is not None,
        "edit": site().store.edit_reports.read(upload.id) if upload and may(AccessRule.MANAGE) else None,
        "model": entry and _described(entry),
        "error": error and {"code": error.code, "message": told(error)},
        "search_seconds": site().settings.search_seconds,
        "may": {"manage": may(AccessRule.MANAGE), "weights": may(AccessRule.WEIGHTS)},
    }
    # One answer in place of thirty brings the first picture forward. The page's policy lets such modules
    # in only by the nonce that they inherit, which is tested in Chromium, the sender of this header.
    embedded = listing.embedded(quote(assets)) if entry and "Sec-CH-UA" in request.headers else {}
    html = render_template(
        "page.html",
        base=base,
        assets=assets,
        nonce=nonce,
        modules=listing.modules(assets) | embedded,
        preloaded=listing.first_modules() if entry and not embedded else (),
        boot=boot,
    )
    return Response(html, status_of(error) if error else 200, {"Content-Security-Policy": page_policy(nonce)})
