"""What a shared copy cannot tell of its original: where the bytes were, and the findings."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from viewer.errors import ViewerError

if TYPE_CHECKING:
    from viewer.cost.answers import Bytes
    from viewer.lint.recorded import Recorded

T = TypeVar("T")

_NAME = "original.sizes"
_FINDINGS = "original.findings"
_HEAD = re.compile(rb"copy (\d{1,19}) original (\d{1,19})\n")
"""The copy's size ties the note to it. The tree, or the list of findings, follows as JSON."""


def write_original(copy: Path, sizes: Bytes, findings: list[Recorded] | None = None) -> None:
    _write(copy, _NAME, sizes.files[0].bytes, sizes)
    if findings is not None:
        _write(copy, _FINDINGS, sizes.files[0].bytes, findings)


def _write(copy: Path, name: str, original_size: int, content: object) -> None:
    from msgspec.json import encode

    try:
        head = f"copy {copy.stat().st_size} original {original_size}\n"
        with copy.with_name(name).open("xb") as file:
            file.write(head.encode() + encode(content))
    except FileExistsError:
        pass  # The model has a file of that name, and its link will show what the copy itself tells.
    except OSError as error:
        message = f"The copy of {copy.name} cannot be written: {error.strerror}. Check the disk."
        raise ViewerError("cannot_write", message) from None


def original_file_size(copy: Path, name: str = _NAME) -> int | None:
    """None for any other model. It reads one line, since the first picture waits."""
    try:
        with copy.with_name(name).open("rb") as file:
            head = _HEAD.fullmatch(file.readline(64))
        return int(head[2]) if head and int(head[1]) == copy.stat().st_size else None
    except OSError:
        return None


def original_tree(copy: Path) -> Bytes | None:
    from viewer.cost.answers import Bytes

    sizes = _read(copy, _NAME, Bytes)
    return sizes if sizes and sizes.files else None


def recorded_findings(copy: Path) -> list[Recorded] | None:
    """None also for a copy with weights, and for one that was shared before findings were recorded."""
    from viewer.lint.recorded import Recorded

    return _read(copy, _FINDINGS, list[Recorded])


def _read(copy: Path, name: str, kind: type[T]) -> T | None:
    import msgspec

    if original_file_size(copy, name) is None:
        return None
    try:
        return msgspec.json.decode(copy.with_name(name).read_bytes().partition(b"\n")[2], type=kind)
    except (OSError, msgspec.DecodeError, UnicodeError, RecursionError):
        return None
