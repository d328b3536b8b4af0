"""File names and streaming for responses that the browser saves."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from flask import Response

_LONGEST_FILE_NAME = 120
_PIECE = 1 << 20


def attachment(
    content: bytes | Iterator[bytes], content_type: str, stem: str, suffix: str, fallback: str = "model"
) -> Response:
    """Build a response that the browser saves as a file. The stem may be any text from a model."""
    name = (re.sub(r"[^\w.-]+", "_", stem[-_LONGEST_FILE_NAME:]).strip("._-") or fallback) + suffix
    plain = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)
    disposition = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}"
    return Response(content, content_type=content_type, headers={"Content-Disposition": disposition})


def pieces(file: Path) -> Iterator[bytes]:
    with file.open("rb") as content:
        while piece := content.read(_PIECE):
            yield piece


def zipped(files: list[Path], folder: Path) -> Iterator[bytes]:
    """Stream the files as a zip archive. It is not compressed, because weights hardly shrink."""
    import zipfile

    outlet = _Outlet()
    with zipfile.ZipFile(outlet, "w") as archive:
        for file in files:
            described = zipfile.ZipInfo.from_file(file, file.relative_to(folder), strict_timestamps=False)
            with archive.open(described, "w") as member:
                for piece in pieces(file):
                    member.write(piece)
                    yield outlet.drain()
    yield outlet.drain()


class _Outlet(io.RawIOBase):
    """A write buffer that cannot seek, which makes `zipfile` write the archive from front to back."""

    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: Any) -> int:
        self._written.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        written, self._written = self._written, []
        return b"".join(written)
