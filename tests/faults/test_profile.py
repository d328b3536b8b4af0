"""A profile that runs out of room or memory names the cause and the setting."""

import subprocess
import sys

import pytest

from tests.build import model, node, port, save, tensor
from tests.serving import VIEWER, run_viewer
from tests.small_models import chain

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")


def test_no_room_for_the_profile(tmp_path):
    path = chain(tmp_path / "m.onnx", "Sin", "Cos")
    command = ["prlimit", "--fsize=20000", *VIEWER, "profile", path, "--runs", "200"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, "TMPDIR" in done.stderr) == (2, True), done.stderr
    assert "ulimit -f" in done.stderr
    assert "end_profiling" not in done.stderr


def test_no_memory_for_the_run(tmp_path):
    nodes = [
        node("ReduceMax", "x", "most", keepdims=0),
        node("Mul", "most large", "scaled"),
        node("Cast", "scaled", "size", to=7),
        node("Expand", "most size", "y"),
    ]
    path = save(model(nodes, [port("x", [64])], "y", [tensor("large", [4e9])]), tmp_path)
    done = run_viewer("profile", path, env={"VIEWER_WORKER_MEMORY_MB": "1500"})
    assert (done.returncode, "VIEWER_WORKER_MEMORY_MB" in done.stderr) == (2, True), done.stderr
