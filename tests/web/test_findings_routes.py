import numpy as np

from tests.build import model, node, port, save, tensor


def test_only_a_link_with_weights_may_search_them(new_client, tmp_path):
    made = model([node("Add", "x w", "y")], outputs=[port("y")], initializers=[tensor("w", [np.nan, 1, 2])])
    client = new_client(save(made, tmp_path))
    own = "/api/models/" + client.get("/api/models").json["models"][0]["id"]
    for weights in (False, True):
        link = "/api/models/" + client.post(f"{own}/shares", json={"weights": weights}).json["secret"]
        assert client.get(f"{link}/answers/findings").json["findings"] == []
        searched = client.get(f"{link}/answers/findings-in-weights")
        assert (searched.status_code, "nan-weight" in searched.text) == (
            (200, True) if weights else (403, False)
        )
