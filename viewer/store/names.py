"""The names of uploaded files: makes them safe to store, and matches them to a model's data files."""

import hashlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from viewer.errors import ViewerError

_LONGEST_PART = 255
_DEEPEST = 32
_CONTROL = re.compile(r"[\x00-\x1f]")
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*]|[. ]$|^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))', re.IGNORECASE)


def relative_path(name: str, *, windows: bool = sys.platform == "win32") -> PurePosixPath:
    """Return the path of an uploaded file within its upload's folder. An ordinary name is unchanged."""
    without_drive = re.sub(r"^[A-Za-z]:/", "", printable(name).replace("\\", "/"))
    parts = [part for part in without_drive.split("/") if part not in ("", ".")]
    if not parts or ".." in parts or len(parts) > _DEEPEST:
        raise ViewerError(
            "bad_name",
            f"{name[:200]!r} cannot be the name of an uploaded file. "
            f"Use a relative path without '..', at most {_DEEPEST} folders deep.",
        )
    return PurePosixPath(*(_storable(part, windows) for part in parts))


def printable(name: str) -> str:
    """Replace the bytes of a file name that are not valid text, because JSON and SQLite reject them."""
    return name.encode(errors="replace").decode()


def _storable(part: str, windows: bool) -> str:
    part = _CONTROL.sub("_", part)
    if len(encoded := part.encode()) >= _LONGEST_PART:
        start, end = (piece.decode(errors="ignore") for piece in (encoded[:180], encoded[-32:]))
        part = f"{start}-{hashlib.sha256(encoded).hexdigest()[:16]}-{end}"
    return _NOT_ON_WINDOWS.sub("_", part) if windows else part


class DataFiles(NamedTuple):
    """A model's external data locations, spelled as in the model."""

    all: list[str]
    missing: list[str]

    def match(
        self, names: Iterable[PurePosixPath], *, longer_names: bool
    ) -> dict[PurePosixPath, PurePosixPath]:
        """Map each missing location to the one uploaded file that clearly matches it.

        A file picker gives bare names, so `a.bin` can match the location `weights/a.bin`. With
        `longer_names`, `export/weights/a.bin` can match it too.
        """
        namesakes: dict[str, list[PurePosixPath]] = defaultdict(list)
        for location in _storable_locations(self.all):
            namesakes[location.name].append(location)
        offers: dict[PurePosixPath, list[PurePosixPath]] = defaultdict(list)
        for name in names:
            locations = namesakes[name.name]
            whole = [each for each in locations if each == name or (longer_names and _ends_with(name, each))]
            partial = [each for each in locations if _ends_with(each, name)]
            if whole:
                offers[max(whole, key=lambda location: len(location.parts))].append(name)
            elif len(partial) == 1:
                offers[partial[0]].append(name)
        missing = _storable_locations(self.missing)
        return {
            location: files[0] for location, files in offers.items() if location in missing and not files[1:]
        }


def _ends_with(path: PurePosixPath, end: PurePosixPath) -> bool:
    return path.parts[-len(end.parts) :] == end.parts


def _storable_locations(locations: Iterable[str]) -> set[PurePosixPath]:
    """Return the locations that stay inside the model's folder and can be stored under their own name."""
    paths = set()
    for location in locations:
        try:
            path = relative_path(location)
        except ViewerError:
            continue
        if path == PurePosixPath(location.replace("\\", "/")):
            paths.add(path)
    return paths
