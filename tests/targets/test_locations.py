"""The verdict is on the user's own files, not on a repaired copy."""

import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from tests.build import model, node, save, tensor
from viewer.formats.onnx import read
from viewer.targets.locations import can_load_in_place

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses links and POSIX paths")


def with_location(location, root, reads="x w", **entries):
    (root / "model/sub").mkdir(parents=True)
    for file in ("outside.bin", "model/sub/w.bin"):
        (root / file).write_bytes(bytes(12))
    (root / "model/far").symlink_to("../outside.bin")
    (root / "model/near").symlink_to("sub/w.bin")
    weight = TensorProto(name="w", dims=[3], data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL)
    for key, value in {"location": location, **entries}.items():
        weight.external_data.add(key=key, value=value)
    return save(model([node("Add", reads, "y")], initializers=[weight]), root / "model")


@pytest.mark.parametrize("target", ["onnxruntime", "openvino", 'operators = ["Add"]'])
@pytest.mark.parametrize(("location", "cause"), [("far", "is a link"), ("sub\\w.bin", "backslash")])
def test_a_location_that_runtimes_refuse(location, cause, target, judged, tmp_path):
    verdict = judged(read(with_location(location, tmp_path)), target)
    assert verdict.verdict == "no"
    assert [(each.severity, cause in each.message) for each in verdict.findings] == [("error", True)]
    assert str(tmp_path) not in verdict.findings[0].message


@pytest.mark.parametrize("target", ["onnxruntime", "openvino"])
@pytest.mark.parametrize("location", ["sub/w.bin", "near"])
def test_a_location_that_runtimes_take(location, target, judged, tmp_path):
    assert judged(read(with_location(location, tmp_path)), target).verdict == "yes"


@pytest.mark.parametrize(("target", "expected"), [("onnxruntime", "yes"), ("openvino", "no")])
@pytest.mark.parametrize("location", ["far", "../outside.bin"])
def test_the_location_of_an_unused_initializer(location, target, expected, judged, tmp_path):
    assert judged(read(with_location(location, tmp_path, "x x")), target).verdict == expected


def test_a_path_that_only_the_reader_tidies(judged, tmp_path):
    assert judged(read(with_location("absent/../near", tmp_path))).verdict == "no"


def test_the_layout_of_the_hugging_face_cache(judged, tmp_path):
    path = with_location("w.bin", tmp_path)
    (tmp_path / "model/sub/w.bin").rename(tmp_path / "model/blob")
    (snapshot := tmp_path / "snapshot").mkdir()
    (snapshot / "model.onnx").symlink_to(path)
    (snapshot / "w.bin").symlink_to("../model/blob")
    assert judged(read(snapshot / "model.onnx")).verdict == "yes"


@pytest.mark.parametrize("location", ["far", "../outside.bin", "sub\\x/../../outside.bin"])
def test_a_runtime_gets_no_location_outside_a_confined_folder(location, tmp_path):
    assert not can_load_in_place(read(with_location(location, tmp_path), confine=True))


@pytest.mark.parametrize("target", ["onnxruntime", "onnxruntime==1.20"])
def test_a_shape_operand_in_external_data(target, judged, tmp_path):
    made = model([node("Reshape", "x t", "y", "reshape")], initializers=[tensor("t", [6], np.int64)])
    onnx.save(made, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    verdict = judged(read(tmp_path / "m.onnx"), target)
    assert (verdict.verdict, [each.rule for each in verdict.findings]) == ("no", ["external-operand"])


def test_a_length_beyond_the_tensor(judged, tmp_path):
    path = with_location("sub/w.bin", tmp_path, length="16")
    (path.parent / "sub/w.bin").write_bytes(bytes(16))
    verdict = judged(read(path))
    assert (verdict.verdict, "data-reference" in {each.rule for each in verdict.findings}) == ("no", True)
