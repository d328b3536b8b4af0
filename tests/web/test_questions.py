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
