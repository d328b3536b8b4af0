"""Open a model file: unpack it if it is an archive, and pass it to the format that accepts it."""

from __future__ import annotations

import stat
from pathlib import Path

from viewer.errors import ViewerError
from viewer.formats import formats
from viewer.formats.document import Document, ModelFile
from viewer.ir.collector import collector_paused
from viewer.sources.files import DataFile, ExternalFiles
from viewer.sources.sniff import ARCHIVES, HEAD, explain, sniff


def open_document(path: Path, *, confine: bool = False) -> Document:
    """Open a model without reading its weights, or raise ViewerError("unreadable") with the reason.

    External data is looked up beside `path`. With `confine`, no link is followed out of that folder.
    """
    try:
        with collector_paused():
            return _parse(_open_file(path, confine))
    except FileNotFoundError:
        message = f"{path} does not exist. Check the path."
    except OSError as error:
        message = (
            f"{path.name} cannot be read: {error.strerror or error}. "
            "Check the path, the file's permissions and the free disk space."
        )
    raise ViewerError("unreadable", message)


def _parse(file: ModelFile) -> Document:
    kind = sniff(head := file.content.read(0, HEAD))
    for file_format in formats():
        if file_format.accepts(kind, head):
            return file_format.parse(file)
    raise ViewerError("unreadable", explain(file.content.path.name, kind))


def _open_file(path: Path, confine: bool) -> ModelFile:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise ViewerError("unreadable", f"{path} is a folder. Name the .onnx file in it.")
    if not stat.S_ISREG(status.st_mode):
        message = f"{path} is not a regular file. Save the model to a file and open that."
        raise ViewerError("unreadable", message)
    with path.open("rb") as file:
        kind = sniff(file.read(HEAD))
    content, members = _unpack(path, kind) if kind in ARCHIVES else (DataFile.of(path, status), {})
    external = ExternalFiles(path.parent, confine=confine, packed=members)
    return ModelFile(path, status.st_size, content, external, content.path.as_posix() if members else "")


def _unpack(path: Path, kind: str) -> tuple[DataFile, dict[str, DataFile]]:
    """Return the model in an archive, and the archive's members by their path from the model's folder."""
    from viewer.formats.choose import choose_member
    from viewer.sources.archives import Archive

    members = {file.path: file for file in Archive(path, kind).members.values()}
    chosen = choose_member(members, lambda member: members[member].read(0, HEAD), path.name)
    beside = (member for member in members if member.is_relative_to(chosen.parent))
    return members[chosen], {each.relative_to(chosen.parent).as_posix(): members[each] for each in beside}
