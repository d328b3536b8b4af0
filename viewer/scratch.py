"""Temporary files that are deleted even when their process is killed."""

import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from viewer.errors import ViewerError

# The watcher's stdin closes when its parent ends. It deletes twice, because a worker may outlive that parent
# by a moment.
_WATCHER = """
import sys
sys.stdin.buffer.read()
import contextlib, os, shutil, time
for pause in (0.2, 0):
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    with contextlib.suppress(OSError):
        os.unlink(sys.argv[1])
    time.sleep(pause)
"""


@contextmanager
def removed_if_killed(path: Path) -> Iterator[None]:
    """Start a small watcher process that deletes the path if this process ends inside the block."""
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WATCHER, path],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # A signal to this process group must not reach the watcher.
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Create a private folder in the system's temporary folder, and delete it on exit."""
    with ExitStack() as stack:
        try:
            folder = Path(tempfile.gettempdir(), f"viewer-{secrets.token_hex(8)}")
            stack.enter_context(removed_if_killed(folder))
            folder.mkdir(mode=0o700)
        except OSError as error:
            message = f"No temporary folder can be made: {error.strerror}. Free some space, or set TMPDIR."
            raise ViewerError("cannot_write", message) from None
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder
