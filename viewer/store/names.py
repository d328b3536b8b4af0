"""Make untrusted file names safe to store."""

import hashlib
import re
import sys
from pathlib import PurePosixPath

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
