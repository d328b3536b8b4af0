"""A second format needs one module and one line. Then everything that needs no protobuf works for it."""

import json
import os
import zipfile

import pytest

from tests.formats.toy import TOY
from tests.serving import ROOT, run_viewer
from viewer import formats
from viewer.errors import ViewerError
from viewer.formats.choose import model_files
from viewer.formats.registry import open_document
from viewer.queries import cost, exports, routed_queries, shapes, viewing
from viewer.queries.session import Session
from viewer.queries.variant import DEFAULT_VARIANT, Variant
from viewer.sources.files import DataFile

REFUSAL = "This works only on ONNX models, so use the ONNX file that net.toy was converted from."


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "FORMATS", ["tests.formats.toy", *formats.FORMATS])
    (tmp_path / "models").mkdir()
    (path := tmp_path / "models" / "net.toy").write_bytes(TOY)
    return path


@pytest.fixture
def ask(path):
    session = Session(path, False)
    return lambda request: request.answer(session)


def test_it_is_drawn_inspected_and_searched(ask):
    assert b"Scale" in ask(viewing.scene())
    assert b"float32[batch, 3]" in ask(viewing.details(key="v:y"))
    assert b"Scale" in ask(viewing.details(key="n:scale"))
    assert b"net.toy" in ask(cost.byte_tree())
    assert b"Scale" in next(filter(None, (ask(viewing.index()) for _ in range(1000))))
    ask(
        shapes.restore_snapshot(
            variant=DEFAULT_VARIANT, snapshot=ask(shapes.take_snapshot(variant=Variant()))
        )
    )
    assert b"float32[batch, 3]" in ask(viewing.details(key="v:y", variant=DEFAULT_VARIANT))


def test_its_model_and_weights_are_read(ask):
    for key in ("", "v:w"):
        assert json.loads(ask(viewing.details(key=key)))["sections"]
    values = json.loads(ask(exports.model_json()))["graphs"][0]["values"]
    assert [value["shape"] for value in values] == [["batch", 3], [3], ["batch", 3]]
    assert b"-2" in ask(viewing.tensor(asked=(("key", "v:w"), ("part", "grid"))))
    assert [row["op_type"] for row in json.loads(ask(cost.tables()))["nodes"]] == ["Scale"]


def test_what_needs_onnx_is_refused(ask):
    declared = [query() for query in routed_queries() if query.needs_onnx]
    assert declared
    for request in *declared, cost.overview(variant=Variant(dims=(("batch", 2),))):
        with pytest.raises(ViewerError, match=REFUSAL):
            ask(request)


def test_commands_describe_it_and_refuse_to_edit_it(path, tmp_path):
    # The command and its workers are other processes, and each must register the format.
    line = "import viewer.formats; viewer.formats.FORMATS.insert(0, 'tests.formats.toy')"
    (tmp_path / "sitecustomize.py").write_text(line)
    env = {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, ROOT)))}
    info = json.loads(run_viewer("info", path.parent, "--json", env=env).stdout)
    assert (info["file_bytes"], info["parameters"], info["operators"]) == (16, 3, {"toy.Scale": 1})
    assert (info["outputs"][0]["type"], info["macs"]) == ("float32[batch, 3]", None)
    refused = run_viewer("edit", path, "--rename", "x=z", "-o", tmp_path / "out.onnx", env=env)
    assert (refused.returncode, refused.stderr.strip()) == (2, f"viewer: {REFUSAL}")
    assert not (tmp_path / "out.onnx").exists()


def test_it_is_found_in_a_folder_and_in_an_archive(path):
    with zipfile.ZipFile(packed := path.with_name("packed.zip"), "w") as archive:
        archive.writestr("README", "About the model.")
        archive.writestr("in/net.toy", TOY)
    assert model_files(path.parent) == [path, packed]
    assert open_document(packed).member == "in/net.toy"


def test_the_contents_of_a_changed_file_are_refused(path):
    file = open_document(path).content
    path.write_bytes(TOY * 2)
    assert DataFile.of(path, path.stat()).revision != file.revision
    with pytest.raises(ViewerError, match="has changed"), file.contents():
        pass
