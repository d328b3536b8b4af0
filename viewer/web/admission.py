"""A server's access token and its sign-in codes. This module can be used before Flask is imported."""

import hashlib
import math
import os
import re
import secrets
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from viewer.errors import ViewerError
from viewer.settings import Settings
from viewer.store.token import KeptToken, kept_token
from viewer.web.address import is_team
from viewer.web.peer import tells_accounts

_SHORTEST_SAFE_TOKEN = 16
_BROWSER_START_SECONDS = 300


def token_for(settings: Settings, folder: Path) -> KeptToken:
    """Return the token that the user chose, or else the token saved for the store in this folder."""
    if settings.token and not re.fullmatch(r"[!-~]+", settings.token):
        raise ViewerError(
            "bad_setting",
            "The access token may hold only ASCII letters, digits and punctuation. Choose another.",
        )
    return KeptToken(settings.token, None) if settings.token else kept_token(folder)


def hold_token_open(token: KeptToken) -> None:
    """Keep the token's file open until the process ends, so that a local `viewer share` can find it."""
    if token.file:
        with suppress(OSError):
            os.open(token.file, os.O_RDONLY)


def announce_token(settings: Settings, token: KeptToken, host: str) -> None:
    """Print the token, but only for a team server that generated it, and only to a terminal."""
    if settings.token:
        if len(settings.token) < _SHORTEST_SAFE_TOKEN:
            sys.stderr.write(
                f"The access token can be guessed. Use {_SHORTEST_SAFE_TOKEN} characters or more.\n"
            )
    elif not is_team(settings, host):
        return
    elif not token.file:
        raise ViewerError(
            "cannot_write", "No access token can be kept, since nothing can be written. Set VIEWER_TOKEN."
        )
    elif sys.stderr.isatty():
        sys.stderr.write(f"Access token: {token.text} (kept in {token.file})\n")
    else:
        sys.stderr.write(f"The access token is kept in {token.file}. `viewer token` prints it.\n")


class _Terms(NamedTuple):
    owner_only: bool
    once: bool = False
    expires: float = math.inf


class Codes:
    """Sign-in codes, which replace the access token in a URL and expire when the server stops.

    URLs appear in logs and in the process list, so the token itself is never put in one.
    """

    def __init__(self) -> None:
        self._issued: dict[bytes, _Terms] = {}

    def to_print(self, url: str) -> str:
        """Add a code to a URL that will be printed.

        Output that is not a terminal may be a log that others read.
        """
        return self._added(url, _Terms(owner_only=not (sys.stdout and sys.stdout.isatty())))

    def to_open(self, url: str) -> str:
        """Add a code to a URL for a browser's command line, which every account on the computer can read."""
        expires = time.monotonic() + _BROWSER_START_SECONDS
        return self._added(url, _Terms(owner_only=True, once=True, expires=expires))

    def redeem(self, code: str, account: int | None) -> bool:
        """Return whether the code admits this user id. An attempt by another account does not use it up."""
        terms = self._issued.get(key := digest(code))
        if terms is None or time.monotonic() > terms.expires:
            return False
        if terms.owner_only and tells_accounts() and account not in (os.geteuid(), 0):
            return False
        return not terms.once or self._issued.pop(key, None) is not None

    def _added(self, url: str, terms: _Terms) -> str:
        code = secrets.token_hex(16)
        self._issued[digest(code)] = terms
        page, mark, fragment = url.partition("#")
        return f"{page}?token={code}{mark}{fragment}"


def digest(text: str) -> bytes:
    """Hash a secret before it is compared, so that the comparison's duration reveals nothing."""
    return hashlib.sha256(text.encode(errors="replace")).digest()
