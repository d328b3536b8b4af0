"""Puts files that belong together in place: all of them, or none."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from viewer.edit.pieces import Piece, size, write
from viewer.scratch import removed_if_killed

_UNSYNCED_BYTES = 1 << 30


def write_together(files: Mapping[Path, list[Piece]], approve: Callable[[Path], None] | None = None) -> None:
    """The first file refers to the others, so it is never in place beside others that are not its own.

    `approve` gets that file while all lie in a hidden folder under their own names, and may raise.
    """
    with ExitStack() as stack:
        names = {path: _spare_name(path) for path in files}
        for name in names.values():
            stack.callback(name.unlink, missing_ok=True)
        opened = {path: stack.enter_context(_open(names[path], stack)) for path in files}
        for path, output in opened.items():
            _write_through(files[path], output)
        for path, output in opened.items():
            if not names[path].exists():
                _give_name(output, names[path])
            output.close()
        if approve:
            folder = _spare_name(first := next(iter(files)))
            stack.enter_context(removed_if_killed(folder))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            folder.mkdir(
                mode=0o700 if os.name == "posix" else 0o777
            )  # On Windows, files would keep its rights.
            names = {path: name.replace(folder / path.name) for path, name in names.items()}
            approve(names[first])
        for path, name in names.items():
            with suppress(OSError):
                shutil.copymode(path, name)
        _swap(names)


def _write_through(pieces: list[Piece], output: BinaryIO) -> None:
    """Waits for the disk as it goes: one long wait at the end would look like work that is stuck."""
    unsynced = 0
    for piece in pieces:
        write([piece], output)
        if (unsynced := unsynced + size([piece])) > _UNSYNCED_BYTES:
            os.fsync(output.fileno())
            unsynced = 0
    output.flush()
    os.fsync(output.fileno())


def _spare_name(path: Path) -> Path:
    return path.with_name(f".viewer-{secrets.token_hex(8)}.tmp")


def _open(name: Path, stack: ExitStack) -> BinaryIO:
    """Nameless where the system can, so that even a killed process leaves nothing."""
    try:
        return os.fdopen(os.open(name.parent, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
    except (AttributeError, OSError):
        stack.enter_context(removed_if_killed(name))
        return name.open("xb")


def _give_name(nameless: BinaryIO, name: Path) -> None:
    number = nameless.fileno()
    try:
        # Python follows the link only when it is given a descriptor; with an absolute path any will do.
        os.link(f"/proc/self/fd/{number}", name, src_dir_fd=number)
    except OSError:
        nameless.seek(0)
        with name.open("xb") as output:
            shutil.copyfileobj(nameless, output)


def _swap(names: Mapping[Path, Path]) -> None:
    old = {path: _spare_name(path) for path in names if len(names) > 1 and os.path.lexists(path)}
    moves = [*old.items(), *((name, path) for path, name in reversed(list(names.items())))]
    done: list[tuple[Path, Path]] = []
    try:
        for origin, place in moves:
            origin.replace(place)
            done.append((origin, place))
    except BaseException:
        for origin, place in reversed(done):
            place.replace(origin)
        raise
    for name in old.values():
        name.unlink()
