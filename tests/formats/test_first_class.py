"""A model in another format is found, shared and exported as an ONNX model is."""

import base64
import gzip
import json
import re
import struct
import zipfile
import zlib

import jsonschema
import pytest

import viewer
from tests.build import model, node, save
from tests.formats.marked import FOLDER, MARKER, NUMBER, SUFFIXES, marked_model
from tests.web.conftest import new_client  # noqa: F401
from viewer.edit.shared_copy import write_copy
from viewer.errors import ViewerError
from viewer.formats.choose import choose_models, model_files, models_beside
from viewer.formats.registry import open_document
from viewer.ir.tensor import LEFT_OUT
from viewer.queries import exports, routed_queries
from viewer.queries.session import Session

SECRETS = MARKER, str(NUMBER).encode(), b"1,234.5", b"ada_marker"


@pytest.fixture(params=SUFFIXES)
def path(request, tmp_path):
    return marked_model(request.param, tmp_path / "models")


def secrets_in(content):
    return [secret for secret in SECRETS if secret in content]


def unpacked(html):
    chunks = re.findall(rb'id="chunk-[^>]*>([^<]*)<', html)
    assert chunks
    return html + b"".join(zlib.decompress(base64.b64decode(chunk), 47) for chunk in chunks)


def constants(document):
    return {value.name: value.initializer for value in document.model.values if value.initializer}


def test_a_link_holds_no_weight_and_no_path(path, new_client, tmp_path):  # noqa: F811
    client = new_client(path)
    own = "/api/models/" + client.get("/api/models").json["models"][0]["id"]
    assert secrets_in(client.get(own).data) == [str(NUMBER).encode(), b"ada_marker"]
    assert not secrets_in(client.get(f"{own}/remaining-text").data)
    secret = client.post(f"{own}/shares", json={}).json["secret"]
    shared, reader = f"/api/models/{secret}", client.application.test_client()
    responses = [reader.get(f"/s/{secret}"), reader.post(f"{shared}/scene", json={})]
    responses += [
        reader.get(shared + query.route.path)
        for query in routed_queries()
        if query.route.access.name == "READ" and query.route.method == "GET" and not query.needs_onnx
        if not query.route.path.startswith(("/run", "/answers/changes", "/answers/growth"))
    ]
    graph = reader.get(shared).json["graphs"][0]
    keys = [f"{kind}:{part['name']}" for kind in "nv" for part in graph["nodes" if kind == "n" else "values"]]
    responses += [reader.get(f"{shared}/details", query_string={"key": key}) for key in keys]
    responses += [client.get(f"{own}/image.{kind}") for kind in ("svg", "dot")]
    for response in responses:
        assert (response.status_code, secrets_in(response.data)) == (200, []), response.request.url
    assert "left out" in reader.get(f"{shared}/details?key=v:w").text.lower()
    assert reader.get(f"{shared}/tensor.npy?key=v:w").status_code == 403
    for html in client.get(f"{own}/page.html"), reader.get(f"{shared}/page.html"):
        assert b"(path left out 1)" in (content := unpacked(html.data))
        assert not secrets_in(content)
    stored = [file for file in (tmp_path / "data").rglob("*") if file.is_file()]
    assert path.name in [file.name for file in stored]
    assert not [file for file in stored if secrets_in(file.read_bytes())]
    original, copy = (client.get(f"{each}/answers/overview").json for each in (own, shared))
    assert copy["total_bytes"] == original["total_bytes"]
    refused = client.get(f"{own}/answers/findings")
    assert refused.status_code < 500 and "works only on ONNX models" in refused.text


def test_a_copy_keeps_what_it_is_asked_to(path, tmp_path):
    def copied(source, name, **kept):
        write_copy(open_document(source), copy := tmp_path / name / path.name, **kept)
        return open_document(copy), b"".join(file.read_bytes() for file in sorted(copy.parent.iterdir()))

    bare, _ = copied(path, "bare", weights=False, traces=False)
    for document in bare, copied(bare.path, "again", weights=True, traces=False)[0]:
        assert constants(document)["sizes"].elements() == [2, 2]
        assert constants(document)["(path left out 1)"].elements() is None
        assert (constants(document)["w"].storage.problem, document.missing_files) == (LEFT_OUT, [])
        assert LEFT_OUT in [each.doc for node in document.model.nodes for each in node.attributes]
    heavy, content = copied(path, "heavy", weights=True, traces=False)
    assert constants(heavy)["(path left out 1)"].elements() == [NUMBER] * 4
    assert FOLDER.encode() not in content
    assert secrets_in(copied(path, "traced", weights=False, traces=True)[1]) == [b"ada_marker"]
    exact = copied(path, "exact", weights=True, traces=True)[1]
    assert exact == b"".join(file.read_bytes() for file in sorted(path.parent.iterdir()))


def test_the_record_in_a_stored_copy_keeps_its_form(tmp_path):
    content = (path := marked_model(".tflite", tmp_path)).read_bytes()
    record = struct.pack("<QQI", content.index(struct.pack("<3i", 8, 2, 2)) + 4, 8, 1)
    path.write_bytes(content + record + b"viewer: no weights 1\n")
    held = constants(open_document(path))
    assert (held["sizes"].elements(), held["w"].storage.problem) == ([2, 2], LEFT_OUT)


def test_its_json_fits_the_schema_and_its_image_has_its_operators(path):
    session = Session(path, False)
    described = json.loads(exports.model_json().answer(session))
    jsonschema.validate(described, viewer.json_schema())
    assert described["model"]["file_format"] == session.document.format_title
    image = exports.image_of_view(view=b"{}", options=b'{"format": "svg"}').answer(session)
    assert b"Scaler" in image and not secrets_in(image)


def test_it_is_found_in_an_archive(path, tmp_path):
    with zipfile.ZipFile(packed := tmp_path / "packed.zip", "w") as archive:
        archive.writestr("a/labels.xml", "<labels/>")
        for file in path.parent.iterdir():
            archive.write(file, f"in/{file.name}")
    document = open_document(packed)
    assert (document.member, document.models_in_file, document.missing_files) == (f"in/{path.name}", 1, [])
    (lone := path.with_name(path.name + ".gz")).write_bytes(gzip.compress(path.read_bytes()))
    assert constants(open_document(lone))["sizes"].elements() == [2, 2]
    assert set(model_files(tmp_path)) == {packed, path, lone}
    copy = tmp_path / "copy" / packed.name
    exports.stripped(path=str(copy), weights=False, traces=False).answer(Session(packed, False))
    assert constants(open_document(copy))["sizes"].elements() == [2, 2]


def test_onnx_is_preferred_and_other_xml_is_no_model(tmp_path):
    others = [marked_model(suffix, tmp_path) for suffix in (".tflite", ".xml")]
    source = save(model([node("Relu", "x", "y")]), tmp_path, "z.onnx")
    (tmp_path / "annotations.xml").write_text('<?xml version="1.0"?>\n<!-- Boxes -->\n<annotation/>')
    assert choose_models(tmp_path.iterdir()) == [source, *others]
    assert set(model_files(tmp_path)) == set(models_beside(source)) == {source, *others}


def test_the_bin_file_is_watched_and_alone_says_what_to_do(tmp_path):
    weights = marked_model(".xml", tmp_path).with_suffix(".bin")
    (session := Session(tmp_path / "net.xml", False)).load()
    assert session.is_current()
    weights.write_bytes(weights.read_bytes() * 2)
    assert not session.is_current()
    with pytest.raises(ViewerError, match=r"net\.bin is not a model.*net\.xml"):
        open_document(weights)


def test_the_python_api_loads_it_and_refuses_to_cut_it(tmp_path):
    path = marked_model(".xml", tmp_path)
    assert [each.op_type for each in viewer.load(path).graphs[0].nodes] == [
        "MatMul",
        "Add",
        "Scaler",
        "Reshape",
    ]
    with pytest.raises(ViewerError, match="works only on ONNX models"):
        viewer.load(path, dims={"batch": 1})
