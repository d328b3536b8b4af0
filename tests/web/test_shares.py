import struct
import time

import pytest

from tests.build import model, node, save, tensor
from tests.models import real_model
from tests.serving import run_viewer, running_server
from viewer.store import Store

WEIGHT = 1234.5


@pytest.fixture
def weighted(tmp_path):
    return save(model([node("Add", "x w", "y")], initializers=[tensor("w", [WEIGHT] * 3)]), tmp_path)


def share(client, **asked):
    model_id = client.get("/api/models").json["models"][0]["id"]
    return client.post(f"/api/models/{model_id}/shares", json=asked)


def stored_bytes(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def test_only_a_link_with_weights_yields_them(new_client, weighted, tmp_path):
    client = new_client(weighted)
    for weights in (False, True):
        address = "/api/models/" + share(client, weights=weights).json["secret"]
        details = client.get(address + "/details?key=v:w").text
        assert (str(WEIGHT) in details) == weights
        assert ("left out of this copy" in details) != weights
        assert (client.get(address + "/tensor.npy?key=v:w").status_code == 403) != weights
        assert (struct.pack("<f", WEIGHT) in stored_bytes(tmp_path / "data")) == weights


def test_the_snapshot_of_silero_vad_holds_no_weights(new_client, tmp_path):
    original = real_model("silero_vad")
    assert share(new_client(original)).status_code == 201
    (snapshot,) = (tmp_path / "data" / "uploads").glob("*/*.onnx")
    assert snapshot.stat().st_size < original.stat().st_size / 10


def test_equal_snapshots_are_kept_once_and_go_with_their_last_link(new_client, weighted, tmp_path):
    client, blobs = new_client(weighted), tmp_path / "data" / "blobs"
    first, second = (share(client).json["secret"] for _ in range(2))
    assert len(list(blobs.iterdir())) == 3  # The copy, and the original's sizes and findings.
    assert len(client.get("/api/models").json["models"]) == 1
    client.delete(f"/api/shares/{first}")
    assert [each["secret"] for each in client.get("/api/shares").json["shares"]] == [second]
    assert client.post(f"/api/models/{first}/scene").json["error"]["code"] == "not_shared"
    assert client.post(f"/api/models/{second}/scene").status_code == 200
    client.delete(f"/api/shares/{second}")
    assert list(blobs.iterdir()) == list((tmp_path / "data" / "uploads").iterdir()) == []


def test_a_link_ends_at_its_expiry(new_client, weighted, monkeypatch, tmp_path):
    client = new_client(weighted)
    link = share(client, expires_in=60).json
    assert client.get(link["url"]).headers["Referrer-Policy"] == "same-origin"
    assert client.get(link["url"]).status_code == 200
    monkeypatch.setattr(time, "time", lambda: link["created"] + 61)
    assert "no longer shared" in client.get(link["url"]).text
    assert client.get("/api/shares").json["shares"] == []
    assert list((tmp_path / "data" / "blobs").iterdir()) == []


def test_bad_requests_make_no_link(new_client, weighted):
    client = new_client(weighted)
    for asked in ({"weights": "false"}, {"expires_in": 0}, {"note": "x" * 2001}, {"weight": True}):
        assert share(client, **asked).status_code == 400
    assert client.get("/api/shares").json["shares"] == []


def test_the_command_prints_a_link(weighted, tmp_path):
    token = {"VIEWER_TOKEN": "a-token-of-the-tests"}
    with running_server(data_dir=tmp_path / "data", env=token) as server:
        words = "share", weighted, "--server", server.url, "--note", "Look", "--expires", "2h"
        assert "access token" in run_viewer(*words).stderr
        done = run_viewer(*words, env=token)
    store = Store(tmp_path / "data")
    (link,) = store.shares()
    assert done.stdout == f"{server.url}s/{link.secret}\n"
    assert (link.note, round(link.expires - link.created), store.recent()) == ("Look", 7200, [])
    assert struct.pack("<f", WEIGHT) not in stored_bytes(store.folder)
