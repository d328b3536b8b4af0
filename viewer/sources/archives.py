"""Unpack a zip, tar or gzip file.

All members are written into one temporary file that has no name. So a member's name is never used as a path
on disk, and the system frees the space even if the process is killed.
"""

from __future__ import annotations

import gzip
import lzma
import mmap
import os
import stat
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from viewer.errors import ViewerError
from viewer.heartbeat import send_heartbeat
from viewer.settings import MEGABYTE, Settings
from viewer.sources.files import DataFile, relative_location
from viewer.sources.sniff import HEAD, explain, sniff

_PEEK = 4 * MEGABYTE
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError),
    # These come from an invalid name, offset or version in a header.
    *(ValueError, OverflowError, NotImplementedError),
)
_UTF8_NAME = 0x800


@dataclass(frozen=True)
class ArchiveMember(DataFile):
    """A ByteSource for one unpacked member. Its bytes begin at `start` in the archive's temporary file."""

    unpacked = True
    on_disk = False

    archive: Archive
    start: int

    def _read(self, offset: int, length: int) -> bytes:
        self.archive.file.seek(self.start + offset)
        return self.archive.file.read(max(0, min(length, self.size - offset)))

    def _map(self) -> mmap.mmap:
        return mmap.mmap(self.archive.file.fileno(), self.size, access=mmap.ACCESS_READ, offset=self.start)


class Archive:
    def __init__(self, packed: DataFile, kind: str, accepts: Callable[[str, bytes], bool]) -> None:
        """`accepts` tells from a kind and first bytes whether a lone compressed file is worth unpacking."""
        self._accepts = accepts
        self.members: dict[str, DataFile] = {}
        """The regular files, by their path in the archive. Links and paths that escape it are skipped."""
        self._path, self._revision = packed.path, packed.revision
        self._limits = Settings.from_environment()
        self._unpacked = 0
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        close = weakref.finalize(self, self.file.close)
        try:
            with packed.path.open("rb") if packed.on_disk else packed.stream() as stream:
                {"zip": self._unzip, "gzip": self._gunzip, "tar": self._untar}[kind](stream)
            self.file.flush()
        except _DAMAGE:
            close()
            raise self._refusal("is a damaged archive, or is cut short. Download or pack it again.") from None
        except BaseException:
            close()
            raise

    def _unzip(self, stream: IO[bytes]) -> None:
        with zipfile.ZipFile(stream) as archive:
            entries = archive.infolist()
            if framework := _framework([entry.filename for entry in entries]):
                raise ViewerError("unreadable", explain(self._path.name, framework))
            self._allow(sum(entry.file_size for entry in entries), len(entries))
            for entry in entries:
                if entry.filename[-1:] in ("", "/") or stat.S_ISLNK(entry.external_attr >> 16):
                    continue
                try:
                    content = archive.open(entry)
                except RuntimeError:
                    why = "has a password" if entry.flag_bits & 1 else "uses a compression that is not read"
                    raise self._refusal(f"{why}. Unpack it and open the model inside.") from None
                with content:
                    self._add(_zip_name(entry), content, entry.file_size)

    def _gunzip(self, stream: IO[bytes]) -> None:
        with gzip.open(stream) as content:
            kind = sniff(head := content.read(HEAD))
            if kind == "tar":
                stream.seek(0)
                self._untar(stream)
                return
            if not self._accepts(kind, head):
                raise ViewerError("unreadable", explain(f"The file in {self._path.name}", kind))
            content.seek(0)
            self._add(self._path.stem, content, _PEEK)  # type: ignore[arg-type]

    def _untar(self, stream: IO[bytes]) -> None:
        with tarfile.open(fileobj=stream, mode="r:*", encoding="utf-8") as archive:
            declared = 0
            for count, entry in enumerate(archive, 1):
                declared += entry.size
                self._allow(declared, count)
                if entry.isreg() and (content := archive.extractfile(entry)):
                    self._add(entry.name, content, entry.size)
            # gzip verifies its checksum only when the stream is read to the end.
            while archive.fileobj and (rest := archive.fileobj.read(MEGABYTE)):
                declared += len(rest)
                self._allow(declared - MEGABYTE)

    def _add(self, name: str, content: IO[bytes], likely_size: int) -> None:
        if (inside := relative_location(name)) is None:
            return
        start = self.file.seek(0, os.SEEK_END)
        if likely_size > MEGABYTE:
            # A member must start at a page boundary to be memory-mapped.
            start = self.file.seek(start + -start % mmap.ALLOCATIONGRANULARITY)
        size = 0
        while chunk := content.read(MEGABYTE):
            size += len(chunk)
            self._allow(self._unpacked + size)
            self.file.write(chunk)
            send_heartbeat()
        self._unpacked += size
        self.members[inside] = ArchiveMember(Path(inside), size, self._revision, self, start)

    def _allow(self, size: int, count: int = 0) -> None:
        if size > self._limits.unpacked_mb * MEGABYTE:
            raise self._refusal(
                f"unpacks to more than {self._limits.unpacked_mb:,} MB, which is the limit. "
                "Unpack it and open the model inside, or raise VIEWER_UNPACKED_MB."
            )
        if count > self._limits.files:
            raise self._refusal(
                f"holds more than {self._limits.files:,} files, which is the limit. "
                "Unpack it and open the model inside, or raise VIEWER_FILES."
            )

    def _refusal(self, predicate: str) -> ViewerError:
        return ViewerError("unreadable", f"{self._path.name} {predicate}")


def peek(path: Path, kind: str, suffixes: tuple[str, ...]) -> Iterator[tuple[str, bytes]]:
    """Yield the name and first bytes of the members that can be read without unpacking much.

    In a zip, those with the `suffixes` come first.
    """
    try:
        if kind == "zip":
            with zipfile.ZipFile(path) as zipped:
                names = sorted(zipped.namelist(), key=lambda name: not name.lower().endswith(suffixes))
                for name in names[:50]:
                    with zipped.open(name) as member:
                        yield name, member.read(HEAD)
            return
        if kind == "gzip":
            with gzip.open(path) as content:
                if sniff(head := content.read(HEAD)) != "tar":
                    yield path.stem, head
                    return
        with tarfile.open(path, "r:*") as archive:
            for entry in archive:
                if entry.isreg() and (file := archive.extractfile(entry)):
                    yield entry.name, file.read(HEAD)
                if entry.offset_data + entry.size > _PEEK:
                    return
    except (*_DAMAGE, OSError, RuntimeError):
        return


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """Decode a member's name. macOS and Linux tools write UTF-8 names without setting the UTF-8 flag."""
    try:
        return entry.filename if entry.flag_bits & _UTF8_NAME else entry.filename.encode("cp437").decode()
    except UnicodeError:
        return entry.filename


def _framework(paths: list[str]) -> str | None:
    """Return the kind of file if this zip is another framework's model format, or else None."""
    names = {path.rpartition("/")[2] for path in paths}
    if any(name.lower().endswith(".onnx") for name in names):
        return None
    if names & {"data.pkl", "archive_format"} or any("/.data/" in path for path in paths):
        return "pytorch"
    if "model.weights.h5" in names or {"metadata.json", "config.json"} <= set(paths):
        return "keras"
    return "numpy" if names and all(name.endswith(".npy") for name in names) else None
