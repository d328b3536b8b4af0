"""Open a model file: unpack it if it is an archive, and pass it to the format that accepts it."""

from __future__ import annotations

import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from viewer.errors import ViewerError
from viewer.formats import formats
from viewer.formats.document import Document, ModelFile
from viewer.heartbeat import send_heartbeat
from viewer.ir.collector import collector_paused
from viewer.sources.files import HUB_FOLDER, DataFile, ExternalFiles
from viewer.sources.members import split_member
from viewer.sources.remote import is_remote
from viewer.sources.sniff import ARCHIVES, HEAD, READABLE, explain, explain_folder, sniff

_External = Callable[..., ExternalFiles]

_KINDS_OF_RAW_DATA = ("unknown", "protobuf", "tensorflow")
"""What `sniff` makes of bare numbers."""


def open_document(path: Path, *, confine: bool = False) -> Document:
    """Open a model without reading its weights, or raise ViewerError("unreadable") with the reason.

    The path may lead into an archive, or stand for an address. External data is looked up beside the file.
    With `confine`, no link is followed out of that folder.
    """
    file, member = split_member(path)
    with _reading(path):
        models = _model_files(file, confine, member)
        document = _parse(models[0])
    document.models_in_file = len(models)
    return document


def open_each(path: Path, *, confine: bool) -> Iterator[tuple[Path, int, Document | ViewerError]]:
    """Yield the path, size and document of each model in a file, or the error that prevents opening it."""
    try:
        with _reading(path):
            models = _model_files(path, confine)
    except ViewerError as error:
        yield path, 0, error
        return
    for model in models:
        send_heartbeat()
        try:
            with _reading(path):
                opened: Document | ViewerError = _parse(model)
        except ViewerError as error:
            opened = error
        yield path / model.member if models[1:] else path, model.content.size, opened


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with collector_paused():
            yield
    except FileNotFoundError:
        raise ViewerError("unreadable", f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise ViewerError(
            "unreadable",
            f"{path.name} cannot be read: {error.strerror or error}. "
            "Check the path, the file's permissions and the free disk space.",
        ) from None


def _parse(file: ModelFile) -> Document:
    kind = sniff(head := file.content.read(0, HEAD))
    path = file.content.path
    try:
        for file_format in formats():
            if file_format.accepts(kind, head):
                document = file_format.parse(file)
                document.suffix = file_format.suffix
                return document
        raise ViewerError("unreadable", explain(path.name, kind))
    except ViewerError as error:
        owner = next((each for each in formats() if path.suffix.lower() == (each.data_suffix or None)), None)
        if owner is None or error.code != "unreadable" or kind not in _KINDS_OF_RAW_DATA:
            raise
        raise ViewerError(
            "unreadable",
            f"{path.name} is not a model. If it holds a model's weights, open the file that goes with it, "
            f"such as {path.stem}{owner.suffix} or {path.stem}.onnx. In the page, drop both files together.",
        ) from None


def _model_files(path: Path, confine: bool, member: str = "") -> list[ModelFile]:
    """List the models in a file, with the preferred one first. With `member`, list only that one."""
    external: _External
    if is_remote(path):
        from viewer.sources.remote.files import RemoteModel

        remote = RemoteModel(path)
        file: DataFile = remote.file
        external, head = remote.external, file.read(0, HEAD)
    else:
        file, external = _local_file(path), partial(ExternalFiles, path.parent, confine=confine)
        with path.open("rb") as opened:
            head = opened.read(HEAD)
    if (kind := sniff(head)) in ARCHIVES:
        return _unpack(file, kind, external, member)
    if member:
        raise FileNotFoundError
    return [ModelFile(path, file.size, file, external(), "")]


def _local_file(path: Path) -> DataFile:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        message = explain_folder(path) or f"{path} is a folder. Name the model file in it."
        raise ViewerError("unreadable", message)
    if not stat.S_ISREG(status.st_mode):
        message = f"{path} is not a regular file. Save the model to a file and open that."
        raise ViewerError("unreadable", message)
    return DataFile.of(path, status)


def _is_accepted(kind: str, head: bytes) -> bool:
    """Tell whether a format takes the file. ONNX would also try any text and any protobuf."""
    return kind in READABLE or any(each.accepts(kind, head) for each in formats()[:-1])


def _unpack(archive: DataFile, kind: str, external: _External, member: str) -> list[ModelFile]:
    from viewer.formats.choose import model_members
    from viewer.sources.archives import Archive

    path = archive.path
    members = {file.path: file for file in Archive(archive, kind, _is_accepted).members.values()}
    if member and Path(member) in members:
        chosen = [Path(member)]
    else:
        chosen = model_members(members, lambda each: members[each].read(0, HEAD), path.name)
        if member:
            message = (
                f"{path.name} holds no file {member}. Name one of its models, such as {path / chosen[0]}."
            )
            raise ViewerError("unreadable", message)
    beside = {
        folder: {
            each.relative_to(folder).as_posix(): members[each] for each in members if folder in each.parents
        }
        for folder in {model.parent for model in chosen}
    }
    for folder, files in beside.items():
        if folder.name == HUB_FOLDER:  # Only `ExternalFiles.beside` reads these.
            files |= {f"../{each.name}": members[each] for each in members if each.parent == folder.parent}
    return [
        ModelFile(
            path,
            archive.size,
            members[model],
            external(packed=beside[model.parent]),
            model.as_posix(),
        )
        for model in chosen
    ]
