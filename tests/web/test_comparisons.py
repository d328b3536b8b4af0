import numpy as np
import pytest

from tests.build import model, node, save, tensor
from tests.compared import hollow_pair, layers_pair, small_pair


def ids(client):
    return [
        model["id"] for model in client.get("/api/models").json["models"] if model["kind"] != "comparison"
    ]


def compare(client, old=None, new=None):
    old, new = (old, new) if old else ids(client)
    answer = client.post("/api/comparisons", json={"old": old, "new": new})
    assert answer.status_code == 201, answer.json
    return "/api/models/" + answer.json["id"]


def upload(client, path):
    with path.open("rb") as file:
        return client.post("/api/models", data={"file": file}).json["id"]


def listed(client, model):
    changes = client.get(model + "/answers/changes").json["changes"]
    return [(change["tone"], change["title"], change["name"]) for change in changes]


def sides(client, model, name, query=""):
    number = [change[2] for change in listed(client, model)].index(name)
    return client.get(f"{model}/answers/changes?change={number}{query}").json


def edge_labels(client, model, query=""):
    scene = client.post(f"{model}/scene?{query}").json
    return {
        scene["edges"][edge]["key"]: lines for _, _, lines, edge, kind in scene["labels"] if kind == "type"
    }


def test_the_changes_and_their_two_sides(new_client, tmp_path):
    client = new_client(*small_pair(tmp_path))
    model = compare(client)
    assert listed(client, model) == [
        ("changed", "input", "x"),
        ("changed", "LeakyRelu", "leak"),
        ("removed", "Slice", "cut"),
        ("changed", "weight", "w"),
        ("added", "Sigmoid", "scale"),
    ]
    rows = sides(client, model, "leak", "&dim=n=5")["rows"]
    assert [(row["name"], row["old"], row["new"]) for row in rows if row["differs"]] == [
        ("alpha", "0.25", "0.5"),
        ("in X", "float32[5, 4]", "float32[5, 2]"),
        ("out Y", "float32[5, 4]", "float32[5, 2]"),
    ]
    assert dict(sides(client, model, "w")["figures"]) == {
        "elements that differ": "1 of 200",
        "largest difference": "0.5",
        "mean difference": "0.0025",
    }

    assert edge_labels(client, model, "dim=n=5") == {
        "v:x": ["f32[5, 2]"],
        "v:a": ["old f32[5, 4]", "new f32[5, 2]"],
        "v:b": ["f32[5, 2]"],
        "v:c": ["f32[5, 100]"],
        "v:y": ["f32[5, 100]"],
    }
    assert "float32[n, 4]" in client.get(model + "/details?key=n:cut").text
    assert "float32[n, 4]" not in client.get(model + "/details?key=n:leak").text
    # A shape that only the new model can take leaves the old one as it is.
    assert edge_labels(client, model, "shape=x=5,2")["v:c"] == ["f32[5, 100]"]

    for key, expected in (("v:to", 2), ("v:w", 107.5)):
        file = tmp_path / "tensor.npy"
        file.write_bytes(client.get(f"{model}/tensor.npy?key={key}").data)
        assert np.load(file).flat[107 if key == "v:w" else 0] == expected

    assert client.get(model).json == client.get(f"/api/models/{ids(client)[1]}").json
    for route in ("/image.svg", "/page.html"):
        assert client.get(model + route).json["error"]["code"] == "is_comparison"


def test_a_changed_layer_leaves_the_run_of_identical_ones(new_client, tmp_path):
    client = new_client(*layers_pair(tmp_path))
    boxes = client.post(compare(client) + "/scene", json={"view": {"all": "closed"}}).json["boxes"]
    assert [box["key"] for box in boxes if box["kind"] == "group"] == [
        "m:layers.0-36",
        "m:layers.37",
        "m:layers.38-79",
    ]


def test_a_link_outlives_the_server_and_follows_the_files(new_client, tmp_path):
    old, new = small_pair(tmp_path)
    model = compare(new_client(old, new))
    client = new_client()
    assert len(listed(client, model)) == 5
    revision = client.get(model + "/revision").json["revision"]
    old.write_bytes(new.read_bytes())
    assert client.get(model + "/revision").json["revision"] != revision
    assert listed(client, model) == []
    assert compare(new_client(old, new)) == model
    old.unlink()
    assert "a.onnx does not exist" in client.post(model + "/scene").json["error"]["message"]


@pytest.mark.parametrize("side", [0, 1])
def test_deleting_a_model_ends_the_comparison_but_not_its_shared_copy(new_client, tmp_path, side):
    client = new_client()
    both = [upload(client, path) for path in small_pair(tmp_path)]
    model = compare(client, *both)
    client.post(model + "/scene").close()
    assert "a.onnx → b.onnx" in [each["name"] for each in client.get("/api/models").json["models"]]
    secret = client.post(model + "/shares", json={"weights": bool(side)}).json["secret"]
    client.delete(f"/api/models/{both[side]}?keep_links=all")

    answer = client.post(model + "/scene")
    assert answer.status_code == 404
    assert "One of the two models in a.onnx → b.onnx was deleted" in answer.json["error"]["message"]
    assert len(client.get("/api/models").json["models"]) == 1
    shared = listed(client, f"/api/models/{secret}")
    assert ("removed", "Slice", "cut") in shared
    assert (("changed", "weight", "w") in shared) == bool(side)
    client.delete(f"/api/shares/{secret}")
    assert len(list((tmp_path / "data" / "uploads").iterdir())) == 1


def test_what_cannot_be_compared_is_refused(new_client, tmp_path):
    client = new_client(*small_pair(tmp_path))
    one, model = ids(client)[0], compare(client)
    for body, status in (
        ([], 400),
        ({"old": one}, 400),
        ({"old": one, "new": model.rpartition("/")[2]}, 400),
        ({"old": one, "new": "\ud800"}, 404),
    ):
        assert client.post("/api/comparisons", json=body).status_code == status
    assert client.get(f"/api/models/{one}/answers/changes").json["error"]["code"] == "not_a_comparison"
    assert client.get(model + "/answers/changes?change=5").status_code == 404
    assert client.get(model + "/answers/changes?change=x").status_code == 400


def test_a_comparison_shared_without_weights_quotes_none(new_client, tmp_path):
    def holding(number, name):
        nodes = [
            node("Add", "x w", "a", "add"),
            node("Scaler", "a", "b", "scale", domain="ai.onnx.ml", scale=[number] * 3),
            node("Own", "b", "y", "own", domain="own", gains=[number] * 3, held=[tensor("", [number] * 3)]),
        ]
        made = model(nodes, "x", "y", [tensor("w", [number] * 3)], opsets={"": 18, "ai.onnx.ml": 3, "own": 1})
        return save(made, tmp_path, name)

    def all_said(address):
        routes = [f"/answers/changes?change={at}" for at in range(len(listed(client, address)))]
        routes += ["/answers/changes", "/details?key=n:own", "/details?key=n:scale", "/details?key=v:w"]
        return "".join(client.get(address + route).text for route in routes)

    client = new_client(holding(1234.5, "a.onnx"), holding(6789.5, "b.onnx"))
    own = compare(client)
    shared = "/api/models/" + client.post(own + "/shares").json["secret"]
    for number in ("1234.5", "6789.5", "5555"):
        assert number in all_said(own)
        assert number not in all_said(shared)


def test_above_2_gb_the_picture_comes_first_and_the_answer_reads_everything(new_client, tmp_path):
    client = new_client(*hollow_pair(tmp_path))
    model = compare(client)
    assert client.post(f"{model}/scene").status_code == 200
    early = client.get(f"{model}/answers/changes?early=1").json
    assert (early["changes"], early["equal"], early["is_reading"]) == ([], False, True)
    assert listed(client, model) == [("changed", "weight", "w37")]
    assert ["elements that differ", "1 of 3,240,000"] in sides(client, model, "w37")["figures"]
    assert client.get(f"{model}/answers/changes").json["weights_unknown"] == 0
