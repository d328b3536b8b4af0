"""Sign-in codes, which replace the access token in a URL and expire when the server stops.

URLs appear in logs and in the process list, so the token itself is never put in one.
"""

import hashlib
import math
import os
import secrets
import sys
import time
from typing import NamedTuple

from viewer.web.peer import tells_accounts

_BROWSER_START_SECONDS = 300


class _Terms(NamedTuple):
    owner_only: bool
    once: bool = False
    expires: float = math.inf


class Codes:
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
