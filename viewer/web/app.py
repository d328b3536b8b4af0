"""The Flask app factory."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask
from werkzeug.routing import Rule

from viewer.settings import MEGABYTE, TEMPLATES, Settings
from viewer.store import Store
from viewer.web import access, address, connection, credentials, request_log, responses
from viewer.web.admission import Codes, token_for
from viewer.web.assets import Assets
from viewer.web.context import AppContext
from viewer.web.fetch_hosts import fetch_hosts
from viewer.web.upload_slots import UploadSlots
from viewer.web.wrong_tokens import WrongTokens
from viewer.workers.disk_cache import DiskCache
from viewer.workers.pool import Pool
from viewer.workers.result_cache import ResultCache
from viewer.workers.revisions import Revisions

_MODULES_WITH_ROUTES = ("pages", "edits", "shares", "runs", "exports", "library", "by_address", "queries")
_LARGEST_REQUEST = 16 * MEGABYTE  # Uploads have a limit of their own.


def create_app(
    settings: Settings,
    store: Store,
    pool: Pool,
    files: Iterable[Path] = (),
    host: str = address.DEFAULT_HOST,
    codes: Codes | None = None,
) -> Flask:
    """Create the app. `files` are the absolute paths of the models to serve in place."""
    app = Flask("viewer", static_folder=None, template_folder=TEMPLATES)
    app.url_rule_class = _Rule
    app.config.update(MAX_CONTENT_LENGTH=_LARGEST_REQUEST, TEMPLATES_AUTO_RELOAD=True)
    served = tuple(entry.id for entry in store.register(files))
    is_team, public_url = address.is_team(settings, host), address.public_url(settings)
    token = token_for(settings, store.folder).text
    disk = DiskCache(settings)
    app.extensions["viewer"] = AppContext(
        settings,
        store,
        pool,
        Assets(),
        served,
        host,
        is_team,
        public_url,
        token,
        codes or Codes(),
        ResultCache(pool, disk=disk),
        fetch_hosts(settings, is_team=is_team),
        Revisions(pool, disk),
        WrongTokens(),
    )
    if is_team:
        app.before_request(request_log.start)
        app.after_request(request_log.write)
    app.before_request(access.guard)
    uploads = UploadSlots(settings.uploads_at_once)
    app.before_request(uploads.take)
    app.teardown_request(uploads.release)
    app.before_request(connection.cancel_work_on_disconnect)
    app.teardown_request(connection.stop_watching)
    app.after_request(responses.finish)
    app.after_request(credentials.keep_signed_in)
    app.register_error_handler(Exception, responses.failure)
    for name in _MODULES_WITH_ROUTES:
        app.register_blueprint(import_module(f"viewer.web.{name}").routes)
    if public_url:
        app.wsgi_app = _UnderPrefix(app, public_url)  # type: ignore[method-assign]
    return app


class _Rule(Rule):
    """Compiles the code for `url_for` when it is first used. For all routes that is most of `create_app`."""

    def _compile_builder(self, append_unknown: bool = True) -> Callable[..., tuple[str, str]]:
        compiled = cache(partial(super()._compile_builder, append_unknown))

        def build(*arguments: Any, **values: Any) -> tuple[str, str]:
            return compiled()(*arguments, **values)

        return build


class _UnderPrefix:
    """Serves the app under the path of its public URL, whether or not the proxy strips that path."""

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
