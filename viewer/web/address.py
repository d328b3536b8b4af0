"""The server's address: host names, the listening socket, the public URL, and opening it in a browser.

This module can be used before Flask is imported.
"""

import errno
import ipaddress
import os
import re
import socket
import sys
import threading
from urllib.parse import urlsplit

from viewer.errors import ViewerError
from viewer.settings import Settings

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8080
_PORTS_TRIED = 20


def as_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_loopback(host: str) -> bool:
    address = as_address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def listen(host: str, port: int | None) -> socket.socket:
    """Listen on the given port. With None, take the first free port from the default upwards."""
    *preferred, last = [*range(DEFAULT_PORT, DEFAULT_PORT + _PORTS_TRIED), 0] if port is None else [port]
    for candidate in preferred:
        try:
            return _listener(host, candidate)
        except OSError:
            continue
    try:
        return _listener(host, last)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            message = f"Port {last} is in use. Choose another, or leave --port out to get a free one."
        else:
            cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
            message = f"Cannot listen on {host}, port {last}: {cause}. Check --host and --port."
        raise ViewerError("cannot_listen", message) from None


def _listener(host: str, port: int) -> socket.socket:
    listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    # Connections inherit this option, even before the app runs. Without it, responses take 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def open_browser(url: str) -> None:
    """Open the URL without waiting. With no display, do nothing, since Python would start a text browser."""
    has_screen = sys.platform in ("win32", "darwin") or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    )
    if has_screen:
        threading.Thread(target=_open, args=(url,), daemon=True).start()


def _open(url: str) -> None:
    import webbrowser

    webbrowser.open(url)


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


def is_team(settings: Settings, host: str) -> bool:
    return bool(settings.public_url) or not is_loopback(host)
