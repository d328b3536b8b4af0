import hashlib
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.serving import ROOT
from viewer.errors import ViewerError
from viewer.store import Store
from viewer.store.names import DataFiles


def put(store, name, content):
    with store.upload() as upload:
        model = upload.write(name, [content])
        upload.seal()
        return upload.publish(model)


def kept_files(store):
    return [path for path in store.folder.rglob("*") if path.is_file() and path.name != "store.sqlite"]


def python(code, *arguments):
    prelude = "import sys, os, pathlib; from viewer.store import Store; store = Store(sys.argv[1])\n"
    command = [sys.executable, "-c", prelude + code, *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)


def test_a_path_keeps_its_id_which_is_random(tmp_path):
    path = tmp_path / "m.onnx"
    first, again, elsewhere = (Store(tmp_path / name).register([path])[0] for name in "aab")
    assert first.id == again.id != elsewhere.id
    assert first.path == path


def test_the_revision_follows_the_file(tmp_path):
    path = tmp_path / "m.onnx"
    [entry] = Store(tmp_path / "data").register([path])
    assert entry.size_and_revision() is None
    path.write_bytes(b"one")
    size, revision = entry.size_and_revision()
    path.write_bytes(b"longer")
    assert size == 3
    assert entry.size_and_revision()[1] != revision


def test_equal_uploads_are_kept_once_until_the_last_is_removed(tmp_path):
    store = Store(tmp_path)
    first, second = put(store, "a.onnx", b"same"), put(store, "b.onnx", b"same")
    assert first.path.samefile(second.path)
    assert first.path.samefile(tmp_path / "blobs" / hashlib.sha256(b"same").hexdigest())
    store.remove(first)
    assert Store(tmp_path).get(second.id).path.read_bytes() == b"same"
    store.remove(second)
    assert kept_files(store) == []


def test_an_unfinished_upload_is_invisible_and_leaves_nothing(tmp_path):
    store = Store(tmp_path)
    with store.upload() as upload:
        upload.write("m.onnx", [b"half"])
        upload.seal()
        Store(tmp_path).sweep()
        assert kept_files(store), "a living process's upload was swept"
        with pytest.raises(ViewerError):
            store.get(upload.id)
    assert kept_files(store) == []


def test_what_a_dead_process_left_is_swept(tmp_path):
    store = Store(tmp_path)
    kept = put(store, "kept.onnx", b"kept")
    before = kept_files(store)
    code = "with store.upload() as up: up.write('m.onnx', [b'half']); up.seal(); os._exit(1)"
    python(code, tmp_path).communicate()
    assert len(kept_files(store)) > len(before)
    store.sweep()
    assert kept_files(store) == before
    assert store.recent() == [kept]


def test_processes_share_a_new_store(tmp_path):
    code = (
        "print(store.register([pathlib.Path(sys.argv[2])])[0].id)\n"
        "with store.upload() as up: file = up.write('m.onnx', [b'same']); up.seal(); up.publish(file)"
    )
    processes = [python(code, tmp_path / "data", tmp_path / "m.onnx") for _ in range(4)]
    assert len({process.communicate()[0] for process in processes}) == 1
    assert [entry.path.read_bytes() for entry in Store(tmp_path / "data").recent()] == [b"same"] * 4


def test_removing_a_file_keeps_it_and_its_links(tmp_path):
    (path := tmp_path / "m.onnx").write_bytes(b"mine")
    store = Store(tmp_path / "data")
    [entry] = store.register([path])
    store.mark_opened(entry)
    assert [recent.id for recent in store.recent()] == [entry.id]
    store.remove(entry)
    assert store.recent() == []
    assert store.get(entry.id).path.read_bytes() == b"mine"


@pytest.mark.parametrize("names", [("a", "a"), ("a", "a/b"), ("a/b", "a")])
def test_clashing_names_are_refused(tmp_path, names):
    with Store(tmp_path).upload() as upload:
        upload.write(names[0], [b"first"])
        with pytest.raises(ViewerError, match="both named"):
            upload.write(names[1], [b"second"])


@pytest.mark.parametrize("location", ["../w.bin", "a/../../w.bin", "{outside}/w.bin"])
def test_data_is_never_placed_outside_the_upload(tmp_path, location):
    with Store(tmp_path / "data").upload() as upload:
        model = upload.write("m.onnx", [b"model"])
        data = upload.write("w.bin", [b"data"])
        upload.seal()
        locations = [location.format(outside=tmp_path)]
        assert upload.supply(upload.id, model, DataFiles(locations, locations)) == 0
        assert list(tmp_path.rglob("w.bin")) == [data]


def test_a_newer_format_is_refused(tmp_path):
    Store(tmp_path)
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(ViewerError, match=r"format 99.*Upgrade"):
        Store(tmp_path)


def test_a_damaged_store_is_named_and_left_alone(tmp_path):
    (database := tmp_path / "store.sqlite").write_bytes(damage := b"not a database" * 100)
    with pytest.raises(ViewerError, match="--data-dir"):
        Store(tmp_path)
    assert database.read_bytes() == damage


def test_a_restart_with_the_same_process_id_sweeps_too(tmp_path, monkeypatch):
    store = Store(tmp_path)
    with store.upload() as upload:
        file = upload.write("m.onnx", [b"half"])
        store.sweep()
        assert file.exists()
        monkeypatch.setattr("viewer.store.deletions._THIS_RUN", "later")
        store.sweep()
        assert not file.exists()
