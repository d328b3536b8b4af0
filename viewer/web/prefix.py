"""Serves the app under the path of its public URL, whether or not the proxy strips that path."""

from collections.abc import Iterable
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask


class UnderPrefix:
    def __init__(self, app: Flask, public_url: str) -> None:
        self._inner = app.wsgi_app
        self._routes = app.url_map
        self._prefix = urlsplit(public_url).path.rstrip("/")

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")
        if (path + "/").startswith(self._prefix + "/"):
            rest = path.removeprefix(self._prefix) or "/"
            # Our own routes may also start with the prefix, such as /api. Then the proxy has stripped it
            # already.
            if self._routes.bind("").allowed_methods(rest):
                path = rest
        environ.update(SCRIPT_NAME=self._prefix, PATH_INFO=path)
        return self._inner(environ, start_response)
