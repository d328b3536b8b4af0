"""A limit on the size of files stands for a full disk. SQLite's own refusal is injected."""

import sqlite3
from pathlib import Path

import psutil
import pytest

from tests import build
from tests.faults.rig import descendants, heavy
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
            assert attempt()[1]["error"]["code"] in ("disk_full", "cannot_write")
            assert (rig.stored(), list(rig.temporary.iterdir())) == (stored, [])
        assert rig.ask("POST", f"{model}/scene")[0] == 200
        leave_room(server.process, psutil.RLIM_INFINITY)
        assert [attempt()[0] for attempt in attempts[:3]] == [201] * 3
        assert server.stderr() == ""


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
