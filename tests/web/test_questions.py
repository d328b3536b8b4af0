from tests import build
from tests.small_models import chain


def test_scenes_details_and_their_errors(new_client, tmp_path):
    path = chain(tmp_path / "m.onnx", "Softplus")
    client = new_client(path)
    [model] = client.get("/api/models").json["models"]
    api = f"/api/models/{model['id']}"
    assert (model["served"], model["opened_at"]) == (True, None)

    with client.post(f"{api}/scene", json={"view": {}}) as scene:
        assert "Softplus" in scene.text
    assert client.get("/api/models").json["models"][0]["opened_at"] is not None
    assert "Softplus" in client.get(f"{api}/details?key=n:softplus").text
    assert client.get(f"{api}/details?key=n:other").status_code == 404
    for body in (b"{", b'{"view": {"open": 1}}', b'{"reveal": "\xff"}'):
        assert client.post(f"{api}/scene", data=body).json["error"]["code"] == "bad_request"

    chain(path, "Sigmoid")
    assert "Sigmoid" in client.post(f"{api}/scene", json={"view": {}}).text
    path.unlink()
    assert "m.onnx" in client.post(f"{api}/scene", json={"view": {}}).json["error"]["message"]


def test_the_model_json_takes_sizes(new_client, tmp_path):
    model = build.model([build.node("Concat", "x x", "y", axis=1)], [build.port("x", ("batch", "n"))])
    client = new_client(build.save(model, tmp_path))
    api = f"/api/models/{client.get('/api/models').json['models'][0]['id']}"
    assert "[3,8]" in client.get(f"{api}?dim=batch=3&dim=n=4").text
    assert "[5,12]" in client.get(f"{api}?shape=x=5,6").text
    for query in ("dim=n=many", "dim=other=1"):
        refused = client.get(f"{api}?{query}")
        assert (refused.status_code, refused.json["error"]["code"]) == (400, "bad_sizes")
