"""A shared copy's note of where its original's bytes were: the one thing that the copy cannot tell."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.errors import ViewerError

if TYPE_CHECKING:
    from viewer.analysis.cost.answers import Bytes

_NAME = "original.sizes"
_HEAD = re.compile(rb"copy (\d{1,19}) original (\d{1,19})\n")
"""The copy's size ties the note to it. The tree follows, as JSON."""


def write_original(copy: Path, sizes: Bytes) -> None:
    from msgspec.json import encode

    try:
        head = f"copy {copy.stat().st_size} original {sizes.files[0].bytes}\n"
        with copy.with_name(_NAME).open("xb") as file:
            file.write(head.encode() + encode(sizes))
    except FileExistsError:
        pass  # The model has a file of that name, and its link will show the copy's own sizes.
    except OSError as error:
        message = f"The copy of {copy.name} cannot be written: {error.strerror}. Check the disk."
        raise ViewerError("cannot_write", message) from None


def original_file_size(copy: Path) -> int | None:
    """None for any other model. It reads one line, since the first picture waits."""
    try:
        with copy.with_name(_NAME).open("rb") as file:
            head = _HEAD.fullmatch(file.readline(64))
        return int(head[2]) if head and int(head[1]) == copy.stat().st_size else None
    except OSError:
        return None


def original_tree(copy: Path) -> Bytes | None:
    import msgspec

    from viewer.analysis.cost.answers import Bytes

    if original_file_size(copy) is None:
        return None
    try:
        sizes = msgspec.json.decode(copy.with_name(_NAME).read_bytes().partition(b"\n")[2], type=Bytes)
    except (OSError, msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    return sizes if sizes.files else None
