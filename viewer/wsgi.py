"""The app for a WSGI server: `gunicorn --workers 2 --threads 16 viewer.wsgi:app`.

Where that server listens is unknown here, so it counts as a team server. Importing this
starts no thread or process and leaves no database open, so it may be done before a fork.
"""

import atexit

from flask import Flask

from viewer.settings import Settings
from viewer.store import Store
from viewer.web.admission import announce_token, token_for
from viewer.web.app import create_app
from viewer.workers.pool import Pool

_ANY_ADDRESS = "0.0.0.0"


def _from_environment() -> Flask:
    settings = Settings.from_environment()
    store, pool = Store(settings.data_dir, settings.quota_mb), Pool(settings)
    store.check()
    made = create_app(settings, store, pool, host=_ANY_ADDRESS)
    announce_token(settings, token_for(settings, store.folder), _ANY_ADDRESS)
    store.sweep()
    atexit.register(pool.close_all)
    return made


app = application = _from_environment()
