"""Match uploaded files to the external data files that a model names."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from viewer.errors import ViewerError
from viewer.store.names import relative_path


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
        for location in _storable(self.all):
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
        missing = _storable(self.missing)
        return {
            location: files[0] for location, files in offers.items() if location in missing and not files[1:]
        }


def _ends_with(path: PurePosixPath, end: PurePosixPath) -> bool:
    return path.parts[-len(end.parts) :] == end.parts


def _storable(locations: Iterable[str]) -> set[PurePosixPath]:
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
