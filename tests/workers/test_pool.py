import json
import os
import subprocess
import sys

import psutil
import pytest

from tests.serving import ROOT, eventually, has_ended
from tests.small_models import chain, operators_in, with_external_weight
from tests.workers import troubles
from tests.workers.conftest import TROUBLED_BOOT
from viewer.errors import ViewerError
from viewer.queries import exports, viewing
from viewer.supervisor import parent as supervisor
from viewer.workers.pool import ModelRef

A, B = ModelRef("a"), ModelRef("b")


def failure_of(reply):
    with pytest.raises(ViewerError) as caught:
        reply.result()
    return caught.value


def test_noise_reaches_neither_the_pipe_nor_the_terminal(new_pool, capfd):
    assert new_pool().run(A, troubles.noisy()) == b"clean"
    assert capfd.readouterr() == ("", "")


def test_a_crash_costs_one_request_and_a_bug_not_even_the_process(new_pool):
    pool = new_pool()
    before, bug, after_bug, crash, after_crash = (
        pool.submit(A, query())
        for query in (troubles.pid, troubles.bug, troubles.pid, troubles.crash, troubles.pid)
    )
    assert "ZeroDivisionError" in failure_of(bug).message
    assert failure_of(crash).code == "worker_died"
    assert before.result() == after_bug.result() != after_crash.result()


def test_a_job_past_its_time_is_stopped(new_pool, tmp_path):
    pool = new_pool(worker_seconds=0.5)
    error = failure_of(pool.submit(A, troubles.wait_for(file=str(tmp_path / "never"))))
    assert error.code == "timed_out"
    assert "VIEWER_WORKER_SECONDS" in error.message


@pytest.mark.parametrize("by_kernel", {supervisor.KERNEL_LIMITS_MEMORY, False})
def test_a_job_past_its_memory_is_stopped(new_pool, monkeypatch, by_kernel):
    monkeypatch.setattr(supervisor, "KERNEL_LIMITS_MEMORY", by_kernel)
    pool = new_pool(worker_memory_mb=300)
    pid = int(pool.run(A, troubles.pid()))
    assert failure_of(pool.submit(A, troubles.hoard(megabytes=350))).code == "out_of_memory"
    assert has_ended(pid)


def test_the_slow_lane_does_not_delay_the_quick_one(new_pool, tmp_path):
    pool = new_pool()
    slow = pool.submit(A, troubles.wait_for(file=str(tmp_path / "go")), "background")
    assert pool.run(A, troubles.noisy()) == b"clean"
    assert not slow.wait(0)
    (tmp_path / "go").touch()
    assert slow.result() == b"done"


def test_a_model_that_makes_room_finishes_its_jobs_first(new_pool, tmp_path):
    pool = new_pool(open_models=1)
    pid = int(pool.run(A, troubles.pid()))
    unfinished = pool.submit(A, troubles.wait_for(file=str(tmp_path / "go")))
    pool.run(B, troubles.pid())
    assert not pool.is_open(A)
    (tmp_path / "go").touch()
    assert unfinished.result() == b"done"
    eventually(lambda: has_ended(pid))


def test_closing_fails_the_jobs_that_wait(new_pool, tmp_path):
    pool = new_pool()
    replies = [pool.submit(A, troubles.wait_for(file=str(tmp_path / "never"))) for _ in range(2)]
    pool.close(A)
    assert [failure_of(reply).code for reply in replies] == ["closed", "closed"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a worker ends when native code returns")
def test_a_worker_deep_in_native_code_dies_with_its_parent(tmp_path):
    started = tmp_path / "started"
    code = (
        "from viewer.workers import pool; from viewer.supervisor import parent\n"
        "from viewer.settings import Settings\n"
        "from tests.workers.troubles import hold_the_gil\n"
        f"parent._BOOT = {TROUBLED_BOOT!r}\n"
        f"pool.Pool(Settings()).run(pool.ModelRef('a'), hold_the_gil(started={str(started)!r}))"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT) as parent:
        try:
            eventually(started.exists)
            [worker] = psutil.Process(parent.pid).children()
        finally:
            parent.kill()
    eventually(lambda: has_ended(worker.pid))


def test_a_changed_file_is_never_served_stale(new_pool, tmp_path):
    pool, path = new_pool(), chain(tmp_path / "m.onnx", "Relu")

    def operators():
        return operators_in(json.loads(pool.run(ModelRef(str(path)), exports.model_json())))

    assert operators() == ["Relu"]
    before = path.stat()
    chain(path, "Tanh")
    if sys.platform != "win32":  # As `cp -p` leaves it: the same size and time.
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert operators() == ["Tanh"]
    path.write_bytes(path.read_bytes()[:30])
    with pytest.raises(ViewerError):
        operators()
    chain(path, "Abs", "Exp")
    assert operators() == ["Abs", "Exp"]


def test_data_files_that_go_and_come_are_noticed(new_pool, tmp_path):
    pool, target = new_pool(), ModelRef(str(with_external_weight(tmp_path / "m.onnx", "w.bin")))
    assert json.loads(pool.run(target, viewing.read()))["missing"] == []
    (tmp_path / "w.bin").rename(tmp_path / "away")
    assert json.loads(pool.run(target, viewing.read()))["missing"] == ["w.bin"]
    (tmp_path / "away").rename(tmp_path / "w.bin")
    assert json.loads(pool.run(target, viewing.read()))["missing"] == []
