"""Lists and versions the page's static files."""

import os
import zlib
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from viewer.settings import FIRST_SHEETS, STATIC

# `mimetypes` is not used: it is slow to load, and on Windows it can report JavaScript as plain text.
_TYPES = {
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".json": "application/json",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".ico": "image/x-icon",
    ".woff2": "font/woff2",
}
_SUFFIXES = tuple(_TYPES)

_FIRST_PICTURE = ("viewer/main", "viewer/backend/", "viewer/canvas/", "viewer/shell/", "viewer/state/")


class Listing(NamedTuple):
    version: str
    """The version changes when any file does, so browsers may cache each file forever."""
    files: dict[str, os.DirEntry[str]]

    def modules(self, prefix: str) -> dict[str, str]:
        """Return the import map, which gives the URL for each module's bare name."""
        return {
            "viewer/" + name.removeprefix("js/").removesuffix(".js"): prefix + name
            for name in self.files
            if name.startswith("js/") and name.endswith(".js")
        }

    def first_modules(self) -> list[str]:
        """Return the names of the modules that the first picture needs."""
        return [name for name in self.modules("") if name.startswith(_FIRST_PICTURE)]

    def first_styles(self) -> str:
        """Return the CSS that the page holds itself, so that no script waits for a style sheet."""
        return "".join(Path(self.files[f"css/{name}.css"]).read_text("utf-8") for name in FIRST_SHEETS)

    def embedded(self, prefix: str) -> dict[str, str]:
        """Return import map entries that embed those modules' text. Each keeps its URL for debuggers."""
        paths = self.modules("")
        entries = {}
        for name in self.first_modules():
            source = (
                Path(self.files[paths[name]]).read_bytes() + f"\n//# sourceURL={prefix}{paths[name]}".encode()
            )
            entries[name] = "data:text/javascript;base64," + b64encode(source).decode()
        return entries


class Assets:
    def __init__(self, folder: Path = STATIC) -> None:
        self._folder = folder
        self.listing = self.rescan()

    def rescan(self) -> Listing:
        files = dict(sorted(_files_in(self._folder, "")))
        stamps = [(name, (status := file.stat()).st_size, status.st_mtime_ns) for name, file in files.items()]
        self.listing = Listing(f"{zlib.crc32(repr(stamps).encode()):08x}", files)
        return self.listing

    def read(self, name: str) -> tuple[bytes, str] | None:
        """Return a file's content and media type.

        The name is looked up in the listing, never used as a path.
        """
        file = self.listing.files.get(name)
        if file and (path := Path(file)).is_file():
            return path.read_bytes(), _TYPES[path.suffix]
        return None


def _files_in(folder: os.PathLike[str], prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                yield from _files_in(entry, f"{prefix}{entry.name}/")
            elif entry.name.endswith(_SUFFIXES):
                yield prefix + entry.name, entry
