"""Damaged files and a damaged or lost database."""

import io
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.faults.rig import heavy
from tests.serving import run_viewer
from tests.store.test_store import put
from tests.web.conftest import new_client  # noqa: F401
from viewer.errors import ViewerError
from viewer.store import Store


def change_four_bytes(file):
    with file.open("r+b") as content:
        content.seek(file.stat().st_size // 2)
        content.write(b"\x01\x02\x03\x04")


def upload(client, content):
    return (
        "/api/models/" + client.post("/api/models", data={"file": (io.BytesIO(content), "m.onnx")}).json["id"]
    )


def test_an_upload_repairs_earlier_uploads_and_links(new_client, tmp_path):  # noqa: F811
    client, content = new_client(), heavy().SerializeToString()
    first = upload(client, content)
    link = "/api/models/" + client.post(f"{first}/shares", json={"weights": True}).json["secret"]
    weight = client.get(f"{first}/tensor.npy?key=v:w").data
    [blob] = (file for file in (tmp_path / "data/blobs").iterdir() if file.read_bytes() == content)
    change_four_bytes(blob)
    assert client.get(f"{first}/tensor.npy?key=v:w").data != weight
    for refused in (
        client.get(f"{first}/download"),
        client.post(f"{first}/edits", json={"edits": [{"edit": "store_shapes"}]}),
        client.post(f"{first}/shares", json={"weights": True}),
    ):
        assert (refused.status_code, "Upload the good file again" in refused.text) == (507, True)
    second = upload(client, content)
    for model in (second, first, link):
        assert client.get(f"{model}/download").data == content
        assert client.get(f"{model}/tensor.npy?key=v:w").data == weight
    assert (blob.read_bytes(), blob.stat().st_nlink) == (content, 4)


@pytest.mark.parametrize("has_links", [True, False])
@pytest.mark.parametrize("damage", [change_four_bytes, os.unlink, lambda file: os.truncate(file, 2)])
def test_a_copy_that_is_no_hard_link_is_repaired_too(tmp_path, monkeypatch, damage, has_links):
    def refuse(*_):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    earlier = put(Store(tmp_path / "data"), "a.onnx", b"good content")
    store = Store(shutil.copytree(tmp_path / "data", tmp_path / "restored"))
    damage(store.get(earlier.id).path)
    later = put(store, "b.onnx", b"good content")
    assert [store.get(each.id).path.read_bytes() for each in (earlier, later)] == [b"good content"] * 2


def test_opening_a_sample_again_repairs_it(new_client, tmp_path):  # noqa: F811
    client = new_client()
    sample = client.post("/api/samples/conv").json["id"]
    [blob] = (tmp_path / "data/blobs").iterdir()
    content = blob.read_bytes()
    change_four_bytes(blob)
    assert client.post("/api/samples/conv").json["id"] == sample
    assert client.get(f"/api/models/{sample}/download").data == content


@pytest.mark.parametrize("state", ["empty", "missing"])
def test_a_lost_database_stops_the_server_and_nothing_is_changed(tmp_path, state):
    def files():
        return {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}

    running = Store(tmp_path)
    entry, database = put(running, "m.onnx", b"content"), tmp_path / "store.sqlite"
    backup = database.read_bytes()
    database.write_bytes(b"") if state == "empty" else database.unlink()
    before = files()
    with pytest.raises(ViewerError, match=f"store.sqlite is {state}.*Restore"):
        Store(tmp_path)
    for use in (running.check, running.recent):
        with pytest.raises(ViewerError, match=r"Restore store\.sqlite"):
            use()
    result = run_viewer("serve", "--no-browser", "--port", 0, "--data-dir", tmp_path)
    assert (result.returncode, f"store.sqlite is {state}" in result.stderr, files()) == (2, True, before)
    database.write_bytes(backup)
    assert Store(tmp_path).recent() == [entry]


@pytest.mark.parametrize("name", ["models", "files", "comparisons", "shares", "files_by_content"])
@pytest.mark.parametrize("is_dropped", [False, True])
def test_health_tells_of_a_damaged_table(new_client, tmp_path, name, is_dropped):  # noqa: F811
    client, database = new_client(), tmp_path / "data/store.sqlite"
    assert client.get("/health").status_code == 200
    with closing(sqlite3.connect(database)) as connection:
        query = "SELECT type, rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = ?"
        kind, page, size = connection.execute(query, (name,)).fetchone()
        if is_dropped:
            connection.execute(f"DROP TABLE {name}" if kind == "table" else "ALTER TABLE shares DROP note")
    if not is_dropped:
        with database.open("r+b") as content:
            content.seek((page - 1) * size)
            content.write(b"\xff" * size)
    assert client.get("/health").status_code == 507
