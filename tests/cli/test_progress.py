"""Progress appears only on a terminal, and never changes what a command prints."""

import os
import select
import subprocess
import sys

import pytest

from tests.serving import ROOT

pty = pytest.importorskip("pty")

# `viewer info`, replaced by a command that works until the test lets it end.
_COMMAND = """
import sys
from viewer.cli import info, main, output, progress

def run(*_):
    progress.report("[bold]node[/x] :smile: \\x1b]0;title\\x07", 0.5)
    sys.stdin.read()
    output.print_message("a note")
    output.print_text(f"rich: {'rich' in sys.modules}")
    return 0

progress._DELAY_SECONDS = 0
info.run = run
sys.exit(main(["info", "m.onnx"]))
"""


def start(stderr):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
    env = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    return subprocess.Popen([sys.executable, "-c", _COMMAND], cwd=ROOT, env=env, **pipes)


def read_until(terminal, wanted):
    shown = b""
    while wanted not in shown:
        assert select.select([terminal], [], [], 60)[0], shown
        shown += os.read(terminal, 65536)
    return shown


def test_a_terminal_shows_progress_and_a_models_text_stays_text():
    terminal, stderr = pty.openpty()
    with start(stderr) as command:
        shown = read_until(terminal, b"50%")
        command.stdin.close()
        shown += read_until(terminal, b"a note")
        assert command.stdout.read() == b"rich: True\n"
    os.close(terminal)
    os.close(stderr)
    assert rb"[bold]node[/x] :smile: \x1b]0;title\x07" in shown
    assert b"\x1b[2Ka note" in shown  # The line is erased first.


def test_a_pipe_gets_no_progress_and_rich_is_not_imported():
    assert start(subprocess.PIPE).communicate(b"", timeout=120) == (b"rich: False\n", b"a note\n")
