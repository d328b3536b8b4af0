"""Opens an address in the user's browser."""

import os
import sys
import threading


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
