"""Runs the real `viewer` command for a test."""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

ROOT = Path(__file__).resolve().parents[1]
VIEWER = [sys.executable, "-m", "viewer"]
TOKEN = "the-token-of-the-tests-servers"
SIGNED_IN = {"Authorization": f"Bearer {TOKEN}"}
DEFAULT_TOKEN = {"VIEWER_TOKEN": ""}
"""As `env`, it lets a server make its own token, as it does for a user."""


@dataclass
class Server:
    url: str
    """Ends with a slash."""
    process: subprocess.Popen
    _stderr: IO[bytes]
    address: str = ""
    """As it was printed, with any path and the code that signs in."""

    @property
    def port(self):
        return int(self.url.rstrip("/").rpartition(":")[2])

    def stderr(self):
        self._stderr.seek(0)
        return self._stderr.read().decode(errors="replace")


@contextmanager
def running_server(
    *paths, data_dir=None, port=0, options=("--no-browser",), env=None, command=VIEWER, cwd=ROOT
):
    """`viewer serve PATHS` until the block ends. With `port=None` the command picks its default."""
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "stderr").open("a+b") as stderr:
        words = ["serve", *paths, "--data-dir", data_dir or Path(scratch, "data"), *options]
        words += [] if port is None else ["--port", port]
        with subprocess.Popen(
            [*command, *map(str, words)],
            cwd=cwd,
            env=os.environ | {"VIEWER_TOKEN": TOKEN} | (env or {}),
            stdout=subprocess.PIPE,
            stderr=stderr,
        ) as process:
            try:
                address = re.search(
                    r"(http://[^/\s]+/)\S*", process.stdout.readline().decode(errors="replace")
                )
                server = Server(address[1] if address else "", process, stderr, address[0] if address else "")
                assert address, f"The server did not start: {server.stderr()}"
                yield server
            finally:
                process.terminate()
                try:
                    process.wait(10)
                finally:
                    process.kill()


def run_viewer(*words, env=None):
    """Runs a command to its end."""
    return subprocess.run(
        [*VIEWER, *map(str, words)],
        cwd=ROOT,
        env=os.environ | {"VIEWER_TOKEN": TOKEN} | (env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


def signed_in_client(app):
    client = app.test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {app.extensions['viewer'].token}"
    return client


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.02)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
