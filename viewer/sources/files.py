"""Read byte ranges of files on disk: the model file and its external data files."""

from __future__ import annotations

import copy
import errno
import io
import mmap
import os
import posixpath
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, ClassVar

from viewer.errors import ViewerError
from viewer.heartbeat import send_heartbeat
from viewer.sources.members import file_of
from viewer.sources.remote.folder import is_remote

HUB_FOLDER = "onnx"
_WEIGHTS_READ = 1 << 14
"""A read of more bytes than this sends a heartbeat. Shorter reads may come from an endless loop."""


@dataclass(frozen=True)
class DataFile:
    """A ByteSource for a file as it was when the model was opened. Each read opens the file again."""

    unpacked: ClassVar[bool] = False
    """True for a member of an archive."""
    on_disk: ClassVar[bool] = True
    """Whether another program can open `path`. It cannot for a member of an archive or a remote file."""
    is_remote: ClassVar[bool] = False
    """Whether a read may need a request."""

    path: Path
    size: int
    revision: str

    @staticmethod
    def of(path: Path, status: os.stat_result) -> DataFile:
        return DataFile(path, status.st_size, f"{status.st_size:x}-{status.st_mtime_ns:x}")

    def read(self, offset: int, length: int) -> bytes:
        """Read a byte range. Raise ViewerError("changed") instead of returning bytes of another revision."""
        if length > _WEIGHTS_READ:
            send_heartbeat()
        return self._read(offset, length)

    @contextmanager
    def contents(self) -> Iterator[bytes | mmap.mmap]:
        """Yield all the bytes, memory-mapped where possible so that unused weights are never read.

        Only take their length, index them and slice them: those of a remote file are no buffer.
        """
        try:
            mapped = self._map()
        except (OSError, ValueError):
            # Some file systems cannot map files, and a small member may start in the middle of a page.
            mapped = None
        if mapped is None:
            yield self.read(0, self.size)
        else:
            with mapped:
                self.read(0, 0)  # This fails if the file has changed.
                yield mapped

    def stream(self) -> io.BufferedReader:
        return io.BufferedReader(_Stream(self))

    def _map(self) -> mmap.mmap:
        with self.path.open("rb") as file:
            return mmap.mmap(file.fileno(), self.size, access=mmap.ACCESS_READ)

    def _read(self, offset: int, length: int) -> bytes:
        try:
            with self.path.open("rb") as file:
                file.seek(offset)
                data = file.read(length)
                if DataFile.of(self.path, os.fstat(file.fileno())) == self:
                    return data
        except PermissionError:
            raise ViewerError("changed", _no_permission(self.path.name)) from None
        except OSError:
            pass
        raise ViewerError(
            "changed", f"{self.path.name} has changed or gone since it was opened. Reload the model."
        )


class _Stream(io.RawIOBase):
    def __init__(self, file: DataFile) -> None:
        self._file, self._at = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (at := offset + (0, self._at, self._file.size)[whence]) < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(self._at, len(buffer))
        buffer[: len(data)] = data
        self._at += len(data)
        return len(data)


def _no_permission(name: str) -> str:
    return f"{name} cannot be read: permission denied. Check the permissions of the file and its folder."


def _outside(location: str) -> str:
    return f"{location} is outside the model's folder, so it is never read."


def limit_output(new: Path, sources: Iterable[Path]) -> None:
    """Make an output as private as its sources. The mode of an address's record says nothing of its model."""
    from viewer.atomic import limit_access

    limit_access(new, (file_of(source) for source in sources if not is_remote(source)))


def data_path(model: Path, location: str) -> Path:
    """Return the path that a data file's location means. See `relative_location` for whether it is safe."""
    return model.parent / _normalised(location)


def _normalised(location: str) -> str:
    return posixpath.normpath(location.replace("\\", "/"))


def relative_location(location: str) -> str | None:
    """Normalise a data file's location, or return None if it is absolute or leaves its folder."""
    relative = _normalised(location)
    return None if PureWindowsPath(relative).anchor or relative.split("/")[0] == ".." else relative


class ExternalFiles:
    def __init__(self, folder: Path, *, confine: bool, packed: Mapping[str, DataFile] | None = None) -> None:
        """Look for files in `packed` (the other members of the model's archive), and then in `folder`."""
        self._packed, self._is_packed = packed or {}, packed is not None
        self._folder = folder
        self._confine = confine
        self._found: dict[str, DataFile | str] = {}
        self.missing: dict[str, None] = {}
        """The locations that are absent, unreadable or too short, in order of first use."""
        self.forbidden: set[str] = set()
        """The missing locations that this user has no permission to read."""

    def find(self, location: str) -> DataFile | str:
        """Return the file at a location, or a message that says why it cannot be read."""
        if location not in self._found:
            self._found[location] = self._look_for(location)
        return self._found[location]

    def with_files(self, files: Mapping[str, DataFile]) -> ExternalFiles:
        """Return a copy that also finds these files, by their locations."""
        other = copy.copy(self)
        other._found = {**self._found, **files}
        return other

    def expect(self, locations: Iterable[str]) -> None:
        """Announce locations that `find` will be asked for, so that a server can be asked for all at once."""

    def beside(self, name: str) -> tuple[str, DataFile] | None:
        """Find a file that the model does not need, such as config.json, and return its location too.

        The Hugging Face Hub keeps models in a folder named `onnx`, so from there the folder above counts.
        """
        if self._is_packed:
            found = ((place, self._packed[place]) for place in (name, f"../{name}") if place in self._packed)
            return next(found, None)
        folders = {name: self._folder}
        if self._folder.name == HUB_FOLDER:
            folders[f"../{name}"] = self._folder.parent
        for place, folder in folders.items():
            if isinstance(file := ExternalFiles(folder, confine=self._confine).find(name), DataFile):
                return place, file
        return None

    def _look_for(self, location: str) -> DataFile | str:
        if not location or "\0" in location:
            return "The model does not give a usable name for the file that holds this tensor."
        if (relative := relative_location(location)) is None:
            return _outside(location)
        if relative in self._packed:
            return self._packed[relative]
        return self._in_folder(location, relative)

    def _in_folder(self, location: str, relative: str) -> DataFile | str:
        path = self._folder / relative
        try:
            if self._confine and not path.resolve().is_relative_to(self._folder.resolve()):
                return _outside(location)
            status = path.stat()
            if stat.S_ISREG(status.st_mode):
                path.open("rb").close()  # A file can be listed by a user who may not read it.
                return DataFile.of(path, status)
        except PermissionError:
            self.missing[location] = None
            self.forbidden.add(location)
            return _no_permission(location)
        except (OSError, RuntimeError, ValueError):
            pass
        self.missing[location] = None
        return f"{location} is missing. Put it beside the model."
