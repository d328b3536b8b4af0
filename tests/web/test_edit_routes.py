"""The routes that store an edited copy and download it."""

import io
import zipfile

import numpy as np
import onnx

from tests.build import model, node, port, save, tensor
from viewer.store import Store

WEIGHT = np.arange(60_000).reshape(-1, 2, 3)
REMOVE = {"edits": [{"edit": "remove_waste"}]}


def wasteful(weight=WEIGHT):
    return model([node("Add", "x w", "y")], initializers=[tensor("w", weight), tensor("unused", [1])])


def served(new_client, path, **settings):
    client = new_client(path, **settings)
    return client, f"/api/models/{client.get('/api/models').json['models'][0]['id']}"


def test_a_copy_with_external_data_downloads_as_a_zip(new_client, tmp_path):
    onnx.save(wasteful(), path := tmp_path / "net.onnx", save_as_external_data=True, location="w.bin")
    before = path.read_bytes()
    client, original = served(new_client, path)
    made = client.post(f"{original}/edits", json=REMOVE).json
    assert (made["name"], made["done"]) == ("net.onnx → net.edited.onnx", ["Removed 1 unused initializer."])
    answer = client.get(f"/api/models/{made['model']['id']}/download")
    assert 'filename="net.edited.zip"' in answer.headers["Content-Disposition"]
    zipfile.ZipFile(io.BytesIO(answer.data)).extractall(tmp_path / "out")
    (weight,) = onnx.load(tmp_path / "out/net.edited.onnx").graph.initializer
    assert np.array_equal(onnx.numpy_helper.to_array(weight), WEIGHT)
    assert path.read_bytes() == before
    again = client.post(f"/api/models/{made['model']['id']}/edits", json=REMOVE).json
    assert again["model"]["name"] == "net.edited2.onnx"
    assert client.post(f"/api/models/{made['id']}/edits", json=REMOVE).status_code == 400
    assert client.get(f"{original}/download").status_code == 409


def test_a_refused_edit_leaves_nothing(new_client, tmp_path):
    client, original = served(new_client, save(wasteful(np.ones((100_000, 2, 3))), tmp_path), quota_mb=1)
    bodies = [([], 400), ({"edits": []}, 400), ({"edits": [{"edit": "paint"}]}, 422), (REMOVE, 507)]
    for body, status in bodies:
        assert client.post(f"{original}/edits", json=body).status_code == status
    assert len(client.get("/api/models").json["models"]) == 1
    assert not list((tmp_path / "data/uploads").iterdir())


def test_the_verdict_is_stored_with_the_copy(new_client, tmp_path):
    path = save(model([node("Softmax", "x", "y", "soft")], "x", [port("y")]), tmp_path)
    client, original = served(new_client, path)
    broken = {"edits": [{"edit": "set_attribute", "node": "soft", "name": "axis", "value": "7"}]}
    assert client.post(f"{original}/edits", json=broken).json["error"]["code"] == "not_verified"
    assert client.post(f"{original}/edits", json=broken | {"verify": "no"}).status_code == 400
    made = client.post(f"{original}/edits", json=broken | {"verify": False}).json
    assert made["verdict"] == "skipped" and "files" not in made
    stored = Store(tmp_path / "data").edit_reports.read(made["model"]["id"])
    assert stored.items() <= made.items() and stored["done"]
    client.delete(f"/api/models/{made['model']['id']}")
    assert not list((tmp_path / "data/edits").iterdir())
