import csv
import io

import numpy as np
import pytest

from tests.build import model, node, port, save, tensor
from tests.serving import run_viewer


def product(folder):
    nodes = [node("MatMul", "x w", "y", "product")]
    return save(model(nodes, [port("x", ["n", 3])], "y", [tensor("w", np.ones((3, 5)))]), folder)


def test_the_three_answers(new_client, tmp_path):
    client = new_client(path := product(tmp_path))
    api = f"/api/models/{client.get('/api/models').json['models'][0]['id']}/answers"
    assert client.get(f"{api}/overview").json["macs"]["set_dims"] == ["n"]
    assert client.get(f"{api}/overview?dim=n=2").json["macs"]["value"] == 30
    assert client.get(f"{api}/tables?shape=x=4,3").json["nodes"][0]["macs"] == 60
    assert client.get(f"{api}/bytes?dim=n=2").json["root"]["bytes"] == path.stat().st_size
    assert client.get(f"{api}/overview?dim=other=1").json["error"]["code"] == "bad_sizes"


def test_the_same_tables_as_csv(tmp_path):
    def rows(table):
        printed = run_viewer("info", product(tmp_path), "--csv", table, "--dim", "n=2").stdout
        return list(csv.DictReader(io.StringIO(printed)))

    assert [(row["name"], row["macs"]) for row in rows("nodes")] == [("product", "30")]
    assert [(row["label"], row["bytes"]) for row in rows("weights")] == [
        ("product: MatMul B", "60"),
        ("(the rest of the file)", "0"),
    ]
    assert sum(int(row["bytes"]) for row in rows("size")) == product(tmp_path).stat().st_size


@pytest.mark.parametrize("weights", [False, True])
def test_a_link_tells_the_size_of_the_original(new_client, tmp_path, weights):
    traced = node("MatMul", "x w", "y", "product")
    traced.metadata_props.add(key="pkg.torch.onnx.stack_trace", value="File /home/a/net.py, line 1\n" * 99)
    path = save(model([traced], [port("x", [1, 300])], "y", [tensor("w", np.ones((300, 50)))]), tmp_path)
    client = new_client(path)
    own = f"/api/models/{client.get('/api/models').json['models'][0]['id']}"
    shared = "/api/models/" + client.post(f"{own}/shares", json={"weights": weights}).json["secret"]
    totals = client.get(f"{shared}/answers/overview").json
    assert totals["file_bytes"] == totals["total_bytes"] == path.stat().st_size
    assert client.get(f"{shared}/answers/bytes").json == client.get(f"{own}/answers/bytes").json
