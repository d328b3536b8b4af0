"""Deleting an upload revokes the links that were made from it, and no others."""

import gzip
import io
import shutil

import pytest

from tests.faults.rig import heavy
from tests.promises.editions import EDITIONS
from viewer.store import Store
from viewer.store.upload import Upload


def upload(client, content, name="m.onnx"):
    return client.post("/api/models", data={"file": (io.BytesIO(content), name)}).json["id"]


def share(client, model, **asked):
    return client.post(f"/api/models/{model}/shares", json=asked).json["secret"]


def live(client):
    return {each["secret"] for each in client.get("/api/shares").json["shares"]}


def links_of(client, model):
    return {
        each["secret"]: each["certain"] for each in client.get(f"/api/models/{model}/shares").json["shares"]
    }


def test_its_links_and_those_of_its_comparisons_go_with_it(new_client):
    client, content = new_client(), heavy().SerializeToString()
    model, twin = upload(client, content), upload(client, content)
    pair = client.post("/api/comparisons", json={"old": model, "new": twin}).json["id"]
    own = [share(client, model, weights=True), share(client, model), share(client, pair, weights=True)]
    other = share(client, twin, weights=True)
    assert links_of(client, model) == dict.fromkeys(own, True)
    assert sorted(client.delete(f"/api/models/{model}").json["revoked"]) == sorted(own)
    assert [client.get(f"/s/{secret}").status_code for secret in own] == [404] * 3
    assert client.get(f"/api/models/{other}/download").data == content
    assert live(client) == {other}


def test_links_can_be_kept(new_client):
    client = new_client()
    first, second = (upload(client, heavy().SerializeToString()) for _ in range(2))
    kept, _, also_kept = (share(client, model) for model in (first, first, second))
    assert client.delete(f"/api/models/{first}?keep_links=yes").status_code == 400
    client.delete(f"/api/models/{first}?keep_links={kept}")
    client.delete(f"/api/models/{second}?keep_links=all")
    assert live(client) == {kept, also_kept}


def test_no_link_is_made_of_an_upload_that_was_deleted_meanwhile(new_client, tmp_path, monkeypatch):
    client, store = new_client(), Store(tmp_path / "data")
    model = upload(client, heavy().SerializeToString())
    monkeypatch.setattr(Upload, "seal", lambda _: store.remove(store.get(model)))
    assert client.post(f"/api/models/{model}/shares").status_code == 409
    assert live(client) == set()


@pytest.mark.parametrize(("name", "count"), [("new.onnx", 3), ("old.onnx", 1)])
def test_links_of_the_first_edition_are_found(new_client, tmp_path, name, count):
    shutil.copytree(EDITIONS[0] / "store", tmp_path / "data")
    client = new_client()
    [model] = (each["id"] for each in client.get("/api/models").json["models"] if each["name"] == name)
    later = upload(client, (tmp_path / "data/uploads" / model / name).read_bytes(), name)
    assert links_of(client, later) == {}
    before, found = live(client), links_of(client, model)
    assert list(found.values()) == [False] * count
    client.delete(f"/api/models/{model}")
    assert live(client) == before - found.keys()


def test_an_unrecorded_link_is_told_apart_by_name_size_and_weights(new_client, tmp_path):
    client, content, longer = new_client(), heavy().SerializeToString(), heavy()
    longer.doc_string = "longer"
    models = [
        upload(client, content),
        upload(client, heavy(2).SerializeToString()),
        upload(client, longer.SerializeToString()),
        upload(client, content, "other.onnx"),
        upload(client, gzip.compress(content), "m.onnx.gz"),
    ]
    links = [share(client, model, weights=True) for model in models]
    shutil.rmtree(tmp_path / "data/origins")
    assert [links_of(client, model) for model in models] == [{link: False} for link in links]
