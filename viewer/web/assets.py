"""The page's own files: beside the package in a checkout, inside it when installed."""

import os
import zlib
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).parents[1]
_HOME = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
STATIC = _HOME / "static"
TEMPLATES = _HOME / "templates"

# Not `mimetypes`: it is slow to load, and on Windows it can call JavaScript plain text.
_TYPES = {
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".ico": "image/x-icon",
    ".woff2": "font/woff2",
}


class Listing(NamedTuple):
    version: str
    """Changes when any file does, so that browsers may keep each for ever."""
    files: dict[str, Path]

    def modules(self, prefix: str) -> dict[str, str]:
        """The import map: each module's bare name, and its URL."""
        return {
            "viewer/" + name.removeprefix("js/").removesuffix(".js"): prefix + name
            for name in self.files
            if name.startswith("js/") and name.endswith(".js")
        }


class Assets:
    def __init__(self, folder: Path = STATIC) -> None:
        self._folder = folder
        self.listing = self.rescan()

    def rescan(self) -> Listing:
        found = (Path(folder, name) for folder, _, names in os.walk(self._folder) for name in names)
        files = {file.relative_to(self._folder).as_posix(): file for file in found if file.suffix in _TYPES}
        files = dict(sorted(files.items()))
        stamps = [(name, (status := file.stat()).st_size, status.st_mtime_ns) for name, file in files.items()]
        self.listing = Listing(f"{zlib.crc32(repr(stamps).encode()):08x}", files)
        return self.listing

    def read(self, name: str) -> tuple[bytes, str] | None:
        """Content and type. The name is only a key of the listing, never a path."""
        file = self.listing.files.get(name)
        return (file.read_bytes(), _TYPES[file.suffix]) if file and file.is_file() else None
