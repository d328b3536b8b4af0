"""The time limit is for work that is stuck, not for work that is long."""

from queue import SimpleQueue
from types import SimpleNamespace

import numpy as np
import pytest

from tests.build import model, node, port, save, tensor
from tests.forms import zipped
from tests.workers import troubles
from viewer import heartbeat
from viewer.edit.draft import Draft
from viewer.edit.save import save as save_draft
from viewer.formats.onnx import read
from viewer.queries import exports
from viewer.queries.progress import Progress
from viewer.queries.session import Session
from viewer.supervisor import parent
from viewer.workers.pool import ModelRef

MEGABYTES = 24


def test_a_job_that_makes_heartbeat_outlasts_the_limit(new_pool, monkeypatch):
    now = [0]

    class SlowReplies(SimpleQueue):
        def get(self, timeout):
            reply = super().get(timeout=timeout)
            now[0] += 200
            return reply

    monkeypatch.setattr(parent, "SimpleQueue", SlowReplies)
    monkeypatch.setattr(parent, "time", SimpleNamespace(monotonic=lambda: now[0]))
    assert new_pool(worker_seconds=300).run(ModelRef("a"), troubles.plod(steps=4)) == b"done"
    assert now[0] == 5 * 200


@pytest.mark.parametrize("work", ["save", "script", "share", "unpack", "progress"])
def test_long_work_makes_heartbeat_all_the_way(work, tmp_path, monkeypatch):
    weight = tensor("w", np.zeros(MEGABYTES << 18))
    path = save(model([node("Add", "x w", "y")], [port("x", [1])], initializers=[weight]), tmp_path)
    beats = []
    monkeypatch.setattr(heartbeat, "listeners", [lambda: beats.append(1)])
    if work == "save":
        save_draft(Draft(read(path)), tmp_path / "out.onnx")
    elif work == "script":
        exports.script(path=str(tmp_path / "build.py")).answer(Session(path, False))
    elif work == "share":
        exports.stripped(path=str(tmp_path / "out.onnx"), weights=True, traces=False).answer(
            Session(path, False)
        )
    elif work == "unpack":
        path.write_bytes(zipped({"m.onnx": path.read_bytes()}))
        read(path)
    else:
        for step in range(MEGABYTES):
            Progress(str(tmp_path))(step / MEGABYTES, "Running")
    assert len(beats) >= MEGABYTES / 4
