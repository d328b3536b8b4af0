"""Limits and locations. Each setting is read from the variable `VIEWER_` plus its name in capitals."""

import os
from pathlib import Path
from typing import NamedTuple

from viewer.errors import ViewerError

MEGABYTE = 1 << 20

# The page's files are beside the package in a checkout, and inside it when installed.
_PACKAGE = Path(__file__).parent
_HOME = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
STATIC = _HOME / "static"
TEMPLATES = _HOME / "templates"
FIRST_SHEETS = ("tokens", "base", "shell")
"""The style sheets of the first picture, in order."""


class Settings(NamedTuple):
    data_dir: str = ""
    """The store's folder. If empty, the user's data folder is used."""
    worker_seconds: float = 300
    """How long one job may run without a heartbeat."""
    worker_memory_mb: int = 16_384
    open_models: int = 64
    """How many models stay loaded. The least recently used one is closed first."""
    open_memory_mb: int = 0
    """The memory of the workers of all loaded models. If unset, it is half of the machine's."""
    uploads_at_once: int = 0
    """How many uploads one server receives at once. If unset, it depends on the kind of server."""
    runs_at_once: int = 2
    """How many runs and profiles one server executes at once. The others wait."""
    upload_mb: int = 262_144
    files: int = 20_000
    """The most files in one upload or archive."""
    nodes: int = 1_000_000
    """The most nodes in a file, and in a model after a runtime inlines its functions."""
    nesting: int = 100
    """The deepest nesting of subgraphs."""
    unpacked_mb: int = 8192
    """The largest unpacked size of one archive."""
    cache_mb: int = 8192
    """The size of the block cache, which holds what was fetched from addresses."""
    responses_mb: int = 256
    """The size of the cache that holds first pictures across restarts."""
    text_mb: int = 128
    """The largest model in a text form."""
    search_seconds: float = 2
    """The time limit for one regular expression search in the page."""
    profile_mb: int = 512
    """The largest profile, or file of values by node name, that can be sent to the server."""
    page_weights_mb: int = 100
    """The most weight data in a standalone HTML file."""
    filled_mb: int = 1024
    """The largest download of a sparse or string tensor, which is padded with zeros."""
    png_megapixels: int = 80
    image_megapixels: int = 80
    """The largest image that is read as an input, before and after resizing."""
    audio_minutes: float = 30
    """The longest WAV file that is read as an input."""
    remote_seconds: float = 3600
    """How long `viewer share` waits for a silent server, which may be copying weights."""
    quota_mb: int = 0
    """The total size of uploads and shared models. If unset, there is no limit."""
    fetch_hosts: str = ""
    """The only hosts from which a server opens addresses, with commas between them."""
    host: str = ""
    public_url: str = ""
    """The URL at which browsers reach the server, if it is behind a proxy."""
    token: str = ""
    """The access token. If empty, the server generates one."""

    @classmethod
    def from_environment(cls) -> "Settings":
        return cls._make(_read(name, kind) for name, kind in cls.__annotations__.items())

    def limits_as_environment(self) -> dict[str, str]:
        """Return the limits that differ from their defaults, as environment variables for a worker."""
        return {
            variable_of(name): str(value)
            for name, value in self._asdict().items()
            if not isinstance(value, str) and value != self._field_defaults[name]
        }


def variable_of(name: str) -> str:
    return "VIEWER_" + name.upper()


def _read(name: str, kind: type) -> object:
    variable = variable_of(name)
    text = os.environ.get(variable)
    if not text:
        return Settings._field_defaults[name]
    if kind is str:
        return text
    try:
        if 0 < (number := kind(text)) < 1e9:
            return number
    except ValueError:
        pass
    wanted = "a whole number" if kind is int else "a number"
    raise ViewerError("bad_setting", f"{variable} is {text!r}. Set it to {wanted} above zero, or unset it.")
