"""Checks the locations of data files as a runtime does, which is stricter than our ONNX reader."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from viewer.formats.onnx import Source
from viewer.ir import Node, Value
from viewer.lint.finding import Finding, found, quoted
from viewer.lint.stored import places, stored_tensors
from viewer.runtimes.materialise import external_locations, is_text, lacks_weights, needed
from viewer.sources.files import DataFile, relative_location


def can_load_in_place(source: Source) -> bool:
    """Tells whether a runtime may get the user's own files.

    It must not open any file that we would refuse.
    """
    if source.is_edited or not source.tensors.own.on_disk or is_text(source) or lacks_weights(source):
        return False
    return all(_is_safe(source, location) for location in external_locations(source))


def _is_safe(source: Source, location: str) -> bool:
    if "\0" in location or relative_location(location) is None:
        return False
    path, file = _real(source.path.parent / location), source.tensors.files.find(location)
    if isinstance(file, DataFile) and _real(file.path) == path:
        return True
    return path.is_relative_to(_real(source.path.parent)) and (not _exists(path) or path.is_file())


def location_findings(source: Source, *, with_unused: bool = False) -> Iterator[Finding]:
    """Reports the locations that a runtime refuses, although we can read the data or no node needs it."""
    held = [(owner, tensor) for owner, tensor in stored_tensors(source) if tensor.storage.kind == "external"]
    used = needed(source, {tensor for _, tensor in held})
    in_use = {tensor.storage.location for tensor in used}
    parts: dict[str, list[Node | Value]] = {}
    for owner, tensor in held:
        if tensor in used or with_unused:
            parts.setdefault(tensor.storage.location, []).extend(places(owner))
    folder = source.path.parent
    for location, where in parts.items():
        file, name = source.tensors.files.find(location), quoted(location)
        if not isinstance(file, DataFile):
            if location not in in_use and relative_location(location) is None:
                yield found("unsafe-location", f"{name} is outside the model's folder.", *where)
        elif (
            location in in_use and "\\" in location and os.name == "posix" and not _exists(folder / location)
        ):
            message = f"The location {name} has a backslash, which separates folders only on Windows."
            fix = "Write the location with forward slashes, as the ONNX specification asks."
            yield found("missing-data", message, *where, fix=fix)
        elif not file.unpacked and _leaves_folder(source, file.path):
            message = f"{name} is a link to a file outside the model's folder, which runtimes refuse."
            fix = "Put the file itself beside the model, in place of the link."
            yield found("unsafe-location", message, *where, fix=fix)


def _leaves_folder(source: Source, path: Path) -> bool:
    """Tells whether a data file is outside the model's folder.

    A model that is itself a link, as in the Hugging Face cache, may also have its data beside the link's
    target.
    """
    folders = (_real(source.path.parent), _real(source.path).parent)
    return not any(map(_real(path).is_relative_to, folders))


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 - Path.exists raises for a name that is too long.


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises at a loop of links.
