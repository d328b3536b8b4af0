"""Decides which hosts a server may fetch models from."""

import re
from pathlib import Path

from viewer.errors import ViewerError
from viewer.settings import Settings
from viewer.sources.members import file_of

_HOST = re.compile(r"((\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\])(:\d{1,5})?")


def fetch_hosts(settings: Settings, *, is_team: bool) -> tuple[str, ...] | None:
    """Return the listed hosts. A server for one user has no list unless it is given one, which is None."""
    hosts = tuple(settings.fetch_hosts.lower().replace(",", " ").split())
    if not all(map(_HOST.fullmatch, hosts)):
        raise ViewerError(
            "bad_setting",
            "--fetch-hosts and VIEWER_FETCH_HOSTS take host names with commas between them, "
            "such as models.example.org:8443,*.hf.co. Leave out the scheme, the user and the path.",
        )
    return hosts if hosts or is_team else None


def require_listed(path: Path, hosts: tuple[str, ...]) -> None:
    """Refuse a model that was opened when the server could fetch from more hosts than it may now."""
    from viewer.sources.remote.record import Record

    allowed_then = Record.at(file_of(path)).hosts
    if allowed_then is None or not set(allowed_then) <= set(hosts):
        raise ViewerError(
            "forbidden",
            f"The hosts that this server may fetch from have changed since {path.name} was opened. "
            "Open its address again, or upload the file.",
        )
