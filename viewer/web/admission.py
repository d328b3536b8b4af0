"""Whether a server needs an access token, and which. Light enough to use before Flask is imported."""

import re
import sys
from urllib.parse import urlsplit

from viewer.errors import ViewerError
from viewer.settings import Settings
from viewer.store import Store
from viewer.web.address import is_loopback

_SHORTEST_SAFE_TOKEN = 16


def is_team(settings: Settings, host: str) -> bool:
    return bool(settings.public_url) or not is_loopback(host)


def token_for(settings: Settings, store: Store, host: str) -> str:
    """Empty if the server needs none."""
    if settings.token and not re.fullmatch(r"[!-~]+", settings.token):
        raise ViewerError(
            "bad_setting",
            "The access token may hold only ASCII letters, digits and punctuation. Choose another.",
        )
    return settings.token or (store.token() if is_team(settings, host) else "")


def announce_token(settings: Settings, store: Store, host: str) -> None:
    """A token that the user chose is never printed."""
    token = token_for(settings, store, host)
    if token and not settings.token:
        sys.stderr.write(f"Access token: {token} (kept in {store.folder / 'token'})\n")
    elif 0 < len(token) < _SHORTEST_SAFE_TOKEN:
        sys.stderr.write(f"The access token can be guessed. Use {_SHORTEST_SAFE_TOKEN} characters or more.\n")


def public_url(settings: Settings) -> str:
    """As a browser would spell it, with a closing slash. Empty if none is set."""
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
