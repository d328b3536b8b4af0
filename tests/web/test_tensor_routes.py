import io

import numpy as np
import pytest

from tests.build import model, save, tensor
from viewer.errors import ViewerError


def test_a_download_never_mixes_two_versions_of_a_file(new_client, tmp_path):
    name, array = 'a"\u00e9;/b', np.arange(300_000, dtype=np.float32)
    client = new_client(save(model([], "x", "x", [tensor(name, array)]), tmp_path))
    url = f"/api/models/{client.application.extensions['viewer'].served[0]}/tensor"
    asked = {"key": f"v:{name}"}
    whole = client.get(url + ".npy", query_string=asked)
    assert np.array_equal(np.load(io.BytesIO(whole.data)), array)
    assert whole.headers["Content-Disposition"].startswith('attachment; filename="a___b.npy";')

    revision = client.get(url, query_string={**asked, "part": "download"}).json["revision"]
    begun = client.get(url + ".npy", query_string=asked)
    save(model([], "x", "x", [tensor(name, -array)]), tmp_path)
    with pytest.raises(ViewerError, match="changed"):
        begun.get_data()
    assert client.get(url, query_string={**asked, "revision": revision}).status_code == 409
