"""A list of edits applied in memory: what the server answers for it, and what it refuses."""

import base64
import io
import zipfile

import numpy as np
import onnx

from tests.build import model, node, port, save, tensor

RENAME = {"edit": "rename", "old": "scale", "new": "gain"}
INSERT = {"edit": "insert_node", "value": "h", "op_type": "Tanh", "name": "squash"}
WIDTH = 2048  # The weight is large enough to stay in the file.


def small(name="scale"):
    nodes = [node("Mul", "x w", "h", name), node("Relu", "h", "y", "relu")]
    ports = [[port(each, (2, WIDTH))] for each in "xy"]
    return model(nodes, *ports, [tensor("w", np.arange(WIDTH))])


def url_of(client):
    return "/api/models/" + client.get("/api/models").json["models"][0]["id"]


def drafted(client, *edits):
    response = client.post(url_of(client) + "/drafts", json={"edits": edits})
    assert response.status_code == 201, response.json
    return "/api/models/" + response.json["id"], response.json


def test_queries_answer_for_the_edited_model(new_client, tmp_path):
    path = save(small(), tmp_path)
    before, client = path.read_bytes(), new_client(path)
    first, _ = drafted(client, RENAME)
    url, draft = drafted(client, RENAME, INSERT, {"edit": "add_output", "value": "h"})
    assert draft["steps"][0]["changed"] == ["n:gain"]
    assert {"n:squash", "n:relu"} <= set(draft["steps"][1]["changed"])
    assert {"n:gain", "n:squash", "v:h"} <= set(draft["changed"])
    assert not {"v:x", "v:w"} & set(draft["changed"])
    assert b"Tanh" in client.post(url + "/scene").data
    assert b"squash" in client.get(url + "/index").data
    assert client.get(url + "/details?key=n:squash").status_code == 200
    assert client.get(url + "/shapes").json == {"failures": 0}
    assert client.get(url + "/answers/findings").json["counts"]["error"] == 0
    assert np.array_equal(np.load(io.BytesIO(client.get(url + "/tensor.npy?key=v:w").data)), range(WIDTH))
    assert "model.edited.svg" in client.get(url + "/image.svg").headers["Content-Disposition"]
    overview = client.get(url + "/answers/overview").json
    assert overview["nodes"] == 3
    assert not list((tmp_path / "data").rglob("*.onnx"))

    # Undoing gives the earlier draft again, and the original has no edits.
    assert drafted(client, RENAME)[0] == first
    assert b"Tanh" not in client.post(first + "/scene").data
    assert client.get(url_of(client) + "/details?key=n:gain").status_code == 404

    for method, route in [("POST", "shares"), ("POST", "runs"), ("GET", "page.html"), ("GET", "index?run=1")]:
        assert client.open(f"{url}/{route}", method=method, json={}).json["error"]["code"] == "is_draft"

    tree = client.get(url + "/answers/bytes").json
    copy = client.post(url + "/copy").json
    content = client.get(copy["download"]).data
    assert copy["verdict"] == "verified"
    assert [each.name for each in onnx.load_from_string(content).graph.node] == ["gain", "squash", "relu"]
    assert overview["file_bytes"] == tree["root"]["bytes"] == len(content)
    assert path.read_bytes() == before


def test_a_runtime_is_given_the_edited_model(new_client, tmp_path):
    client = new_client(save(small(), tmp_path))
    url, _ = drafted(client, INSERT | {"op_type": "Unheard", "domain": "my.ops"})
    assert client.get(url + "/answers/target?target=onnxruntime").json["target"]["verdict"] == "no"


def test_a_refused_edit_keeps_nothing_and_no_path_is_opened(new_client, tmp_path):
    path = save(small(), tmp_path)
    np.save(tmp_path / "w.npy", np.ones(WIDTH, np.float32))
    client, constant = (
        new_client(path),
        {"edit": "set_constant", "target": "w", "file": str(tmp_path / "w.npy")},
    )
    url, _ = drafted(client, RENAME)
    for edit, reason in [
        ({"edit": "rewire", "node": "gain", "input": 0, "value": "y"}, "cycle"),
        (constant, "by its path"),
        (constant | {"npy": None}, "by its path"),
        ({"edit": "join", "model": str(path)}, "by its path"),
    ]:
        for route in ("/drafts", "/edits"):
            error = client.post(url_of(client) + route, json={"edits": [RENAME, edit]}).json["error"]
            assert reason in error["message"]
    assert len(list((tmp_path / "data/drafts").iterdir())) == 1
    assert client.get(url + "/details?key=n:gain").status_code == 200


def test_a_draft_outlives_the_server_and_follows_the_original(new_client, tmp_path):
    path = save(small(), tmp_path)
    url, draft = drafted(new_client(path), RENAME)
    client = new_client(path)
    assert client.get(url + "/draft").json == draft
    assert not draft["original_changed"]
    revision = client.get(url + "/revision").json["revision"]

    exported = small()
    exported.graph.node[1].op_type = "Sigmoid"
    save(exported, tmp_path)
    assert client.get(url + "/draft").json["original_changed"]
    assert client.get(url + "/revision").json["revision"] != revision
    assert b"Sigmoid" in client.post(url + "/scene").data

    save(small("other"), tmp_path)
    assert "Edit 1 (rename) no longer applies" in client.get(url + "/revision").json["problem"]
    assert client.post(url + "/scene").json["error"]["code"] == "stale_edit"


def test_the_download_has_its_data_file_and_a_dropped_file_is_named(new_client, tmp_path):
    proto = small()
    proto.graph.node.insert(1, node("Add", "h b", "g", "shift"))
    proto.graph.node[2].input[0] = "g"
    proto.graph.initializer.append(tensor("b", [0]))
    onnx.save(proto, path := tmp_path / "model.onnx", save_as_external_data=True, location="weights")
    np.save(stream := io.BytesIO(), np.float32([3]))
    edit = {"edit": "set_constant", "target": "b", "file": "my b.npy"}
    client = new_client(path)
    url, draft = drafted(client, edit | {"npy": base64.b64encode(stream.getvalue()).decode()})
    assert draft["command"].endswith("-o model.edited.onnx --set-constant b 'my b.npy'")
    assert "viewer.edits.set_constant('b', 'my b.npy')" in draft["python"]
    archive = client.get(client.post(url + "/copy", json={"verify": False}).json["download"]).data
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path / "out")
    weights = onnx.load(tmp_path / "out/model.edited.onnx").graph.initializer
    assert [onnx.numpy_helper.to_array(each)[-1] for each in weights] == [WIDTH - 1, 3]
