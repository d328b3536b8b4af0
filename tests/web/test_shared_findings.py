"""A link or a page without weights shows the findings of the original."""

import re
import zlib
from base64 import b64decode
from urllib.request import urlopen

import numpy as np
import pytest
from msgspec.json import decode, encode
from onnx import TensorProto

from tests.build import model, node, port, save, tensor
from tests.serving import run_viewer, running_server


def external(name, location, dims=(3,), dtype=TensorProto.FLOAT):
    made = TensorProto(name=name, data_type=dtype, dims=dims, data_location=TensorProto.EXTERNAL)
    made.external_data.add(key="location", value=location)
    return made


def adding(*weights, shape=(2, 3)):
    nodes = [node("Sum", ["x", *(each.name for each in weights)], "y", "sum")]
    return model(nodes, [port("x", shape)], [port("y", shape)], weights)


def reshaping(folder):
    (folder / "t.bin").write_bytes(np.array([6], np.int64).tobytes())
    stored = [external("t", "t.bin", [1], TensorProto.INT64)]
    return model([node("Reshape", "x t", "y")], outputs=[port("y", (6,))], initializers=stored)


MODELS = {
    "missing-data": lambda _: adding(external("w", "absent.bin")),
    "invalid-tensor": lambda _: adding(TensorProto(name="w", data_type=1, dims=[3], raw_data=b"short")),
    "duplicate-initializer": lambda _: adding(tensor("a", [1, 2, 3]), tensor("b", [1, 2, 3])),
    "external-operand": reshaping,
}


def own_and_link(client):
    own = "/api/models/" + client.get("/api/models").json["models"][0]["id"]
    return own, "/api/models/" + client.post(f"{own}/shares").json["secret"]


def findings(client, address, query=""):
    return client.get(f"{address}/answers/findings{query}").json["findings"]


def page_content(client, address):
    chunks = re.findall(rb'id="chunk-(?!modules)[^"]+">([^<]*)<', client.get(f"{address}/page.html").data)
    return b"".join(zlib.decompress(b64decode(chunk)) for chunk in chunks)


@pytest.mark.parametrize("rule", MODELS)
def test_links_and_pages_have_the_findings_of_the_original(rule, new_client, tmp_path):
    client = new_client(save(MODELS[rule](tmp_path), tmp_path))
    own, link = own_and_link(client)
    (expected,) = findings(client, own)
    assert expected["rule"] == rule
    assert findings(client, link) == [expected]
    assert encode([expected]) in page_content(client, own)
    assert encode([expected]) in page_content(client, link)


@pytest.mark.parametrize("rule", ["missing-data", "external-operand"])
def test_a_link_without_a_record_says_what_it_could_not_check(rule, new_client, tmp_path):
    client = new_client(save(MODELS[rule](tmp_path), tmp_path))
    _, link = own_and_link(client)
    (record,) = tmp_path.rglob("original.findings")
    record.unlink()
    assert [each["rule"] for each in findings(client, link)] == ["weights-left-out"]
    assert b"weights-left-out" in page_content(client, link)


def test_a_reader_still_tries_sizes(new_client, tmp_path):
    client = new_client(save(adding(external("w", "absent.bin"), shape=("n",)), tmp_path))
    own, link = own_and_link(client)
    for query in ("", "?dim=n=3", "?dim=n=4"):
        assert findings(client, link, query) == findings(client, own, query)
    assert [each["rule"] for each in findings(client, link, "?dim=n=4")] == ["shape-conflict", "missing-data"]


def test_the_record_reveals_neither_paths_nor_tensors(new_client, tmp_path):
    nodes = [node("Add", "x w", "a"), node("Gather", "a i", "y")]
    stored = [external("w", "/clients/acme/w"), tensor("i", [77, 424242], np.int64)]
    client = new_client(save(model(nodes, outputs=[port("y")], initializers=stored), tmp_path))
    own, link = own_and_link(client)
    assert [each["rule"] for each in findings(client, link)] == ["shape-conflict", "unsafe-location"]
    (record,) = tmp_path.rglob("original.findings")
    for secret in (b"acme", b"424242"):
        assert secret in encode(findings(client, own))
        assert secret not in record.read_bytes() + page_content(client, own)


def test_the_command_sends_the_record(tmp_path):
    path = save(MODELS["missing-data"](tmp_path), tmp_path)
    token = {"VIEWER_TOKEN": "a-token-of-the-tests"}
    with running_server(env=token) as server:
        link = run_viewer("share", path, "--server", server.url, env=token).stdout.strip()
        with urlopen(link.replace("/s/", "/api/models/") + "/answers/findings") as answer:
            assert [each["rule"] for each in decode(answer.read())["findings"]] == ["missing-data"]
