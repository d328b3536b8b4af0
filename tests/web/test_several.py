"""A folder, an archive or an upload with several models."""

import io

import pytest

from tests.forms import WEIGHTS, external, tarred, zipped
from tests.serving import SIGNED_IN, TOKEN

ENCODER, DECODER = external("encoder.bin"), external("weights/decoder.bin")
EXPORT = {
    "export/config.json": b"{}",
    "export/encoder.onnx": ENCODER,
    "export/encoder.bin": WEIGHTS,
    "export/decoder.onnx": DECODER,
    "export/weights/decoder.bin": WEIGHTS[::-1],
}
SIZES = {"encoder.onnx": len(ENCODER + WEIGHTS), "decoder.onnx": len(DECODER + WEIGHTS)}


def upload(client, files, query=""):
    return client.post(
        f"/api/models{query}", data={"file": [(io.BytesIO(data), name) for name, data in files.items()]}
    )


def sizes(client, models):
    found = client.get("/api/sizes", query_string={"id": [each["id"] for each in models]}).json["sizes"]
    return {each["name"]: found[each["id"]] for each in models}


def related(client, model, **options):
    return client.get(f"/api/models/{model['id']}/related", **options).json["models"]


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


@pytest.mark.parametrize("files", [EXPORT, {"a.zip": zipped(EXPORT)}, {"a.tgz": tarred(EXPORT)}])
def test_each_model_of_an_upload_opens_with_its_own_data(new_client, files):
    client = new_client()
    answer = upload(client, files).json
    assert answer["id"] == answer["models"][0]["id"]
    assert sizes(client, answer["models"]) == SIZES
    for model in answer["models"]:
        stored = client.get(f"/api/models/{model['id']}/tensor.npy?key=v:w").data
        assert stored.endswith(WEIGHTS if model["name"] == "encoder.onnx" else WEIGHTS[::-1])
        assert {each["name"] for each in related(client, model)} == set(SIZES)
        assert client.get(f"/api/models/{model['id']}/download").status_code == 200


def test_deleting_one_model_deletes_its_files_and_keeps_the_other(new_client, tmp_path):
    client = new_client()
    decoder, encoder = upload(client, EXPORT).json["models"]
    client.delete(f"/api/models/{decoder['id']}")
    kept = {file.read_bytes() for file in (tmp_path / "data").glob("[bu]*/**/*") if file.is_file()}
    assert kept == {ENCODER, WEIGHTS, b"{}"}
    assert related(client, encoder) == []


def test_an_unreadable_model_is_named_and_not_kept(new_client):
    client = new_client()
    answer = upload(client, EXPORT | {"export/model.onnx": ENCODER[:-9]}).json
    [problem] = answer["unreadable"]
    assert "model.onnx" in problem
    assert {each["name"] for each in client.get("/api/models").json["models"]} == set(SIZES)
    assert upload(client, {"a.onnx": ENCODER[:-9], "b.onnx": DECODER[:-9]}).status_code == 422


def test_a_file_picker_gives_data_files_without_their_folder(new_client):
    client = new_client()
    models = upload(client, {name.rpartition("/")[2]: data for name, data in EXPORT.items()}).json["models"]
    assert sizes(client, models) == SIZES


@pytest.mark.parametrize("path", ["export/encoder.onnx", "a.zip", "a.zip/export/encoder.onnx"])
def test_a_served_model_leads_to_those_beside_it(new_client, tmp_path, path):
    client = new_client(written(tmp_path, EXPORT | {"a.zip": zipped(EXPORT)}) / path)
    [served] = client.get("/api/models").json["models"]
    assert sizes(client, related(client, served)) == SIZES


def test_a_team_server_offers_only_the_files_that_were_named(new_client, tmp_path):
    folder = written(tmp_path, EXPORT | {"export/private.onnx": ENCODER}) / "export"
    client = new_client(folder / "encoder.onnx", folder / "decoder.onnx", host="0.0.0.0", token=TOKEN)
    first, _ = client.get("/api/models", headers=SIGNED_IN).json["models"]
    assert {each["name"] for each in related(client, first, headers=SIGNED_IN)} == set(SIZES)


@pytest.mark.parametrize("files", [EXPORT, {"encoder.onnx": ENCODER, "encoder.bin": WEIGHTS}])
def test_the_same_files_are_kept_once_if_the_request_allows_it(new_client, files):
    client = new_client()
    first = upload(client, files).json["id"]
    listed = len(client.get("/api/models").json["models"])
    assert upload(client, files, "?reuse").json["id"] == first
    assert len(client.get("/api/models").json["models"]) == listed
    other_weights = {name: data[::-1] if name.endswith(".bin") else data for name, data in files.items()}
    assert upload(client, other_weights, "?reuse").json["id"] != first
    assert upload(client, files).json["id"] != first


def test_a_model_never_gets_the_data_file_of_another(new_client):
    client = new_client()
    files = {"encoder.onnx": ENCODER, "encoder.bin": WEIGHTS, "tuned/other.onnx": ENCODER}
    missing = {
        each["name"]: client.get(f"/api/models/{each['id']}/files").json["missing_files"]
        for each in upload(client, files).json["models"]
    }
    assert missing == {"encoder.onnx": [], "other.onnx": ["encoder.bin"]}
