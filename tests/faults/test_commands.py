"""Commands that are interrupted or killed."""

import os
import signal

import pytest

from tests import build
from tests.faults.rig import descendants, heavy
from tests.serving import eventually
from tests.web.test_run_routes import endless

STOPS = [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)]


def stop(rig, command, number, status):
    processes = descendants(command)
    os.killpg(command.pid, number)
    assert (command.wait(10), command.stderr.read()) == (status, "")
    rig.await_nothing_left(processes)


@pytest.mark.parametrize(("number", "status", "named"), [(*STOPS[0], "yes"), (*STOPS[1], "")])
def test_an_edit_stopped_in_mid_save_leaves_the_earlier_file(rig, tmp_path, number, status, named):
    (output := rig.out / "out.onnx").write_bytes(b"earlier")
    rig.environment["NO_NAMELESS_FILES"] = named
    rig.arm()
    with rig.running("edit", build.save(heavy(), tmp_path), "--store-shapes", "-o", output) as command:
        rig.await_stall()
        stop(rig, command, number, status)
    assert {file: file.read_bytes() for file in rig.out.iterdir()} == {output: b"earlier"}


@pytest.mark.parametrize(("number", "status"), STOPS)
def test_a_stopped_run_leaves_nothing(rig, tmp_path, number, status):
    with rig.running("run", build.save(endless(), tmp_path), "-o", rig.out / "out.npz") as command:
        eventually(lambda: any(rig.temporary.glob("*/model.onnx")) and any(rig.out.iterdir()))
        stop(rig, command, number, status)
    assert list(rig.out.iterdir()) == []
