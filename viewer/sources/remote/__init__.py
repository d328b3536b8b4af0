"""Read a model at an address by range requests, through a block cache on disk.

The rest of the code names a model by a path. `local_path` writes a small record into the private cache folder
and returns its path, which stands for the address: `open_document` on it reads by ranges, and data files
resolve against the address. Only a path in that folder can cause a request. The record is not the model, so
use `size_of` instead of its size, and never copy it. It is rewritten when a request finds that a file has
changed, so a poll of its metadata notices that and causes no request.

Nothing is passed to a worker but the path:

- The allowed hosts are in the record, and are checked before each request and each redirect.
- Each process reads the Hugging Face token from the environment or the user's token file. With a list of
  hosts, only VIEWER_HUB_TOKEN counts. A password or query in an address stays in the record.
- `progress` and `cancel` work from any process, through files beside the record.

This module imports no HTTP library until a request is needed.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from viewer.sources.members import file_of
from viewer.sources.remote.folder import is_remote as is_remote


def is_address(text: str) -> bool:
    return text.lower().startswith(("https://", "http://", "hf://"))


def local_path(address: str, hosts: Sequence[str] | None = None) -> Path:
    """Check with one request that a file is at the address, and return the path that stands for it.

    `hosts` are the only hosts to contact, each as `name`, `name:port` or `*.name`. None allows all.
    Raise `errors.NotFoundError` if there is no such file, and another ViewerError for other failures.
    """
    from viewer.sources.remote.addresses import file_url
    from viewer.sources.remote.origin import Origin
    from viewer.sources.remote.record import Record

    record = Record.of(file_url(address), hosts)
    Origin(record, record.url).check()
    record.save()
    return record.path


def address_of(path: Path) -> str | None:
    """Return the address that a path stands for, without its password and query. None for other paths."""
    if not is_remote(path):
        return None
    from viewer.sources.remote.addresses import shown
    from viewer.sources.remote.record import Record

    return shown(Record.at(file_of(path)).url)


def size_of(path: Path) -> int | None:
    """Return the size that the file at the address last had, if it is known. This makes no request."""
    from viewer.sources.remote.record import Record

    record = Record.at(file_of(path))
    state = record.state(record.url)
    return state.size if state and state.size >= 0 else None


def progress(path: Path) -> tuple[str, int, int] | None:
    """Return the name of the file that is being fetched, the bytes so far, and its size (0 if unknown).

    Return None if nothing is being fetched for this model. A read by ranges may end long before the size.
    """
    from viewer.sources.remote.transfer import read_progress

    return read_progress(file_of(path).parent) if is_remote(path) else None


def cancel(path: Path) -> None:
    """Make the work that is now fetching for this model fail with ViewerError("cancelled")."""
    from viewer.sources.remote.transfer import request_cancel

    if is_remote(path):
        request_cancel(file_of(path).parent)
