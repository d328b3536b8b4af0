"""The routes that serve the page and its static files."""

import secrets
from urllib.parse import quote

from flask import Blueprint, Response, abort, redirect, render_template, request
from werkzeug.wrappers import Response as AnyResponse

from viewer.errors import ViewerError
from viewer.queries import viewing
from viewer.queries.query import AccessRule
from viewer.store import Entry
from viewer.web.access import allow, may
from viewer.web.context import context, model_ref
from viewer.web.responses import message_for_sender, page_policy, status_of

routes = Blueprint("pages", __name__)


@routes.get("/")
@allow(AccessRule.MANAGE)
def start() -> AnyResponse:
    served = context().served
    if len(served) == 1 and "start" not in request.args:
        # The redirect keeps the sign-in code, for a client that stores no cookies.
        code = f"?token={quote(request.args['token'], safe='')}" if "token" in request.args else ""
        return redirect(f"{request.script_root}/m/{served[0]}{code}")
    context().pool.warm()
    return _page()


@routes.get("/m/<model_id>")
@allow(AccessRule.READ)
def model(model_id: str) -> Response:
    try:
        entry = context().store.get(model_id)
    except ViewerError as error:
        return _page(error=error)
    if not context().pool.is_open(target := model_ref(entry)):
        context().pool.submit(target, viewing.scene())  # The layout runs while the browser loads the page.
    return _page(entry)


@routes.get("/s/<secret>")
@allow(AccessRule.PUBLIC)
def shared(secret: str) -> Response:
    """Serve a share link's page. The route is public, so that an expired link can say so."""
    if context().store.share(secret):
        return model(secret)
    assets = f"{request.script_root}/static/{context().assets.rescan().version}/"
    nonce = secrets.token_urlsafe(16)
    html = render_template("not_shared.html", assets=assets, nonce=nonce)
    return Response(html, 404, {"Content-Security-Policy": page_policy(nonce)})


@routes.get("/static/<version>/<path:asset>")
@allow(AccessRule.PUBLIC)
def static_asset(version: str, asset: str) -> Response:
    content, content_type = context().assets.read(asset) or abort(404)
    response = Response(content, content_type=content_type)
    if version == context().assets.listing.version:
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
    return response


def _described(entry: Entry) -> dict[str, object]:
    """Describe a model for the page. The two models of a shared comparison get no ids."""
    sides = entry.sides and [{"id": side.id, "name": side.name} for side in entry.sides]
    return {"id": entry.id, "name": entry.name} | ({"sides": sides} if sides else {})


def _page(entry: Entry | None = None, error: ViewerError | None = None) -> Response:
    listing = context().assets.rescan()
    base = request.script_root + "/"
    assets = f"{base}static/{listing.version}/"
    nonce = secrets.token_urlsafe(16)
    share = context().store.share(entry.id) if entry else None
    newest = entry and (entry.sides or (entry,))[-1]
    upload = newest if newest and newest.kind == "upload" else None
    boot = {
        "share": share and {"note": share.note, "weights": share.weights, "expires": share.expires},
        "is_upload": upload is not None,
        "edit": context().store.edit_reports.read(upload.id) if upload and may(AccessRule.MANAGE) else None,
        "model": entry and _described(entry),
        "error": error and {"code": error.code, "message": message_for_sender(error)},
        "search_seconds": context().settings.search_seconds,
        "may": {"manage": may(AccessRule.MANAGE), "weights": may(AccessRule.WEIGHTS)},
    }
    # One response instead of thirty makes the first picture faster. The page's CSP admits such modules
    # only by their inherited nonce. That is tested in Chromium, the browser that sends this header.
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
