"""A remote model and its data files, behind the interface of files on disk."""

from __future__ import annotations

import mmap
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

from viewer.errors import ViewerError
from viewer.heartbeat import send_heartbeat
from viewer.sources.files import HUB_FOLDER, DataFile, ExternalFiles, relative_location
from viewer.sources.remote.addresses import sibling_url
from viewer.sources.remote.errors import NotFoundError
from viewer.sources.remote.origin import Origin
from viewer.sources.remote.reader import LazyBytes, Reader
from viewer.sources.remote.record import Record

_REQUESTS_AT_ONCE = 8


@dataclass(frozen=True)
class RemoteFile(DataFile):
    on_disk = False
    is_remote = True

    reader: Reader = field(compare=False, repr=False)

    @staticmethod
    def at(record: Record, url: str, path: Path) -> RemoteFile:
        reader = Reader(Origin(record, url))
        return RemoteFile(path, reader.state.size, reader.state.version, reader)

    @contextmanager
    def contents(self) -> Iterator[bytes | mmap.mmap]:
        yield cast("bytes", LazyBytes(self.reader))

    def _read(self, offset: int, length: int) -> bytes:
        return self.reader.read(offset, length)


class RemoteModel:
    def __init__(self, path: Path) -> None:
        self._record = record = Record.at(path)
        self.file = RemoteFile.at(record, record.url, path)
        self.folder_name = posixpath.basename(posixpath.dirname(urlsplit(record.url).path))

    def external(self, packed: Mapping[str, DataFile] | None = None) -> ExternalFiles:
        return _RemoteFiles(self, packed)

    def sibling(self, location: str) -> RemoteFile:
        if location == self.file.path.name:
            return self.file
        url = sibling_url(self._record.url, location, self.file.reader.state.commit)
        return RemoteFile.at(self._record, url, self.file.path.parent / location)


class _RemoteFiles(ExternalFiles):
    def __init__(self, model: RemoteModel, packed: Mapping[str, DataFile] | None) -> None:
        super().__init__(model.file.path.parent, confine=True, packed=packed)
        self._model = model
        self._expected: dict[str, DataFile | str] = {}

    def expect(self, locations: Iterable[str]) -> None:
        usable = (relative_location(each) for each in set(locations) if each and "\0" not in each)
        places = sorted({place for place in usable if place and place not in self._packed})
        if places[1:]:
            with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
                for place, file in zip(places, pool.map(self._sibling, places), strict=True):
                    self._expected[place] = file
                    send_heartbeat()  # Those of other threads do not count.

    def beside(self, name: str) -> tuple[str, DataFile] | None:
        if self._is_packed:
            return super().beside(name)
        for place in (name, f"../{name}") if self._model.folder_name == HUB_FOLDER else (name,):
            if isinstance(file := self._sibling(place), DataFile):
                return place, file
        return None

    def _in_folder(self, location: str, relative: str) -> DataFile | str:
        if isinstance(file := self._expected.get(relative) or self._sibling(relative), str):
            self.missing[location] = None
        return file

    def _sibling(self, location: str) -> DataFile | str:
        try:
            return self._model.sibling(location)
        except NotFoundError:
            return f"{location} is missing. The server does not have it beside the model."
        except ViewerError as error:
            if error.code == "cancelled":
                raise
            # Not the error's own message: this one can reach a shared copy, which must not tell the address.
            return f"{location} cannot be fetched from the model's server. Open the address again."
