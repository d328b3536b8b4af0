"""Failures that the user can act on. Anything else that is raised is a bug."""

import errno
import sys
from pathlib import Path

from viewer.terminal import terminal_text


class ViewerError(Exception):
    """A failure with a plain message that names the cause and the next step."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        """Escape the message for a terminal, because it may hold names from a model."""
        return terminal_text(self.message)


class FetchError(ViewerError):
    """Bytes could not be fetched from an address. Never treat them as missing or damaged data."""


def install_command(package: str) -> str:
    """Return the command that installs a package, without any local path in it.

    `scripts/serve` has its own environment, which a plain `pip` would miss.
    """
    if Path(sys.prefix) == Path(__file__).parents[1] / ".venv":
        pip = ".venv/Scripts/pip" if sys.platform == "win32" else ".venv/bin/pip"
        return f"{pip} install {package} (in the viewer's folder)"
    return f"pip install {package}"


def is_disk_full(error: BaseException) -> bool:
    """Return whether the error means a full disk, an exceeded disk quota or a file size limit."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return getattr(error, "sqlite_errorname", "") == "SQLITE_FULL"


def file_size_limit() -> int | None:
    """Return the file size limit in bytes that `ulimit -f` has set, or None."""
    if sys.platform == "win32":
        return None
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    return None if limit == resource.RLIM_INFINITY else limit


def no_room(disk: str = "The disk") -> ViewerError:
    cause, step = f"{disk} is full", "Free some space"
    if (limit := file_size_limit()) is not None:
        cause += f", or a file would pass the limit of {limit:,} bytes (ulimit -f)"
        step += " or raise the limit"
    return ViewerError("disk_full", f"{cause}, so this was not saved. {step}, then try again.")
