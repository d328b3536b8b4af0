"""Runs on a server: several servers on one store, cancelling, limits and access."""

import io
import os

import numpy as np
import pytest
from onnx import TensorProto

from tests.build import graph, model, node, port, save, tensor
from tests.serving import eventually

NONZERO = model(
    [node("NonZero", "x", "where", "find"), node("RandomUniformLike", "x", "y")], [port("x", ["n"])]
)


def endless():
    ports = [port("i", [], TensorProto.INT64), port("go", [], TensorProto.BOOL), port("a")]
    body = graph([node("Identity", "go", "on"), node("Neg", "a", "b")], ports, "on b")
    stored = [tensor("turns", 2**62, np.int64), tensor("yes", True, bool)]
    return model([node("Loop", "turns yes x", "y", body=body)], initializers=stored)


def home_of(client, **options):
    return "/api/models/" + client.get("/api/models", **options).json["models"][0]["id"]


def outcome(client, task):
    eventually(lambda: client.get(task).json["state"] != "running")
    return client.get(task).json


def npy(array):
    np.save(content := io.BytesIO(), array)
    return io.BytesIO(content.getvalue()), "given.npy"


def test_another_server_shows_a_runs_shapes_and_values_until_the_model_changes(new_client, tmp_path):
    path = save(NONZERO, tmp_path)
    one, other = new_client(path), new_client(path)
    home = home_of(one)
    run = one.post(f"{home}/runs", data={"input:x": npy(np.float32([0, 5, 0, 7, 9]))}).json["id"]
    report = outcome(other, f"{home}/tasks/{run}")["result"]

    details = other.get(f"{home}/details?key=v:where&run={run}").text
    assert all(words in details for words in ("int64[1, 3]", "from the run", f"r:{run}:new:v:where"))
    assert "int64[1, 3]" not in other.get(f"{home}/details?key=v:where").text

    def fetched(name):
        return np.load(io.BytesIO(other.get(f"{home}/runs/{run}/tensor.npy?key=r:{run}:new:v:{name}").data))

    assert fetched("where").tolist() == [[1, 3, 4]]
    assert fetched("y").max() == report["outputs"][0]["max"]
    assert other.get(f"{home}/runs/{run}/tensor?key=r:{run}:old:v:y").status_code == 404
    os.utime(path, (1, 1))
    assert other.get(f"{home}/runs/{run}/tensor?key=r:{run}:new:v:y").json["error"]["code"] == "changed"


def test_an_endless_run_delays_nothing_and_another_server_cancels_it(new_client, tmp_path):
    path = save(endless(), tmp_path)
    one, other = new_client(path), new_client(path)
    home = home_of(one)
    task = f"{home}/tasks/" + one.post(f"{home}/runs").json["id"]
    eventually(lambda: other.get(task).json["doing"] != "Starting")
    assert one.get(f"{home}/details?key=v:y").status_code == one.get(f"{home}/shapes").status_code == 200
    assert other.get(task).json["state"] == "running"
    other.delete(task)
    assert outcome(one, task)["error"]["code"] == "cancelled"


def test_a_run_has_the_workers_time_limit(new_client, tmp_path):
    client = new_client(save(endless(), tmp_path), worker_seconds=1)
    home = home_of(client)
    task = f"{home}/tasks/" + client.post(f"{home}/runs").json["id"]
    assert outcome(client, task)["error"]["code"] == "timed_out"


@pytest.mark.parametrize(("query", "size", "code"), [("seed=-1", 1, "bad_request"), ("", 1 << 18, "quota")])
def test_a_refused_run_leaves_nothing(new_client, tmp_path, query, size, code):
    client = new_client(save(NONZERO, tmp_path), quota_mb=1)
    answer = client.post(f"{home_of(client)}/runs?{query}", data={"file": npy(np.zeros(size))})
    assert answer.json["error"]["code"] == code
    assert not list(tmp_path.glob("data/tasks/*"))


def test_a_links_holder_gets_no_runs_shapes(new_client, tmp_path):
    client = new_client(save(NONZERO, tmp_path), host="0.0.0.0", token="a-token-for-these-tests")
    member = {"headers": {"Authorization": "Bearer a-token-for-these-tests"}}
    secret = client.post(f"{home_of(client, **member)}/shares", json={"weights": True}, **member).json[
        "secret"
    ]
    run = client.post(f"/api/models/{secret}/runs", **member).json["id"]
    assert client.get(f"/api/models/{secret}/details?key=v:y&run={run}").status_code == 403
