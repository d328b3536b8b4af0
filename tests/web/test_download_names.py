import re

import numpy as np

from tests.build import model, node, save, tensor


def test_different_downloads_have_different_names(new_client, tmp_path):
    nodes = [
        node("DequantizeLinear", "q scale", "w", "real"),
        node("Add", "x w", "t", "sum"),
        node("Neg", "t", "y", "neg"),
    ]
    weights = [tensor("q", np.ones((2, 3)), np.int8), tensor("scale", 0.5), tensor("unused", 1)]
    client = new_client(save(model(nodes, initializers=weights), tmp_path))
    api = f"/api/models/{client.get('/api/models').json['models'][0]['id']}"

    def name_of(url):
        with client.get(url) as response:
            return re.search('filename="(.*?)"', response.headers["Content-Disposition"])[1]

    expected = {
        "": "q.npy",
        "real=true": "q.real.npy",
        "slice=0,2": "q.slice_0_2.npy",
        "slice=:,0:2": "q.slice_all_0to2.npy",
        "slice=1,::2&real=true": "q.slice_1_0to3by2.real.npy",
    }
    assert {asked: name_of(f"{api}/tensor.npy?key=v:q&{asked}") for asked in expected} == expected

    def edited(**edit):
        made = client.post(f"{api}/edits", json={"edits": [edit], "verify": False}).json
        return name_of(f"/api/models/{made['model']['id']}/download")

    assert edited(edit="extract", nodes=["sum"]) != edited(edit="extract", nodes=["neg"])
    assert [edited(edit="remove_waste"), edited(edit="remove_waste")] == [
        "model.edited.onnx",
        "model.edited2.onnx",
    ]
