"""The Flask app factory."""

from collections.abc import Iterable
from pathlib import Path

from flask import Flask

from viewer.settings import MEGABYTE, Settings
from viewer.store import Store
from viewer.web import access, library, pages, questions, responses, tensors
from viewer.web.address import DEFAULT_HOST
from viewer.web.assets import TEMPLATES, Assets
from viewer.web.site import Site
from viewer.workers.pool import Pool

_LARGEST_REQUEST = 16 * MEGABYTE  # Uploads have a limit of their own.


def create_app(
    settings: Settings, store: Store, pool: Pool, files: Iterable[Path] = (), host: str = DEFAULT_HOST
) -> Flask:
    """`files` are the absolute paths of the models to serve in place."""
    app = Flask("viewer", static_folder=None, template_folder=TEMPLATES)
    app.config.update(MAX_CONTENT_LENGTH=_LARGEST_REQUEST, TEMPLATES_AUTO_RELOAD=True)
    served = tuple(entry.id for entry in store.register(files))
    app.extensions["viewer"] = Site(settings, store, pool, Assets(), served, host)
    app.before_request(access.guard)
    app.after_request(responses.finish)
    app.register_error_handler(Exception, responses.failure)
    for module in (pages, library, questions, tensors):
        app.register_blueprint(module.routes)
    return app
