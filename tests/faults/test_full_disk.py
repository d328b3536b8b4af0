"""A full disk: a limit on the size of files, a small mounted one, or SQLite's own refusal, injected."""

import errno
import os
import shutil
import sqlite3
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from tests import build
from tests.faults import rig as rig_module
from tests.faults.rig import descendants, heavy
from tests.serving import eventually
from viewer.errors import ViewerError
from viewer.store import Store

ROOM = 1 << 20


def leave_room(process, size):
    for each in (psutil.Process(process.pid), *descendants(process)):
        each.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))


def test_a_server_refuses_keeps_all_it_had_and_recovers(rig):
    content = heavy().SerializeToString()
    with rig.serving() as server:
        model = "/api/models/" + rig.upload(content)[1]["id"]
        stored = rig.stored()
        attempts = [
            lambda: rig.upload(content),
            lambda: rig.ask("POST", f"{model}/shares", {"weights": True}),
            lambda: rig.ask("POST", f"{model}/edits", {"edits": [{"edit": "store_shapes"}]}),
            lambda: rig.ask("GET", f"{model}/script"),
            lambda: rig.ask("GET", f"{model}/page.html?weights=1"),
        ]
        leave_room(server.process, ROOM)
        for attempt in attempts:
            status, answer = attempt()
            assert (status, answer["error"]["code"]) == (507, "disk_full")
            assert (rig.stored(), list(rig.temporary.iterdir())) == (stored, [])
        assert rig.ask("POST", f"{model}/scene")[0] == 200
        leave_room(server.process, psutil.RLIM_INFINITY)
        assert [attempt()[0] for attempt in attempts[:3]] == [201] * 3
        assert server.stderr() == ""


@pytest.mark.parametrize("limit", [0, 20_000])
def test_under_a_limit_below_the_databases_size_deleting_works(rig, limit):
    content = heavy().SerializeToString()
    with rig.serving() as server:
        model, twin = ("/api/models/" + rig.upload(content)[1]["id"] for _ in range(2))
        secret = rig.ask("POST", f"{model}/shares", {"weights": True})[1]["secret"]
        leave_room(server.process, limit)
        status, answer = rig.upload(content)
        assert (status, answer["error"]["code"]) == (507, "disk_full")
        assert "ulimit -f" in answer["error"]["message"]
        assert rig.ask("DELETE", model)[0] == 200
        assert [rig.ask("GET", path)[0] for path in (model, f"/s/{secret}", "/health")] == [404, 404, 200]
        assert rig.ask("GET", f"{twin}/download") == (200, content)
        assert rig.ask("DELETE", twin)[0] == 200
        assert rig.listed() == ([], [])
        assert sum(file.stat().st_size for file in rig.store.glob("*/**/*") if file.is_file()) == 0
    with rig.serving():
        eventually(lambda: rig.stored() == ([], []))


def test_a_run_says_that_the_store_is_full(rig):
    with rig.serving() as server:
        model = "/api/models/" + rig.upload(heavy().SerializeToString())[1]["id"]
        leave_room(server.process, 0)
        task = f"{model}/tasks/" + rig.ask("POST", f"{model}/runs")[1]["id"]
        eventually(lambda: rig.ask("GET", task)[1].get("state") != "running")
        assert rig.ask("GET", task)[1]["error"]["code"] == "disk_full"


@contextmanager
def small_disk(folder, size="1m"):
    folder.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], capture_output=True
    ).returncode:
        pytest.skip("needs the right to mount")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def test_on_a_disk_without_a_free_byte_a_run_says_so_and_deleting_makes_room(rig):
    content = heavy().SerializeToString()
    with small_disk(rig.store, "6m"), rig.serving():
        model = "/api/models/" + rig.upload(content)[1]["id"]
        for path, body in (("shares", {"weights": True}), ("edits", {"edits": [{"edit": "store_shapes"}]})):
            status, answer = rig.ask("POST", f"{model}/{path}", body)
            assert (status, answer["error"]["code"]) == (507, "disk_full")
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            (rig.store / "filler").write_bytes(content)
        task = f"{model}/tasks/" + rig.ask("POST", f"{model}/runs")[1]["id"]
        eventually(lambda: rig.ask("GET", task)[1].get("state") != "running")
        assert rig.ask("GET", task)[1]["error"]["code"] == "disk_full"
        assert rig.ask("DELETE", model)[0] == 200
        assert rig.stored() == ([], [])
        assert shutil.disk_usage(rig.store).free >= len(content)


@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize("fault", ["full", "read-only", "ulimit"])
def test_models_open_without_room_in_the_store(rig, tmp_path, monkeypatch, fault, is_new):
    def remount(mode):
        subprocess.run(["mount", "-o", f"remount,{mode}", rig.store], check=True)

    path = build.save(heavy(), tmp_path)
    rig.environment["PYTHONDONTWRITEBYTECODE"] = "1"
    with ExitStack() as stack:
        if fault != "ulimit":
            stack.enter_context(small_disk(rig.store))
        if not is_new:
            Store(rig.store)
        if fault == "full":
            with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
                (rig.store / "filler").write_bytes(bytes(2 * ROOM))
        elif fault == "read-only":
            remount("ro")
        else:
            limited = ["sh", "-c", 'ulimit -S -f 8; exec "$@"', "sh", *rig_module._COMMAND]
            monkeypatch.setattr(rig_module, "_COMMAND", limited)
        with rig.serving(path):
            listed = rig.listed()
        with rig.serving(path) as server:
            assert rig.listed() == listed
            [model] = listed[0]
            pair = rig.ask("POST", "/api/comparisons", {"old": model, "new": model})[1]["id"]
            assert [rig.ask("POST", f"/api/models/{each}/scene")[0] for each in (model, pair)] == [200, 200]
            assert rig.ask("POST", f"/api/models/{model}/shares")[0] == 507
            if fault == "read-only":
                remount("rw")
            (rig.store / "filler").unlink(missing_ok=True)
            leave_room(server.process, psutil.RLIM_INFINITY)
            assert rig.ask("POST", f"/api/models/{model}/shares")[0] == 201
            rig.ask("POST", f"/api/models/{pair}/scene")
            eventually(lambda: (pair,) in rig.stored()[1])
        assert [side.id for side in Store(rig.store).get(pair).sides] == [model, model]


@pytest.mark.parametrize("words", [("edit", "--store-shapes", "out.onnx"), ("export", "--flat", "out.svg")])
def test_a_command_says_so_and_leaves_the_earlier_file(rig, tmp_path, words):
    def limit():
        psutil.Process().rlimit(psutil.RLIMIT_FSIZE, (100, 100))

    (output := rig.out / words[2]).write_bytes(b"earlier")
    rig.environment["PYTHONDONTWRITEBYTECODE"] = "1"
    with rig.running(*words[:2], build.save(heavy(), tmp_path), "-o", output, preexec_fn=limit) as command:
        [line] = command.stderr.read().splitlines()
        assert command.wait() == 2
    assert f"{output.name} cannot be written: File too large" in line
    assert {file: file.read_bytes() for file in rig.out.iterdir()} == {output: b"earlier"}


def test_output_to_a_full_disk_is_one_plain_message(rig, tmp_path):
    path = build.save(heavy(), tmp_path)
    with Path("/dev/full").open("wb") as full, rig.running("info", path, stdout=full) as command:
        [line] = command.stderr.read().splitlines()
        assert (command.wait(), line.startswith("viewer: The disk is full")) == (2, True)


def test_deleting_makes_room_even_if_the_database_has_none(tmp_path, monkeypatch):
    store = Store(tmp_path)
    entries = []
    for content in (b"small", b"large"):
        with store.upload() as upload:
            model = upload.write("m.onnx", [content])
            upload.seal()
            entries.append(upload.publish(model))

    class Cramped(sqlite3.Connection):
        def execute(self, statement, *values):
            files = filter(Path.is_file, tmp_path.rglob("*"))
            is_write = statement.startswith(("INSERT", "UPDATE", "DELETE"))
            if is_write and any(file.read_bytes() == b"large" for file in files):
                error = sqlite3.OperationalError("database or disk is full")
                error.sqlite_errorname = "SQLITE_FULL"
                raise error
            return super().execute(statement, *values)

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *given, **more: connect(*given, factory=Cramped, **more))
    with pytest.raises(ViewerError, match="is full"), store.upload():
        pass
    store.remove(entries[1])
    assert [entry.path.read_bytes() for entry in store.recent()] == [b"small"]
