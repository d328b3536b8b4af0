import onnx

from tests.build import model, node, save, tensor


def test_a_link_without_weights_and_a_target_that_looks_like_a_path(new_client, tmp_path):
    client = new_client(
        save(model([node("Add", "x w", "y")], initializers=[tensor("w", [1, 2, 3])]), tmp_path)
    )
    own = client.get("/api/models").json["models"][0]["id"]
    link = client.post(f"/api/models/{own}/shares", json={}).json["secret"]

    def ask(model_id, **query):
        return client.get(f"/api/models/{model_id}/answers/target", query_string=query)

    assert ask(own, target="onnxruntime").json["target"]["verdict"] == "yes"
    assert ask(link, target="onnxruntime").json["target"]["verdict"] == "unknown"
    (tmp_path / "npu.toml").write_text("max_opset = 9")
    assert ask(own, target=str(tmp_path / "npu.toml")).status_code == 400
    assert ask(own, toml="max_opset = 9").json["target"]["verdict"] == "no"


def test_a_link_to_a_model_whose_data_is_missing(new_client, tmp_path):
    made = model([node("Add", "x w", "y")], initializers=[tensor("w", [1, 2, 3])])
    onnx.save(made, tmp_path / "m.onnx", save_as_external_data=True, location="data", size_threshold=0)
    (tmp_path / "data").unlink()
    client = new_client(tmp_path / "m.onnx")
    own = client.get("/api/models").json["models"][0]["id"]
    link = client.post(f"/api/models/{own}/shares", json={}).json["secret"]
    answer = client.get(f"/api/models/{link}/answers/target?target=onnxruntime").json
    assert (answer["target"]["verdict"], answer["findings"][0]["rule"]) == ("no", "missing-data")


def test_a_link_does_not_run_the_model(new_client, tmp_path):
    client = new_client(save(model([node("Relu", "x", "y")]), tmp_path), token="t" * 32)
    token = {"Authorization": "Bearer " + "t" * 32}
    own = client.get("/api/models", headers=token).json["models"][0]["id"]
    link = client.post(f"/api/models/{own}/shares", json={"weights": True}, headers=token).json["secret"]
    route = f"/api/models/{link}/answers/target?target=onnxruntime"
    assert client.get(route, headers=token).json["target"]["verdict"] == "yes"
    answer = client.get(route).json["target"]
    assert (answer["verdict"], "was not run" in answer["summary"]) == ("unknown", True)
