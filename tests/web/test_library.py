import io

import pytest

from tests.small_models import chain, operators_in, with_external_weight


def upload(client, files, url="/api/models"):
    return client.post(url, data={"file": [(io.BytesIO(content), name) for name, content in files.items()]})


def stored(tmp_path):
    folder = tmp_path / "data/uploads"
    return sorted(
        "/".join(path.relative_to(folder).parts[1:]) for path in folder.rglob("*") if path.is_file()
    )


def test_an_upload_is_listed_read_and_removed(new_client, tmp_path):
    client = new_client()
    content = chain(tmp_path / "m.onnx", "Relu", "Abs").read_bytes()
    response = upload(client, {"模型 1.onnx": content})
    made = response.json
    assert (response.status_code, made["name"]) == (201, "模型 1.onnx")
    assert made["url"] == f"http://localhost/m/{made['id']}"
    [listed] = client.get("/api/models").json["models"]
    assert listed.items() >= (made | {"kind": "upload", "size": len(content), "served": False}).items()
    api = f"/api/models/{made['id']}"
    assert operators_in(client.get(api).json) == ["Relu", "Abs"]
    assert client.delete(api).status_code == 200
    assert client.get(api).json["error"]["code"] == "no_such_model"
    assert stored(tmp_path) == []


def test_an_unreadable_upload_is_explained_and_not_kept(new_client, tmp_path):
    client = new_client()
    response = upload(client, {"page.onnx": b"<!DOCTYPE html><html></html>"})
    assert response.status_code == 422
    message = response.json["error"]["message"]
    assert "page.onnx" in message
    assert str(tmp_path) not in message
    assert stored(tmp_path) == client.get("/api/models").json["models"] == []


@pytest.mark.parametrize(
    ("files", "status", "code"),
    [
        ({}, 400, "bad_request"),
        ({"../m.onnx": b"x"}, 400, "bad_name"),
        ({"m": bytes(2 << 20)}, 413, "too_large"),
    ],
)
def test_refused_uploads(new_client, tmp_path, files, status, code):
    response = upload(new_client(upload_mb=1), files)
    assert (response.status_code, response.json["error"]["code"]) == (status, code)
    assert stored(tmp_path) == []


def test_an_upload_cut_short_is_not_kept(new_client, tmp_path):
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="m.onnx"\r\n\r\n'
    body = head + chain(tmp_path / "m.onnx", "Relu").read_bytes()
    response = new_client().post("/api/models", data=body, content_type="multipart/form-data; boundary=b")
    assert response.status_code == 400
    assert stored(tmp_path) == []


@pytest.mark.parametrize(
    ("model_name", "data_name", "expected"),
    [
        ("export/m.onnx", "export/weights/w.bin", ["export/m.onnx", "export/weights/w.bin"]),
        ("m.onnx", "w.bin", ["m.onnx", "weights/w.bin"]),
        ("fp32/m.onnx", "fp16/weights/w.bin", ["fp16/weights/w.bin", "fp32/m.onnx"]),
    ],
)
def test_data_files_land_where_their_model_looks(new_client, tmp_path, model_name, data_name, expected):
    model = with_external_weight(tmp_path / "m.onnx", "weights/w.bin")
    files = {data_name: (tmp_path / "weights/w.bin").read_bytes(), model_name: model.read_bytes()}
    assert upload(new_client(), files).json["name"] == "m.onnx"
    assert stored(tmp_path) == expected


def test_missing_data_can_be_added_later(new_client, tmp_path):
    client = new_client()
    model = with_external_weight(tmp_path / "m.onnx", "weights/w.bin")
    data = (tmp_path / "weights/w.bin").read_bytes()
    url = f"/api/models/{upload(client, {'m.onnx': model.read_bytes()}).json['id']}/files"
    assert "needs weights/w.bin" in upload(client, {"m.onnx": b"other"}, url).json["error"]["message"]
    assert upload(client, {"w.bin": data[:100]}, url).json["missing_files"] == ["weights/w.bin"]
    assert upload(client, {"w.bin": data}, url).json["missing_files"] == []
    assert stored(tmp_path) == ["m.onnx", "weights/w.bin"]
    assert len(list((tmp_path / "data/blobs").iterdir())) == 2


def test_nothing_is_written_beside_a_served_file(new_client, tmp_path):
    client = new_client(with_external_weight(tmp_path / "m.onnx", "w.bin"))
    (tmp_path / "w.bin").unlink()
    [model] = client.get("/api/models").json["models"]
    assert upload(client, {"w.bin": b"x"}, f"/api/models/{model['id']}/files").status_code == 409
    assert not (tmp_path / "w.bin").exists()


def test_a_sample_opened_twice_is_one_model(new_client):
    client = new_client()
    name = client.get("/api/models").json["samples"][0]["name"]
    first, second = (client.post(f"/api/samples/{name}").json for _ in range(2))
    assert first == second
    assert operators_in(client.get(f"/api/models/{first['id']}").json)
    assert client.post("/api/samples/unknown").status_code == 404
