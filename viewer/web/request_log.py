"""Logs each request to a team server on stderr.

A line names the route and never the URL, because any part of a URL may be a token or a link's secret.
"""

import sys
import time

from flask import Response, g, request

from viewer.web.access import MODEL_ID, sender

_NOT_WORTH_A_LINE = ("pages.static_asset", "pages.health", "queries.revision", "by_address.transfer")


def start() -> None:
    g.started = time.monotonic()


def write(response: Response) -> Response:
    if request.endpoint in _NOT_WORTH_A_LINE and response.status_code < 400:
        return response
    route = f"{request.method} {request.url_rule.rule}" if request.url_rule else "(no such route)"
    model_id = (request.view_args or {}).get("model_id", "")
    if MODEL_ID.fullmatch(model_id) and sender() == "member":
        route = route.replace("<model_id>", model_id)
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    took = (time.monotonic() - g.started) * 1000
    # One write, so that the lines of several threads and processes do not mix.
    sys.stderr.write(
        f"{now} {request.remote_addr or '-'} {sender()} {route} {response.status_code} {took:.0f}ms\n"
    )
    return response
