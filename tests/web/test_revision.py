"""An open page polls the revision of its files."""

from tests.small_models import with_external_weight
from viewer.workers.pool import ModelRef


def test_the_first_poll_loads_no_model_and_later_ones_see_the_data_file(new_client, tmp_path):
    path = with_external_weight(tmp_path / "m.onnx", "w.bin")
    client = new_client(path)
    context = client.application.extensions["viewer"]
    model = f"/api/models/{context.served[0]}"
    with client.post(model + "/scene") as response:
        drawn = response.json["revision"]
    ref = ModelRef(str(path))
    assert context.pool.is_open(ref)
    context.pool.close(ref)
    assert client.get(model + "/revision").json == {"revision": drawn, "problem": "", "gone": False}
    assert not context.pool.is_open(ref)
    (tmp_path / "w.bin").unlink()
    assert client.get(model + "/revision").json["revision"] != drawn
