"""Writes a command's result and messages to stdout and stderr."""

import errno
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from viewer.cli import progress
from viewer.terminal import terminal_text

_C1_CONTROL = re.compile(rb"\xc2([\x80-\x9f])")
"""JSON encoders do not escape these control characters, and some terminals obey them."""


def set_up_streams() -> None:
    """Write UTF-8 to files and pipes. Windows would use a code page, which loses most scripts."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")


def print_json(content: bytes) -> None:
    """Print JSON as UTF-8, whatever the terminal's encoding is."""
    with _writing_to(sys.stdout):
        sys.stdout.buffer.write(_C1_CONTROL.sub(lambda found: b"\\u00%02x" % found[1][0], content))
        sys.stdout.buffer.write(b"\n")
        sys.stdout.buffer.flush()


def print_text(text: str) -> None:
    with _writing_to(sys.stdout):
        print("\n".join(map(terminal_text, text.rstrip("\n").split("\n"))), flush=True)


def print_report(report: str, *, as_json: bool) -> None:
    if as_json:
        print_json(report.encode())
    else:
        print_text(report)


def print_message(text: str) -> None:
    """Print an error, a warning or a note on stderr."""
    with _writing_to(sys.stderr):
        print(terminal_text(text), file=sys.stderr, flush=True)


def discard(stream: TextIO) -> None:
    """Drop what is left to write, or Python would fail to flush it again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def _writing_to(stream: TextIO) -> Iterator[None]:
    """Hide the progress line. Ignore a closed pipe, as with `| head`, so that the exit status is kept."""
    try:
        with progress.hidden():
            yield
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports EINVAL.
            raise
        discard(stream)
