"""The Flask app factory."""

from collections.abc import Iterable
from pathlib import Path

from flask import Flask

from viewer.settings import MEGABYTE, TEMPLATES, Settings
from viewer.store import Store
from viewer.web import (
    access,
    admission,
    credentials,
    edits,
    exports,
    library,
    pages,
    queries,
    responses,
    runs,
    shares,
    tasks,
    team,
    tensors,
    text_files,
)
from viewer.web.address import DEFAULT_HOST
from viewer.web.assets import Assets
from viewer.web.codes import Codes
from viewer.web.context import AppContext
from viewer.workers.pool import Pool
from viewer.workers.result_cache import ResultCache

_LARGEST_REQUEST = 16 * MEGABYTE  # Uploads have a limit of their own.


def create_app(
    settings: Settings,
    store: Store,
    pool: Pool,
    files: Iterable[Path] = (),
    host: str = DEFAULT_HOST,
    codes: Codes | None = None,
) -> Flask:
    """Create the app. `files` are the absolute paths of the models to serve in place."""
    app = Flask("viewer", static_folder=None, template_folder=TEMPLATES)
    app.config.update(MAX_CONTENT_LENGTH=_LARGEST_REQUEST, TEMPLATES_AUTO_RELOAD=True)
    served = tuple(entry.id for entry in store.register(files))
    is_team, public_url = admission.is_team(settings, host), admission.public_url(settings)
    token = admission.token_for(settings, store.folder).text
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
        ResultCache(pool),
    )
    if is_team:
        from viewer.web.request_log import log_requests

        log_requests(app)
    app.before_request(access.guard)
    app.after_request(responses.finish)
    app.after_request(credentials.keep_signed_in)
    app.register_error_handler(Exception, responses.failure)
    for module in (
        pages,
        edits,
        shares,
        team,
        tasks,
        runs,
        exports,
        library,
        queries,
        tensors,
        text_files,
    ):
        app.register_blueprint(module.routes)
    if public_url:
        from viewer.web.prefix import UnderPrefix

        app.wsgi_app = UnderPrefix(app, public_url)  # type: ignore[method-assign]
    return app
