"""Writes a model or a script together with its side file (its external data file or weights file)."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from viewer import atomic
from viewer.edit.pieces import ByteRange, Piece, size, write
from viewer.edit.side_files import SideNames, SidePlan
from viewer.errors import ViewerError
from viewer.formats.onnx import Source
from viewer.sources.files import DataFile, data_path, limit_output

_UNSYNCED_BYTES = 1 << 30
_LOCK_SECONDS = 30


def write_output(
    path: Path,
    content: Callable[[str], list[Piece]],
    side: list[Piece],
    names: SideNames,
    sources: list[Source],
    approve: Callable[[Path], None] | None = None,
) -> list[Path]:
    """Write the output and its side file, and return their paths in that order.

    At every moment, `path` holds either the old output or the new one, each with its own side file. `content`
    returns the output's bytes for a given side file name. `approve` receives the output while both files are
    still in a hidden folder, and may raise an error to reject it.
    """
    with atomic.staging_folder(path) as folder:
        first_name = names.first().name
        originals = [source.path for source in sources]
        originals += [data_path(source.path, each) for source in sources for each in source.data_locations]

        def stage(name: str, pieces: list[Piece]) -> Path:
            limit_output(file := _stage(folder / name, pieces), originals)
            return file

        staged = stage(path.name, content(first_name))
        staged_side = stage(first_name, side) if side else None
        if approve:
            approve(staged)

        def naming(place: Path) -> Path:
            if place.name == first_name:
                return staged
            return stage(f"{place.name}~", content(place.name))

        # List the folder only now, because it may have changed during the work above.
        with _locked(path.parent):
            plan = names.plan(needs_name=bool(side))
            if staged_side:
                files = [path, _put_both(path, naming, staged_side, plan)]
            else:
                atomic.replace(staged, path)
                files = [path]
            for old in plan.owned:
                if old not in files:
                    with suppress(OSError):
                        old.unlink()
    return files


def _put_both(path: Path, naming: Callable[[Path], Path], side: Path, plan: SidePlan) -> Path:
    """Move the output and its side file into place, and return the side file's path.

    Two files cannot be replaced atomically. So if the old output reads the wanted name, the new output is
    first installed with the spare name, and is then replaced by a version that reads the wanted name.
    """
    final = naming(plan.wanted)
    first = final if plan.spare == plan.wanted else naming(plan.spare)
    _set_access(side, path, plan)
    _put_pair(first, path, side, plan.spare)
    if plan.spare == plan.wanted:
        return plan.wanted
    try:
        plan.wanted.unlink(missing_ok=True)
        _put_pair(final, path, _copy(plan.spare, side), plan.wanted)
    except (OSError, ViewerError):
        return plan.spare  # The new output is already complete with the spare name.
    with suppress(OSError):
        plan.spare.unlink()
    return plan.wanted


def _put_pair(staged: Path, path: Path, side: Path, free: Path) -> None:
    try:
        side.replace(free)
        atomic.sync_folder(free.parent)
        atomic.replace(staged, path)
    except BaseException:
        if staged.exists() and not side.exists():
            free.unlink(missing_ok=True)
        raise


def _set_access(side: Path, output: Path, plan: SidePlan) -> None:
    """Give the side file no wider access than the old output and the old side files have."""
    if plan.wanted.exists():
        atomic.copy_access(plan.wanted, side)
        return
    atomic.copy_access(output, side)
    for old in plan.read:
        with suppress(OSError):
            side.chmod(side.stat().st_mode & (old.stat().st_mode | 0o700) & 0o777)


def _copy(file: Path, name: Path) -> Path:
    """Copy a file. A hard link is faster, but onnx rejects hard-linked data, and a kill could leave one."""
    source = DataFile.of(file, file.stat())
    _stage(name, [ByteRange(source, 0, source.size)])
    atomic.copy_access(file, name)
    return name


def _stage(path: Path, pieces: list[Piece]) -> Path:
    """Write a file and sync it regularly, because one long sync at the end would look like a hung worker."""
    with atomic.new_file(path) as output:
        unsynced = 0
        for piece in pieces:
            write([piece], output)
            if (unsynced := unsynced + size([piece])) > _UNSYNCED_BYTES:
                os.fsync(output.fileno())
                unsynced = 0
    atomic.sync(path)
    return path


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Lock a folder so that two saves cannot mix their files. The wait is limited, as anyone can lock it."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                stack.callback(os.close, number := os.open(folder, os.O_RDONLY))
                for _ in range(_LOCK_SECONDS * 20):
                    with suppress(BlockingIOError):
                        fcntl.flock(number, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    time.sleep(0.05)
        yield
