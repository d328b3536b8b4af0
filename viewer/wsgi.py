"""The app for a WSGI server: `gunicorn --workers 2 --threads 16 viewer.wsgi:app`.

Where that server listens is unknown here, so it counts as a team server. Importing this
starts no thread or process and leaves no database open, so it may be done before a fork.
"""

import atexit

from viewer.settings import Settings
from viewer.store import Store
from viewer.web.admission import announce_token, token_for
from viewer.web.app import create_app
from viewer.workers.pool import Pool

_ANY_ADDRESS = "0.0.0.0"

_settings = Settings.from_environment()
_store, _pool = Store(_settings.data_dir, _settings.quota_mb), Pool(_settings)
_store.check()
app = application = create_app(_settings, _store, _pool, host=_ANY_ADDRESS)
announce_token(_settings, token_for(_settings, _store.folder), _ANY_ADDRESS)
_store.sweep()
atexit.register(_pool.close_all)
