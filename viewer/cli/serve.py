"""`viewer serve`. The steps are ordered so that the worker lays out the model while Flask is imported."""

import gc
import signal
from argparse import ArgumentParser, Namespace
from pathlib import Path

from viewer.cli import progress
from viewer.cli.arguments import number_type
from viewer.cli.models import model_path, models_in, models_in_file
from viewer.cli.output import print_text
from viewer.errors import ViewerError
from viewer.queries import viewing
from viewer.settings import Settings
from viewer.sources.remote import is_remote
from viewer.stand_ins import standing_in
from viewer.web.address import DEFAULT_HOST, is_team, listen, open_browser, public_url, url_of
from viewer.web.fetch_hosts import fetch_hosts
from viewer.workers.pool import ModelRef, Pool
from viewer.workers.worker import Reply

_FLAGS = ("data_dir", "fetch_hosts", "host", "public_url", "quota_mb", "token")
_UNUSED_BY_FLASK = {
    "werkzeug.serving": ("run_simple", "is_running_from_reloader"),
    "werkzeug.test": ("Client",),
}
"""Flask imports its development server and its test client at once."""
_BINARY_MODEL_START = b"\x08"  # The tag of ir_version, which every exporter writes first.
_PORT = number_type(int, lambda text: text.isdecimal() and int(text) <= 65535, "a number from 0 to 65535")
_MEGABYTES = number_type(int, lambda text: text.isdecimal() and int(text) > 0, "a whole number above zero")


def add_flags(command: ArgumentParser) -> None:
    command.add_argument(
        "paths",
        nargs="*",
        type=model_path,
        metavar="PATH",
        help="a model, a folder, a URL or hf://ORG/REPO/FILE",
    )
    command.add_argument(
        "--compare", action="store_true", help="open two models, old then new, in one drawing"
    )
    command.add_argument("--host", help="the address to listen on (default: 127.0.0.1, this computer only)")
    command.add_argument("--port", type=_PORT, help="default: 8080 or the next free one; 0: any free one")
    command.add_argument("--no-browser", action="store_true", help="only print the address")
    command.add_argument("--data-dir", metavar="DIR", help="where uploads and the ids of links are kept")
    command.add_argument(
        "--public-url", metavar="URL", help="where others reach this server, through a proxy"
    )
    command.add_argument("--token", help="the access token; VIEWER_TOKEN keeps it out of the process list")
    command.add_argument(
        "--fetch-hosts", metavar="HOST,...", help="open addresses only from these (a team's default: none)"
    )
    command.add_argument("--quota-mb", type=_MEGABYTES, metavar="N", help="refuse uploads beyond this total")


def run(arguments: Namespace, settings: Settings, pool: Pool) -> int:
    for path in filter(is_remote, arguments.paths):
        with progress.shown(f"Reading {path.name}"):  # A server without ranges sends the whole file.
            pool.run(ModelRef(str(path)), viewing.read())
    files = list(dict.fromkeys(file for path in arguments.paths for file in models_in(path)))
    if not arguments.compare:
        files = [model for file in files for model in _unpacked(file, file in arguments.paths, pool)]
    reading = _start_reading(files[0], pool) if len(files) == 1 and not arguments.compare else None
    compared = _start_comparing(arguments.paths, pool) if arguments.compare else None
    settings = settings._replace(**{name: value for name in _FLAGS if (value := getattr(arguments, name))})
    host = (settings.host or DEFAULT_HOST).strip("[]")
    fetch_hosts(settings, is_team=False)  # Report a wrong list before the browser opens.
    listener = listen(host, arguments.port)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)

    gc.disable()
    from viewer.store import Store
    from viewer.web.admission import Codes, announce_token, hold_token_open, token_for

    store = Store(settings.data_dir, settings.quota_mb)
    if not files:
        store.check()  # Only local files can be served without a store.
    if reading and not _looks_readable(files[0]):
        reading.result()  # Open no browser for a file that will be rejected.
    public = public_url(settings)
    token, codes = token_for(settings, store.folder), Codes()
    hold_token_open(token)
    announce_token(settings, token, host)
    what = files[0].name if len(files) == 1 else f"{len(files)} models" if files else "the start page"
    page = ""
    if compared:
        comparison = store.comparison(*store.register(compared))
        what, page = comparison.name, f"m/{comparison.id}"
    url = url_of(listener) + page
    print_text(
        f"Serving {what} at {url if is_team(settings, host) else codes.to_print(url)} (Ctrl+C to stop)"
    )
    if public:
        print_text(f"Links lead to {public}")
    if not arguments.no_browser:
        open_browser(public + page if public else codes.to_open(url))

    try:
        with standing_in(_UNUSED_BY_FLASK):
            import cheroot  # noqa: F401
            import flask  # noqa: F401
        from viewer.web.app import create_app
        from viewer.web.server import serve_in_background

        server = serve_in_background(create_app(settings, store, pool, files, host, codes), listener)
        gc.freeze()
        gc.enable()
        store.sweep()
        if reading:
            reading.result()
        while server.is_alive():
            server.join(0.5)
    except KeyboardInterrupt:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        pool.close_all()
        store.sweep(own=True)
        return 0
    return 2


def _unpacked(file: Path, is_named: bool, pool: Pool) -> list[Path]:
    """List the models of a named archive. An archive in a folder is not unpacked until it is opened."""
    return models_in_file(file, pool) if is_named and not _looks_readable(file) else [file]


def _start_reading(file: Path, pool: Pool) -> Reply:
    target = ModelRef(str(file))
    reading = pool.submit(target, viewing.read())
    pool.submit(target, viewing.scene())
    return reading


def _start_comparing(paths: list[Path], pool: Pool) -> list[Path]:
    """Start reading the two models. Raise an error unless both are readable."""
    if len(paths) != 2 or any(path.is_dir() for path in paths):
        raise ViewerError("usage", "--compare takes two model files: the old one, then the new one.")
    target = ModelRef(str(paths[1]), old=(str(paths[0]), False))
    pool.run(target, viewing.read())
    pool.submit(target, viewing.scene())
    return paths


def _looks_readable(file: Path) -> bool:
    try:
        if not file.is_file():
            return False
        with file.open("rb") as content:
            return content.read(1) == _BINARY_MODEL_START
    except OSError:
        return False
