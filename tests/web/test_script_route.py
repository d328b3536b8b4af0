import io
import tempfile
import zipfile

import numpy as np
import onnx
import pytest

from tests.build import model, node, save, tensor
from tests.export.script.rebuilding import run_script
from tests.small_models import with_external_weight


def download(client):
    (entry,) = client.get("/api/models").json["models"]
    return client.get(f"/api/models/{entry['id']}/script", buffered=True)


@pytest.mark.parametrize(("count", "suffix"), [(3, ".py"), (5000, ".zip")])
def test_the_download_rebuilds_the_model(new_client, tmp_path, monkeypatch, count, suffix):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    made = model([node("Add", "x w", "y")], initializers=[tensor("w", np.arange(count))])
    response = download(new_client(save(made, tmp_path)))
    assert f'filename="build_model{suffix}"' in response.headers["Content-Disposition"]
    assert "Viewer-Missing-Data" not in response.headers
    assert tmp_path.name.encode() not in response.data
    if suffix == ".zip":
        zipfile.ZipFile(io.BytesIO(response.data)).extractall(tmp_path)
    else:
        (tmp_path / "build.py").write_bytes(response.data)
    assert onnx.load(run_script(tmp_path / "build.py", tmp_path / "out.onnx")) == made
    assert not list(scratch.iterdir())


def test_missing_data_is_told(new_client, tmp_path):
    path = with_external_weight(tmp_path / "m.onnx", "w.bin")
    (tmp_path / "w.bin").unlink()
    assert download(new_client(path)).headers["Viewer-Missing-Data"] == "1"
