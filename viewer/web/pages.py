"""The routes of the site itself: pages, static files, sign-in, text decoding and the health check."""

from urllib.parse import quote

from flask import Response, abort, jsonify, redirect, request
from werkzeug.wrappers import Response as AnyResponse

from viewer.errors import ViewerError
from viewer.queries import viewing
from viewer.queries.query import AccessRule
from viewer.settings import MEGABYTE
from viewer.sources.text import decode_text
from viewer.store import Entry
from viewer.web.access import Routes, may
from viewer.web.context import context, model_ref
from viewer.web.credentials import end_session, is_signed_in, set_cookie
from viewer.web.responses import assets_url, message_for_sender, page_response, status_of

routes = Routes("pages", __name__)

_LARGEST_TEXT_FILE = 2 * MEGABYTE


@routes.get("/", access=AccessRule.MANAGE)
def start() -> AnyResponse:
    served = context().served
    if len(served) == 1 and "start" not in request.args:
        # The redirect keeps the sign-in code, for a client that stores no cookies.
        code = f"?token={quote(request.args['token'], safe='')}" if "token" in request.args else ""
        return redirect(f"{request.script_root}/m/{served[0]}{code}")
    context().pool.warm()
    return _page()


@routes.get("/m/<model_id>", access=AccessRule.READ)
def model(model_id: str) -> Response:
    try:
        target = model_ref(entry := context().store.get(model_id))
    except ViewerError as error:
        return _page(error=error)
    if not context().pool.is_open(target):
        context().pool.submit(target, viewing.scene())  # The layout runs while the browser loads the page.
    return _page(entry)


@routes.get("/s/<secret>", access=AccessRule.PUBLIC)
def shared(secret: str) -> Response:
    """Serve a share link's page. The route is public, so that an expired link can say so."""
    if context().store.share(secret):
        return model(secret)
    return page_response("not_shared.html", 404, context().assets.rescan())


@routes.get("/static/<version>/<path:asset>", access=AccessRule.PUBLIC)
def static_asset(version: str, asset: str) -> Response:
    content, content_type = context().assets.read(asset) or abort(404)
    response = Response(content, content_type=content_type)
    if version == context().assets.listing.version:
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
    return response


@routes.get("/health", access=AccessRule.PUBLIC)
def health() -> Response:
    context().store.check()
    return jsonify(status="ok")


@routes.post("/api/session", access=AccessRule.MANAGE)
def sign_in() -> Response:
    response = jsonify(signed_in=True)
    set_cookie(response)
    return response


@routes.delete("/api/session", access=AccessRule.MANAGE)
def sign_out() -> Response:
    response = jsonify(signed_in=False)
    end_session(response)
    return response


@routes.post("/api/models/<model_id>/decoded-text", access=AccessRule.READ)
def decoded_text(model_id: str) -> Response:
    """Return the text of the file in the request's body, so that the page and the commands read it alike.

    Nothing is stored. The URL names a model so that the holder of a share link can use a target file too.
    """
    request.max_content_length = _LARGEST_TEXT_FILE
    return jsonify(text=decode_text(request.get_data()))


def _described(entry: Entry) -> dict[str, object]:
    """Describe a model for the page. The two models of a shared comparison get no ids."""
    sides = entry.sides and [{"id": side.id, "name": side.name} for side in entry.sides]
    return {"id": entry.id, "name": entry.name} | ({"sides": sides} if sides else {})


def _page(entry: Entry | None = None, error: ViewerError | None = None) -> Response:
    listing = context().assets.rescan()
    assets = assets_url(listing)
    share = context().store.share(entry.id) if entry else None
    newest = entry and (entry.sides or (entry,))[-1]
    upload = newest if newest and newest.kind == "upload" else None
    boot = {
        "share": share and {"note": share.note, "weights": share.weights, "expires": share.expires},
        "is_upload": upload is not None,
        "by_address": entry is not None and any(side.is_by_address for side in entry.sides or (entry,)),
        "takes_addresses": may(AccessRule.MANAGE) and context().fetch_hosts != (),
        "edit": context().store.edit_reports.read(upload.id) if upload and may(AccessRule.MANAGE) else None,
        "model": entry and _described(entry),
        "error": error and {"code": error.code, "message": message_for_sender(error)},
        "signed_in": is_signed_in(),
        "search_seconds": context().settings.search_seconds,
        "may": {"manage": may(AccessRule.MANAGE), "weights": may(AccessRule.WEIGHTS)},
    }
    # One response instead of thirty makes the first picture faster. The page's CSP admits such modules
    # only by their inherited nonce. That is tested in Chromium, the browser that sends this header.
    embedded = listing.embedded(quote(assets)) if entry and "Sec-CH-UA" in request.headers else {}
    modules = listing.modules(assets) | embedded
    preloaded = listing.first_modules() if entry and not embedded else ()
    status = status_of(error) if error else 200
    styles = listing.first_styles()
    return page_response(
        "page.html", status, listing, modules=modules, preloaded=preloaded, styles=styles, boot=boot
    )
