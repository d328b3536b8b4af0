"""What all responses have in common: errors, security headers and compression."""

import contextlib
import secrets
import socket
import sys
import zlib

from flask import Response, current_app, g, jsonify, render_template, request
from werkzeug.exceptions import HTTPException

from viewer.errors import ViewerError, is_disk_full, no_room
from viewer.web.access import sender
from viewer.web.address import is_loopback
from viewer.web.assets import Listing
from viewer.web.connection import client_socket, is_own_server
from viewer.web.context import context
from viewer.web.upload_slots import is_upload

_STATUS = {
    "bad_request": 400,
    "bad_name": 400,
    "bad_sizes": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "foreign_host": 403,
    "foreign_origin": 403,
    "no_such_model": 404,
    "no_such_part": 404,
    "no_such_sample": 404,
    "not_shared": 404,
    "not_an_upload": 409,
    "closed": 409,
    "changed": 409,
    "too_large": 413,
    "too_many_tries": 429,
    "internal": 500,
    "worker_died": 500,
    "out_of_memory": 503,
    "busy": 503,
    "timed_out": 504,
    "store": 507,
    "quota": 507,
    "disk_full": 507,
}
_UNPROCESSABLE = 422
_SMALLEST_COMPRESSED = 1024
_GZIP_FRAMING = 31
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def assets_url(listing: Listing) -> str:
    return f"{request.script_root}/static/{listing.version}/"


def page_response(template: str, status: int, listing: Listing, **values: object) -> Response:
    """Render a page, with a policy that admits only its own scripts and styles."""
    nonce = secrets.token_urlsafe(16)
    policy = (
        f"default-src 'none'; script-src 'self' 'nonce-{nonce}'; style-src 'self' 'nonce-{nonce}'; "
        "img-src 'self' data: blob:; font-src 'self'; connect-src 'self'; base-uri 'self'; "
        "form-action 'none'; frame-ancestors 'none'"
    )
    base = request.script_root + "/"
    html = render_template(template, base=base, assets=assets_url(listing), nonce=nonce, **values)
    return Response(html, status, {"Content-Security-Policy": policy})


def encoded_json(body: bytes) -> Response:
    return Response(body, content_type="application/json")


def status_of(error: ViewerError) -> int:
    return _STATUS.get(error.code, _UNPROCESSABLE)


def message_for_sender(error: ViewerError) -> str:
    """Return the error's message. It names no path on the server unless the sender has the token."""
    if (error.code == "store" or str(context().store.folder) in error.message) and sender() != "member":
        current_app.logger.error("%s", error.message)
        return "The server cannot read its own files. Tell whoever runs it."
    return error.message


def failure(error: Exception) -> Response:
    if is_disk_full(error):
        error = no_room("The server's disk")
    if isinstance(error, ViewerError):
        status, code, message = status_of(error), error.code, message_for_sender(error)
    elif isinstance(error, HTTPException):
        status, message = error.code or 500, error.description or error.name
        code = "too_large" if status == 413 else error.name.lower().replace(" ", "_")
    else:
        current_app.logger.error("A bug in viewer stopped a request", exc_info=error)
        status, code = 500, "internal"
        message = "A bug in viewer stopped this. The server's output says where."
    if request.method == "GET" and "text/html" in request.accept_mimetypes.values():
        # For 401 this is the sign-in form, served at the requested URL so that the fragment stays.
        listing = context().assets.listing
        response = page_response("gate.html", status, listing, sign_in=status in (401, 429), message=message)
    else:
        response = jsonify(error={"code": code, "message": message})
        response.status_code = status
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if code in ("busy", "too_many_tries"):
        response.headers["Retry-After"] = "10"
    return response


def finish(response: Response) -> Response:
    """Add the security headers and compress the response. This runs after every request."""
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    if response.status_code != 413 and not is_own_server():
        _discard_unread_body()
    # On loopback, compressing takes longer than sending.
    is_far = context().public_url or not is_loopback(request.remote_addr or "")
    if is_far and request.accept_encodings["gzip"]:
        _compress(response)
    return response


def _discard_unread_body() -> None:
    """Read and drop the rest of the body in pieces.

    A browser shows no response until its upload has ended, and the server would read the rest into memory at
    once. Our own server does this after the response, and outside its threads for requests.
    """
    if is_upload() and "upload" not in g and (connection := client_socket()):
        with contextlib.suppress(OSError):  # A refused upload must not hold the thread.
            connection.shutdown(socket.SHUT_RD)
        return
    request.max_content_length = sys.maxsize
    with contextlib.suppress(HTTPException, OSError, ValueError):
        while request.stream.read(1 << 20):
            pass


def _compress(response: Response) -> None:
    if not response.is_streamed and (response.content_length or 0) >= _SMALLEST_COMPRESSED:
        response.set_data(zlib.compress(response.get_data(), 3, _GZIP_FRAMING))
        response.headers["Content-Encoding"] = "gzip"
        response.vary.add("Accept-Encoding")
