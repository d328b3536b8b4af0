"""Shows models in the browser, from one server for the whole process."""

import atexit
import signal
import sys
import threading
import time
from contextlib import ExitStack, suppress
from functools import cache
from os import PathLike
from pathlib import Path
from urllib.parse import quote

from viewer.api.given import Given, as_file
from viewer.errors import ViewerError
from viewer.queries import viewing
from viewer.queries.shapes import refined
from viewer.queries.variant import DEFAULT_VARIANT, Variant
from viewer.settings import Settings
from viewer.store import Store
from viewer.web.address import DEFAULT_HOST, listen, open_browser, url_of
from viewer.web.admission import Codes, hold_token_open, token_for
from viewer.web.app import create_app
from viewer.web.server import serve_in_background
from viewer.workers.pool import Pool
from viewer.workers.refining import run_refined

_starting = threading.Lock()


class _SharedServer:
    def __init__(self) -> None:
        # Ignore the settings for a team server: this server is reachable only from this computer.
        settings = Settings.from_environment()._replace(host="", public_url="", fetch_hosts="")
        self._store = Store(settings.data_dir, settings.quota_mb)
        self._pool = Pool(settings)
        self._until_exit = ExitStack()
        listener = listen(DEFAULT_HOST, None)
        self._url = url_of(listener)
        self.codes = Codes()
        hold_token_open(token_for(settings, self._store.folder))
        serve_in_background(create_app(settings, self._store, self._pool, codes=self.codes), listener)
        atexit.register(self._close)

    def add(self, model: Given, sizes: Variant) -> str:
        """Register a model and return its page's address.

        Errors are raised here, not shown in the browser.
        """
        with ExitStack() as held:
            target = held.enter_context(as_file(model))
            try:
                self._pool.run(target, viewing.read())
                if sizes != DEFAULT_VARIANT:
                    run_refined(self._pool, target, refined(variant=sizes))
            except BaseException:
                self._pool.close(target)
                raise
            self._pool.submit(target, viewing.scene())
            [entry] = self._store.register([Path(target.path)])
            if not isinstance(model, str | PathLike):
                # Its file is temporary, so remove it from the recent models.
                held.callback(self._store.remove, entry)
            self._until_exit.push(held.pop_all())
        return f"{self._url}m/{entry.id}{_fragment(sizes)}"

    def _close(self) -> None:
        self._pool.close_all()
        with suppress(ViewerError):
            self._until_exit.close()


_server = cache(_SharedServer)


def show_in_browser(model: Given, sizes: Variant, *, block: bool) -> str:
    with _starting:
        server = _server()
    page = server.add(model, sizes)
    open_browser(server.codes.to_open(page))
    url = server.codes.to_print(page)
    if block:
        _wait(f"Showing the model at {url} (Ctrl+C to go on)")
    else:
        print(f"Showing the model at {url}", flush=True)
    return url


def _fragment(sizes: Variant) -> str:
    fields = {
        "dim": [f"{name}={size}" for name, size in sizes.dims],
        "shape": [f"{name}={'x'.join(map(str, shape)) or '[]'}" for name, shape in sizes.shapes],
        "input_value": [f"{name}={value}" for name, value in sizes.values],
    }
    given = [
        f"{field}={','.join(quote(setting, safe='=') for setting in settings)}"
        for field, settings in fields.items()
        if settings
    ]
    return "#v=1&" + "&".join(given) if given else ""


def _wait(announcement: str) -> None:
    """Wait for Ctrl+C. Meanwhile, SIGTERM exits normally, so that temporary files are deleted."""
    with ExitStack() as restore, suppress(KeyboardInterrupt):
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            restore.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        print(announcement, flush=True)
        while threading.main_thread().is_alive():
            time.sleep(0.5)
