"""Limits and places. Each setting is read from the variable `VIEWER_` plus its name in capitals."""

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


class Settings(NamedTuple):
    data_dir: str = ""
    """The store's folder. Empty: the user's data folder."""
    worker_seconds: float = 300
    """How long one job may go without heartbeat."""
    worker_memory_mb: int = 16_384
    open_models: int = 16
    """How many models stay loaded. The one unused for longest makes room."""
    runs_at_once: int = 2
    """Runs and profiles on one server. Others wait."""
    upload_mb: int = 262_144
    files: int = 20_000
    """In one upload or archive."""
    nodes: int = 1_000_000
    """In a file, and in a model whose functions a runtime must expand."""
    nesting: int = 100
    """Of graphs in graphs."""
    unpacked_mb: int = 8192
    """What one archive may unpack to."""
    text_mb: int = 128
    """The size of a model in a text form."""
    search_seconds: float = 2
    """For one regular expression in the page."""
    profile_mb: int = 512
    """A profile, or values by node name, sent to the server."""
    page_weights_mb: int = 100
    """The weights in a one-file page."""
    filled_mb: int = 1024
    """A download of a sparse or string tensor, which is filled out with zeros."""
    png_megapixels: int = 80
    remote_seconds: float = 3600
    """How long `viewer share` waits for a silent server, which may be copying weights."""
    quota_mb: int = 0
    """What uploads and shared models may take up together. Unset: no limit."""
    host: str = ""
    public_url: str = ""
    """Where browsers reach the server, when that is through a proxy."""
    token: str = ""
    """The access token. Empty: the server makes one."""

    @classmethod
    def from_environment(cls) -> "Settings":
        return cls._make(_read(name, kind) for name, kind in cls.__annotations__.items())

    def limits_as_environment(self) -> dict[str, str]:
        """Those that are not at their defaults, for a worker to read."""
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
