"""The side files in which a shared copy records its original's byte tree, findings and configuration."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from viewer.errors import ViewerError

if TYPE_CHECKING:
    from viewer.cost.answers import Bytes
    from viewer.lint.recorded import Recorded
    from viewer.usage.facts import Facts

T = TypeVar("T")

_NAME = "original.sizes"
_FINDINGS = "original.findings"
_CONFIGURATION = "original.configuration"
_HEAD = re.compile(rb"copy (\d{1,19}) original (\d{1,19})\n")
"""The first line of a side file. The copy's size ties the file to that copy, and JSON follows."""


def write_original(copy: Path, sizes: Bytes, findings: list[Recorded] | None = None) -> None:
    _write(copy, _NAME, sizes.files[0].bytes, sizes)
    if findings is not None:
        _write(copy, _FINDINGS, sizes.files[0].bytes, findings)


def write_configuration(copy: Path, facts: Facts) -> None:
    """Keep what the card shows of the files beside the original. The files themselves are not shared."""
    if facts.facts:
        _write(copy, _CONFIGURATION, 0, facts)


def recorded_configuration(copy: Path) -> Facts | None:
    from viewer.usage.facts import Facts

    return _read(copy, _CONFIGURATION, Facts)


def _write(copy: Path, name: str, original_size: int, content: object) -> None:
    from msgspec.json import encode

    try:
        head = f"copy {copy.stat().st_size} original {original_size}\n"
        with copy.with_name(name).open("xb") as file:
            file.write(head.encode() + encode(content))
    except FileExistsError:
        pass  # The model has its own file of that name. Its link will show the copy's own figures.
    except OSError as error:
        message = f"The copy of {copy.name} cannot be written: {error.strerror}. Check the disk."
        raise ViewerError("cannot_write", message) from None


def original_file_size(copy: Path, name: str = _NAME) -> int | None:
    """Return the file size of a shared copy's original, or None for any other model.

    Only one line is read, because the first picture waits for it.
    """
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
    """Return the original's findings. A copy with weights, or one shared by an early version, has none."""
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
