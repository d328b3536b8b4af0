import os
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests import build
from tests.build import graph, model, node, port, tensor
from tests.models import corpus
from tests.small_models import with_external_weight
from viewer.edit import save as saving
from viewer.edit.draft import Draft
from viewer.edit.save import save, unread_data
from viewer.errors import ViewerError
from viewer.formats.onnx import read
from viewer.formats.onnx.walk import tensors_in

UNKNOWN = b"\xba\x3e\x05later"  # Field 999, of five bytes.
LARGE = np.arange(20_000, dtype=np.float32)


def adder(**weights):
    nodes = [node("Sum", ["x", *weights], "y")]
    stored = [tensor(name, value) for name, value in weights.items()]
    return model(nodes, [port("x", LARGE.shape)], [port("y", LARGE.shape)], stored)


def with_data_file(folder, location="w.bin"):
    proto = adder(a=LARGE, b=-LARGE)
    onnx.save(proto, folder / "model.onnx", save_as_external_data=True, location=location)
    return folder / "model.onnx"


def weights_in(path):
    return {each.name: numpy_helper.to_array(each).tolist() for each in onnx.load(path).graph.initializer}


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir()}


@pytest.mark.parametrize("path", corpus("binary"))
def test_saving_with_no_edits_gives_an_equal_model(path, tmp_path):
    draft = Draft(read(path))
    save(draft, tmp_path / "out.onnx")
    try:
        original, has_data = onnx.load(path, "protobuf"), True
    except onnx.checker.ValidationError:
        # Where the data is absent, the references to it are what must survive.
        original, has_data = onnx.load(path, "protobuf", load_external_data=False), False
    copy = onnx.load(tmp_path / "out.onnx", load_external_data=has_data)
    for before, after in zip(tensors_in(original), tensors_in(copy), strict=True):
        if before.data_location == TensorProto.DEFAULT and not after.HasField("data_location"):
            before.ClearField("data_location")  # onnx.load sets it on a tensor that it reads from outside.
    assert copy == original
    assert has_data == (not unread_data(draft))


def test_small_tensors_come_inside_so_that_a_runtime_can_read_a_reshape_target(tmp_path):
    stored = [tensor("w", LARGE), tensor("target", [2, -1], np.int64)]
    nodes = [node("Add", "x w", "a"), node("Reshape", "a target", "y")]
    proto = model(nodes, [port("x", LARGE.shape)], [port("y", (2, 10_000))], stored)
    onnx.save(proto, path := tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0)
    save(Draft(read(path)), out := tmp_path / "out.onnx")
    large, small = onnx.load(out, load_external_data=False).graph.initializer
    assert (large.data_location, small.data_location) == (TensorProto.EXTERNAL, TensorProto.DEFAULT)
    assert numpy_helper.to_array(small).tolist() == [2, -1]
    onnx.checker.check_model(out, full_check=True)


def every_kind_of_tensor():
    count = len(LARGE)
    said_default = tensor("said_default", LARGE)
    said_default.data_location, said_default.doc_string = TensorProto.DEFAULT, "doc"
    said_default.external_data.add(key="left", value="over")
    stored = [
        tensor("raw", LARGE),
        said_default,
        helper.make_tensor("floats", TensorProto.FLOAT, [count], LARGE),
        helper.make_tensor("varints", TensorProto.INT64, [count], range(-5, count - 5)),
        helper.make_tensor("strings", TensorProto.STRING, [count], [b"word"] * count),
    ]
    body = graph([node("Constant", "", "c", value=tensor("", LARGE))], "", "c", [tensor("inner", LARGE)])
    sparse = helper.make_sparse_tensor(tensor("sparse", LARGE), tensor("", LARGE, np.int64), [count])
    function = build.function("F", [node("Constant", "", "b", value=tensor("", LARGE))])
    nodes = [node("If", "x", "y", then_branch=body, else_branch=body)]
    proto = model(nodes, initializers=stored, sparse_initializer=[sparse], functions=[function])
    proto.training_info.add().algorithm.CopyFrom(body)
    return proto


def test_unknown_fields_survive_at_every_level(tmp_path):
    proto = every_kind_of_tensor()
    pending = [proto]
    for message in pending:
        for field, value in message.ListFields():
            if field.message_type:
                pending += [value] if hasattr(value, "ListFields") else value
        message.MergeFromString(UNKNOWN)
    source = build.opened(proto, tmp_path)
    assert all(source.tensors.payload(each) for each in source.proto.graph.initializer)
    (out,) = save(Draft(source), tmp_path / "out.onnx")
    assert out.read_bytes() == proto.SerializeToString()
    assert out.read_bytes().count(UNKNOWN) == len(pending)
    out, _ = save(Draft(source), tmp_path / "apart.onnx", external=True)
    assert out.read_bytes().count(UNKNOWN) == len(pending)


def test_weights_follow_a_tensor_that_is_renamed_copied_or_added(tmp_path):
    source = build.opened(adder(a=LARGE), tmp_path)
    draft = Draft(source)
    stored = draft.proto.graph.initializer
    stored[0].name = "renamed"
    stored.add().CopyFrom(stored[0])
    stored[1].name = "copied"
    draft.add_tensor(source.model.main, "added", draft.array(stored[1]) * 2)
    assert draft.array(build.named(draft.refresh(), "added").initializer)[3] == 6
    expected = {"renamed": LARGE.tolist(), "copied": LARGE.tolist(), "added": (LARGE * 2).tolist()}
    for external in (None, True):
        assert weights_in(save(draft, tmp_path / "out.onnx", external=external)[0]) == expected
    assert source.proto.graph.initializer[0].name == "a"


def test_a_model_over_the_limit_gets_a_data_file(tmp_path, monkeypatch):
    proto = adder(a=LARGE)
    proto.graph.initializer.append(helper.make_tensor("b", TensorProto.FLOAT, LARGE.shape, -LARGE))
    draft = Draft(build.opened(proto, tmp_path))
    monkeypatch.setattr(saving, "LARGEST_FILE", 100_000)
    out, data = save(draft, tmp_path / "out.onnx")
    assert data.name == "out.onnx.data"
    assert out.stat().st_size < 1000
    assert weights_in(out) == weights_in(tmp_path / "model.onnx")
    onnx.checker.check_model(out)
    monkeypatch.setattr(saving, "LARGEST_FILE", 10)
    with pytest.raises(ViewerError, match="limit is 2 GB"):
        save(draft, tmp_path / "never.onnx")


@pytest.mark.parametrize(("external", "count"), [(None, 2), (False, 1)])
def test_external_data_goes_with_the_copy(tmp_path, external, count):
    path = with_data_file(tmp_path)
    (tmp_path / "away").mkdir()
    files = save(Draft(read(path)), tmp_path / "away/out.onnx", external=external)
    assert sorted(files) == sorted((tmp_path / "away").iterdir())
    assert len(files) == count
    assert weights_in(files[0]) == weights_in(path)


def test_a_model_in_an_archive_is_saved_with_its_data(tmp_path):
    path = with_data_file(tmp_path)
    with zipfile.ZipFile(tmp_path / "both.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("model.onnx", "w.bin"):
            archive.write(tmp_path / name, name)
    out, _ = save(Draft(read(tmp_path / "both.zip")), tmp_path / "out.onnx")
    assert weights_in(out) == weights_in(path)


def test_missing_data_keeps_its_reference_and_is_told(tmp_path):
    with_external_weight(tmp_path / "model.onnx", "gone.bin")
    (tmp_path / "gone.bin").unlink(missing_ok=True)
    draft = Draft(read(tmp_path / "model.onnx"))
    (out,) = save(draft, tmp_path / "out.onnx")
    assert out.read_bytes() == (tmp_path / "model.onnx").read_bytes()
    assert "gone.bin is missing" in unread_data(draft)[0]
    with pytest.raises(ViewerError, match="original"):
        save(draft, tmp_path / "gone.bin")


@pytest.mark.parametrize("name", ["model.onnx", "w.bin"])
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_original_and_its_data_are_refused_as_the_output(tmp_path, name, link):
    draft, out = Draft(read(with_data_file(tmp_path))), tmp_path / name
    if link:
        link(out, out := tmp_path / "link.onnx")
    before = contents(tmp_path)
    with pytest.raises(ViewerError, match="is the original"):
        save(draft, out)
    assert contents(tmp_path) == before


def test_the_new_data_file_does_not_take_the_name_of_the_originals(tmp_path):
    path = with_data_file(tmp_path, "out.onnx.data")
    before = contents(tmp_path)
    out, _ = save(Draft(read(path)), tmp_path / "out.onnx")
    assert contents(tmp_path).items() >= before.items()
    assert weights_in(out) == weights_in(path)


@pytest.mark.parametrize(
    ("name", "words"), [(".", "a folder"), ("no/out.onnx", "no folder"), ("out.json", "binary")]
)
def test_a_bad_output_is_explained(tmp_path, name, words):
    with pytest.raises(ViewerError, match=words):
        save(Draft(build.opened(adder(), tmp_path)), tmp_path / name)


@pytest.fixture(params=["nameless", "named"])
def over_an_earlier_copy(request, tmp_path, monkeypatch):
    """A draft, and an output that exists. Not every system has files without names."""
    if request.param == "named":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    (tmp_path / "away").mkdir()
    draft, out = Draft(read(with_data_file(tmp_path))), tmp_path / "away/out.onnx"
    save(draft, out)
    del draft.proto.graph.initializer[0]
    return draft, out


def test_saving_again_replaces_both_files(over_an_earlier_copy):
    draft, out = over_an_earlier_copy
    save(draft, out)
    assert weights_in(out) == {"b": (-LARGE).tolist()}
    assert sorted(contents(out.parent)) == ["out.onnx", "out.onnx.data"]


def test_data_that_changed_meanwhile_leaves_the_output_as_it_was(over_an_earlier_copy, tmp_path):
    draft, out = over_an_earlier_copy
    before = contents(out.parent)
    (tmp_path / "w.bin").write_bytes(b"exported again")
    with pytest.raises(ViewerError, match="has changed"):
        save(draft, out)
    assert contents(out.parent) == before


@pytest.mark.parametrize("failing", range(4))
def test_a_failure_at_any_move_leaves_the_old_output_or_reports_the_new(
    over_an_earlier_copy, monkeypatch, failing
):
    draft, out = over_an_earlier_copy
    before, moves, replace = contents(out.parent), iter(range(99)), Path.replace

    def fail_once(origin, place):
        if next(moves) == failing:
            raise OSError(28, "No space left on device")
        return replace(origin, place)

    monkeypatch.setattr(Path, "replace", fail_once)
    if failing < 2:
        with pytest.raises(ViewerError, match="No space left"):
            save(draft, out)
        assert contents(out.parent) == before
    else:
        assert [file.name for file in save(draft, out)] == ["out.onnx", "out.onnx.2.data"]
        assert sorted(contents(out.parent)) == ["out.onnx", "out.onnx.2.data"]
        assert weights_in(out) == {"b": (-LARGE).tolist()}


def test_weights_in_graphs_nested_deeper_than_protobuf_parses(tmp_path):
    proto = model([])
    body = proto.graph
    for _ in range(90):
        body = body.node.add(op_type="If").attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g
    body.initializer.add().CopyFrom(tensor("w", LARGE))
    (out,) = save(Draft(build.opened(proto, tmp_path)), tmp_path / "out.onnx")
    assert out.read_bytes() == proto.SerializeToString()
