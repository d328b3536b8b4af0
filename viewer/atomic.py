"""Write a file that the user named atomically, and keep the permissions of the file that it replaces."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from viewer.errors import ViewerError
from viewer.scratch import removed_if_killed

_ACL = "system.posix_acl_access"


def cannot_write(path: Path, reason: str | OSError) -> ViewerError:
    if isinstance(reason, OSError):
        reason = f"{reason.strerror or reason}. Check the folder and the free space"
    return ViewerError("cannot_write", f"{path.name} cannot be written: {reason}.")


def is_read_only(path: Path) -> bool:
    """Return whether an existing file is read-only.

    The mode is checked too, because root may write anything.
    """
    return path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK))


def check_destination(path: Path) -> None:
    """Raise ViewerError unless a file can be written at this path. Call this before long work."""
    try:
        if path.exists() and not path.is_file():
            raise cannot_write(path, "it is a folder or a device. Name a file")
        if not path.parent.is_dir():
            raise cannot_write(path, f"there is no folder {path.parent}. Create it first")
        if is_read_only(path):
            raise cannot_write(path, "it is read-only. Choose another name, or make it writable")
    except OSError as error:
        raise cannot_write(path, error) from None


def is_one_of(files: Iterable[Path]) -> Callable[[Path], bool]:
    """Return a function that tests whether a path is one of these files, by any name. They need not exist."""
    places = {os.path.realpath(file) for file in files}
    present = list(filter(os.path.exists, places))  # Path.exists fails on a long name.
    return lambda path: (
        os.path.realpath(path) in places or (path.exists() and any(map(path.samefile, present)))
    )


@contextmanager
def staging_folder(destination: Path) -> Iterator[Path]:
    """Create a private, hidden folder beside the destination for unfinished files, and delete it on exit."""
    folder = destination.with_name(f".viewer-{secrets.token_hex(8)}.tmp")
    with removed_if_killed(folder):
        try:
            # On Windows, the files would inherit a restricted mode.
            folder.mkdir(mode=0o700 if os.name == "posix" else 0o777)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def new_file(path: Path) -> Iterator[BinaryIO]:
    """Open a new file for writing.

    Where the system allows, the file gets its name only when it is complete, so that a killed process leaves
    no large file behind.
    """
    try:
        number = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
    except (AttributeError, OSError):
        with path.open("xb") as output:
            yield output
        return
    with os.fdopen(number, "w+b") as nameless:
        yield nameless
        nameless.flush()
        try:
            # Python follows the link only when it is given a descriptor; with an absolute path any will do.
            os.link(f"/proc/self/fd/{number}", path, src_dir_fd=number)
        except OSError:
            nameless.seek(0)
            with path.open("xb") as output:
                shutil.copyfileobj(nameless, output)


def replace(staged: Path, destination: Path) -> None:
    """Move a finished file to its destination atomically."""
    check_destination(destination)
    sync(staged)
    copy_access(destination, staged)
    staged.replace(destination)
    sync_folder(destination.parent)


def sync(file: Path) -> None:
    with file.open("r+b") as opened:
        os.fsync(opened.fileno())


def sync_folder(folder: Path) -> None:
    """Flush a folder to disk where the system allows, so that renames keep their order after a power cut."""
    with suppress(OSError):
        number = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(number)
        finally:
            os.close(number)


def limit_access(new: Path, sources: Iterable[Path]) -> None:
    """Remove group and other permissions from a new file, if those users cannot read one of its sources."""
    for source in sources:
        with suppress(OSError):
            old, status = source.stat(), new.stat()
            group_reads = stat.S_IRGRP if old.st_gid == status.st_gid else stat.S_IROTH
            closed = (0 if old.st_mode & group_reads else 0o070) | (
                0 if old.st_mode & stat.S_IROTH else 0o007
            )
            if status.st_mode & closed:
                new.chmod(stat.S_IMODE(status.st_mode) & ~closed)


def copy_access(old: Path, new: Path) -> None:
    """Give the new file the owner, group, ACL and mode of the old file, if the old file exists."""
    if not old.exists():
        return
    status = old.stat()
    mode = stat.S_IMODE(status.st_mode) & 0o777
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(new, owner, group)
    if hasattr(os, "getxattr"):
        with suppress(OSError):
            try:
                os.setxattr(new, _ACL, os.getxattr(old, _ACL))
            except OSError as error:
                if error.errno == errno.ENODATA:  # The new file may have one from its folder.
                    os.removexattr(new, _ACL)
    if new.stat().st_gid != status.st_gid:
        mode &= 0o707 | (mode & 0o007) << 3  # A different group gets no more access than all other users had.
    with suppress(OSError):  # Some file systems have no modes.
        new.chmod(mode)
