"""A server's access token and public URL. This module can be used before Flask is imported."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from viewer.errors import ViewerError
from viewer.settings import Settings
from viewer.store.token import KeptToken, kept_token
from viewer.web.address import is_loopback

_SHORTEST_SAFE_TOKEN = 16


def is_team(settings: Settings, host: str) -> bool:
    return bool(settings.public_url) or not is_loopback(host)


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


def public_url(settings: Settings) -> str:
    """Return the public URL as a browser spells it, with a final slash, or "" if none is set."""
    if not (text := settings.public_url):
        return ""
    try:
        url = urlsplit(text)
        name, port = (url.hostname or "").encode("idna").decode(), url.port
        usual_port = {"http": 80, "https": 443}[url.scheme]
    except (ValueError, KeyError):
        name = ""
    if (
        not name
        or "@" in url.netloc
        or re.search(r"[?#\s]", text)
        or not re.fullmatch(r"(/[\w.~-]+)*/?", url.path, re.ASCII)
    ):
        raise ViewerError(
            "bad_setting",
            f"{text!r} cannot be the public URL. Give --public-url or VIEWER_PUBLIC_URL as in "
            "https://example.org/viewer, with only letters, digits and . _ ~ - in the path.",
        )
    host = (f"[{name}]" if ":" in name else name) + ("" if port in (None, usual_port) else f":{port}")
    return f"{url.scheme}://{host}{url.path.rstrip('/')}/"
