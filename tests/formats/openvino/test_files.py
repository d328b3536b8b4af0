"""How an OpenVINO IR model's files are recognised, paired and refused."""

import io
import struct

import pytest

from tests.cost.costing import Answers
from tests.forms import zipped
from tests.web.conftest import new_client  # noqa: F401
from viewer.errors import ViewerError
from viewer.formats.choose import choose_models, model_files
from viewer.formats.registry import open_document
from viewer.tensors.stored import stored_elements

NET = """<net name="né" version="10"><layers>
<layer id="0" name="x" type="Parameter" version="opset1"><data shape="2" element_type="f32"/>
  <output><port id="0" precision="FP32"><dim>2</dim></port></output></layer>
<layer id="1" name="w" type="Const" version="opset1"><data offset="0" size="8" shape="2" element_type="f32"/>
  <output><port id="1" precision="FP32"><dim>2</dim></port></output></layer>
<layer id="2" name="sum" type="Add" version="opset1"><input><port id="0"/><port id="1"/></input>
  <output><port id="2" precision="FP32"><dim>2</dim></port></output></layer>
<layer id="3" name="y" type="Result" version="opset1"><input><port id="0"/></input></layer>
</layers><edges>
<edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
<edge from-layer="1" from-port="1" to-layer="2" to-port="1"/>
<edge from-layer="2" from-port="2" to-layer="3" to-port="0"/>
</edges><meta_data><MO_version value="2021.4.2-3974"/>
<cli_parameters><data_type value="FP32"/></cli_parameters></meta_data></net>"""
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
WEIGHTS = struct.pack("<2f", 0.1, 2)


def opened(folder, text=NET, encoding="utf-8", weights=WEIGHTS):
    (folder / "m.xml").write_bytes(text.encode(encoding))
    if weights is not None:
        (folder / "m.bin").write_bytes(weights)
    return open_document(folder / "m.xml")


def weight(document):
    return document.model.nodes[0].inputs[1].initializer


@pytest.mark.parametrize(
    ("start", "encoding"),
    [
        ("", "utf-8"),
        (DECLARATION, "utf-8-sig"),
        (DECLARATION, "utf-16"),
        (DECLARATION, "utf-16-be"),
        ("\n" + DECLARATION, "cp1252"),
        ("<!-- <html> -->", "utf-8"),
        pytest.param(f"{DECLARATION}<!-- {'licence ' * 900} -->", "utf-8", id="long comment"),
    ],
)
def test_version_10_as_an_editor_saves_it(tmp_path, start, encoding):
    document = opened(tmp_path, start + NET, encoding)
    assert (document.format_title, document.model.main.name) == ("OpenVINO IR 10", "né")
    assert document.model.metadata == {"MO_version": "2021.4.2-3974", "cli_parameters.data_type": "FP32"}
    assert document.model.producer_version == "2021.4.2"
    assert weight(document).elements() == [0.1, 2]
    assert (document.data_locations, document.missing_files) == (["m.bin"], [])
    assert document.byte_map().total() == document.file_size


@pytest.mark.parametrize(
    ("weights", "problem"), [(None, "m.bin is missing"), (b"1234", "m.bin is too short")]
)
def test_the_graph_opens_without_its_weights(tmp_path, weights, problem):
    document = opened(tmp_path, weights=weights)
    assert document.data_locations == document.missing_files == ["m.bin"]
    assert weight(document).elements() is None
    with pytest.raises(ViewerError, match=problem):
        stored_elements(document, weight(document))


def test_bits_in_an_older_order_are_not_shown(tmp_path):
    document = opened(
        tmp_path, NET.replace('size="8" shape="2" element_type="f32"', 'size="1" shape="2" element_type="u2"')
    )
    with pytest.raises(ViewerError, match="changed how it packs uint2"):
        stored_elements(document, weight(document))


def test_the_weights_are_found_in_an_archive(tmp_path):
    members = {"pom.xml": "<project/>", "ir/a.b.xml": NET, "ir/a.b.bin": WEIGHTS, "a.b.bin": bytes(8)}
    (tmp_path / "both.zip").write_bytes(zipped(members))
    document = open_document(tmp_path / "both.zip")
    assert (document.member, document.models_in_file) == ("ir/a.b.xml", 1)
    assert weight(document).elements() == [0.1, 2]


def test_a_renamed_model_asks_for_weights_of_its_new_name(tmp_path):
    renamed = opened(tmp_path).path.rename(tmp_path / "new.XML")
    assert open_document(renamed).missing_files == ["new.bin"]


def test_the_weights_are_uploaded_with_the_model_or_later(new_client):  # noqa: F811
    client = new_client()

    def missing_after(files, url="/api/models"):
        sent = [(io.BytesIO(content), name) for name, content in files.items()]
        url = f"/api/models/{client.post(url, data={'file': sent}).json['id']}/files"
        return client.get(url).json["missing_files"], url

    assert missing_after({"a.bin": WEIGHTS, "a.xml": NET.encode()})[0] == []
    missing, url = missing_after({"b.xml": NET.encode()})
    assert missing == ["b.bin"]
    assert missing_after({"b.bin": WEIGHTS}, url)[0] == []


def test_other_xml_is_not_listed_as_a_model(tmp_path):
    model = opened(tmp_path).path
    (tmp_path / "a.xml").write_text(DECLARATION + "<!-- A label. --><annotation/>")
    assert model_files(tmp_path) == choose_models(tmp_path.iterdir()) == [model]


def test_an_operator_of_an_extension_has_unknown_macs(tmp_path):
    document = opened(tmp_path, NET.replace('"Add" version="opset1"', '"Add" version="extension"'))
    assert Answers(document).overview().macs.value is None


def nested(depth):
    return (
        '<net version="11"><layers>'
        + '<layer id="0" type="Loop"><body><layers>' * depth
        + "</layers></body></layer>" * depth
        + "</layers></net>"
    )


REFUSED = {
    "entities are never expanded": '<!DOCTYPE net [<!ENTITY a "b">]>' + NET.replace("né", "&a;"),
    "has a DOCTYPE": f'<!-- {"x" * 5000} --><!DOCTYPE net SYSTEM "m.bin">{NET}',
    "undefined entity": NET.replace("né", "&a;"),
    "is an HTML page": "<!-- saved --><!DOCTYPE html><html><br></html>",
    "is an HTML page, not": f"<!-- {'x' * 5000} --><!doctype html><html><br></html>",
    "cut short": NET[:300],
    "OpenVINO IR 7, and only": NET.replace('version="10"', 'version="7"'),
    "same id": NET.replace('<layer id="1"', '<layer id="0"'),
    "an edge starts at": NET.replace('from-layer="1"', 'from-layer="9"'),
    "an input without an edge": NET.replace('to-layer="3"', 'to-layer="9"'),
    "two edges end": NET.replace('to-port="1"', 'to-port="0"'),
    "a dim is not a whole number": NET.replace("<dim>2", "<dim>two"),
    "negative offset": NET.replace('offset="0"', 'offset="-8"'),
    "VIEWER_NESTING": nested(5000),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_files_are_refused(tmp_path, message):
    with pytest.raises(ViewerError, match=message):
        opened(tmp_path, REFUSED[message])


@pytest.mark.parametrize(("setting", "padding"), [("VIEWER_NODES", 0), ("VIEWER_TEXT_MB", 1 << 21)])
def test_limits(tmp_path, monkeypatch, setting, padding):
    monkeypatch.setenv(setting, "1")
    with pytest.raises(ViewerError, match=setting):
        opened(tmp_path, NET + " " * padding)
