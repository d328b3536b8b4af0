"""Real servers and commands that can be stopped at a chosen moment, and what they leave behind."""

import glob
import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import numpy as np
import psutil

from tests import build
from tests.serving import ROOT, SIGNED_IN, TOKEN, eventually, has_ended, running_server

_STALLING = """
from viewer.supervisor import parent
parent._BOOT = parent._BOOT.replace("from viewer", "import tests.faults.stalls; from viewer")
from viewer.cli import main
raise SystemExit(main())
"""
_COMMAND = [sys.executable, "-c", _STALLING]
_FORM = {"Content-Type": "multipart/form-data; boundary=cut"}


def heavy(seed=1):
    """4 MB of weights."""
    weight = build.tensor("w", np.random.default_rng(seed).random((1024, 1024)))
    nodes = [build.node("MatMul", "x w", "y", "matmul")]
    return build.model(nodes, [build.port("x", (1, 1024))], initializers=[weight])


def form(content):
    head = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="m.onnx"\r\n\r\n'
    return head + content + b"\r\n--cut--\r\n"


class Rig:
    """Has a store, a system temporary folder and a folder for output, all its own."""

    def __init__(self, folder):
        self.store, self.temporary, self.out, self._stall = (
            folder / name for name in ("data", "tmp", "out", "stall")
        )
        for each in (self.temporary, self.out, self._stall):
            each.mkdir()
        self.environment = {"TMPDIR": str(self.temporary), "STALL": str(self._stall), "VIEWER_TOKEN": TOKEN}
        self.server = None

    @contextmanager
    def serving(self, *paths):
        with running_server(*paths, data_dir=self.store, env=self.environment, command=_COMMAND) as server:
            self.server = server
            yield server

    @contextmanager
    def running(self, *words, **options):
        """In a process group of its own, as under a shell."""
        with subprocess.Popen(
            [*_COMMAND, *map(str, words)],
            cwd=ROOT,
            env=os.environ | self.environment,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **{"stdout": subprocess.DEVNULL} | options,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def arm(self):
        (self._stall / "armed").touch()

    def await_stall(self):
        eventually((self._stall / "stalled").exists)
        (self._stall / "stalled").unlink()

    def disarm(self):
        (self._stall / "armed").unlink()

    def send(self, method, path, body=None, headers=None):
        """The connection, whose answer is not read yet."""
        connection = HTTPConnection("127.0.0.1", self.server.port, timeout=60)
        content = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, path, content, SIGNED_IN | (headers or {}))
        return connection

    def ask(self, *request):
        return answer(self.send(*request))

    def upload(self, content):
        return self.ask("POST", "/api/models", form(content), _FORM)

    def send_most_of(self, content, path="/api/models"):
        """Leaves the last bytes out. Returns the connection, and those."""
        body = form(content)
        return self.send("POST", path, body[:-1000], _FORM | {"Content-Length": str(len(body))}), body[-1000:]

    def listed(self):
        models, shares = self.ask("GET", "/api/models")[1]["models"], self.ask("GET", "/api/shares")[1]
        return sorted(each["id"] for each in models), [each["secret"] for each in shares["shares"]]

    def stored(self):
        """Every file and folder that the store holds for a model, and every model's row."""
        with closing(sqlite3.connect(self.store / "store.sqlite", timeout=30)) as database:
            rows = database.execute("SELECT id FROM models ORDER BY id").fetchall()
        # Unlike Path.rglob, this passes over a folder that goes meanwhile.
        return sorted(glob.glob("*/**/*", root_dir=self.store, recursive=True)), rows  # noqa: PTH207

    def await_nothing_left(self, processes):
        eventually(lambda: all(has_ended(each.pid) for each in processes), 10)
        eventually(lambda: not any(self.temporary.iterdir()), 10)


def answer(connection):
    with closing(connection):
        response = connection.getresponse()
        content = response.read()
        is_json = response.getheader("Content-Type") == "application/json"
        return response.status, json.loads(content) if is_json else content


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)
