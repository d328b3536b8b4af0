"""Converting to float16, and changing the element type or the layout of an input or an output."""

import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from tests.build import model, node, port, tensor
from tests.edit.changes import editing
from tests.edit.changes.editing import X, dims, edited, run
from viewer import edits
from viewer.edit.changes import port_types

WEIGHT = np.random.default_rng(0).normal(size=(3, 2000)).astype(np.float32)


def linear():
    nodes = [node("MatMul", "x w", "a", "product"), node("Relu", "a", "y")]
    return model(nodes, "x", [port("y", (2, 2000))], [tensor("w", WEIGHT)])


def overflowing():
    """Its inner values are about 1e8, and its output is small."""
    nodes = [
        node("Mul", "x k", "a"),
        node("Mul", "a a", "b"),
        node("Sqrt", "b", "c"),
        node("Div", "c j", "y"),
    ]
    return model(nodes, "x", [port("y")], [tensor("k", 1e4), tensor("j", 1e4)])


def image():
    weight = tensor("w", np.random.default_rng(0).normal(size=(2, 3, 1, 1)))
    return model(
        [node("Conv", "x w", "y")], [port("x", ("N", 3, 4, 5))], [port("y", ("N", 2, 4, 5))], [weight]
    )


def types(ports):
    return [each.type.tensor_type.elem_type for each in ports]


@pytest.mark.parametrize("storage", ["inside", "external", "ir3"])
def test_float16_reports_its_error(edit, tmp_path, storage):
    proto = linear()
    if storage == "ir3":
        proto.ir_version, proto.opset_import[0].version = 3, 8
        proto.graph.input.append(port("w", WEIGHT.shape))
    onnx.save(proto, path := tmp_path / "model.onnx", save_as_external_data=storage == "external")
    report = edit(path, edits.convert_to_float16())
    assert report["verdict"] == "verified", report
    assert 1e-4 < float(re.search(r"relative error of (\S+)", report["verification"][0])[1]) < 2e-3
    after = onnx.load(edit.out)
    np.testing.assert_array_equal(
        onnx.numpy_helper.to_array(after.graph.initializer[0]), WEIGHT.astype(np.float16)
    )
    assert types([after.graph.input[0], *after.graph.output]) == [TensorProto.FLOAT] * 2


def test_float16_refuses_an_overflow_that_the_cpu_would_hide(refusal):
    assert "new NaNs or infinities" in refusal(overflowing(), edits.convert_to_float16())


def test_float16_keeps_unnamed_nodes_as_precision_lists_them(edit):
    report = edit(overflowing(), edits.convert_to_float16(["Mul:a", "Mul:b", "Sqrt:c", "Div:y"]))
    assert report["verdict"] == "verified", report
    assert not any(each.name for each in onnx.load(edit.out).graph.node if each.op_type == "Mul")


def test_an_overflow_on_unusually_large_inputs_is_only_reported(edit):
    report = edit(overflowing(), edits.convert_to_float16(["Mul:b", "Sqrt:c"]))
    assert report["verdict"] == "incomplete" and "unusually large" in report["verification"][-1]


def test_a_large_float16_error_is_not_called_verified(edit):
    proto = model([node("Add", "x k", "a"), node("Sub", "a k", "y")], "x", [port("y")], [tensor("k", 3000)])
    report = edit(proto, edits.convert_to_float16())
    assert report["verdict"] == "incomplete" and "has a relative error of" in report["verification"][-1]


def test_float16_ports_need_no_casts(edit):
    ports = [edits.set_element_type(name, "float16") for name in "xy"]
    assert edit(linear(), edits.convert_to_float16(), *ports)["verdict"] == "verified"
    after = onnx.load(edit.out).graph
    assert [each.op_type for each in after.node] == ["MatMul", "Relu"]
    assert types([*after.input, *after.output]) == [TensorProto.FLOAT16] * 2


def test_an_image_becomes_nhwc_bytes(edit):
    changes = (
        edits.make_nhwc("x"),
        edits.set_element_type("x", "uint8"),
        edits.set_element_type("y", "float64"),
    )
    report = edit(image(), *changes)
    assert report["verdict"] == "verified" and "matches the original" in report["verification"][0], report
    after, pixels = onnx.load(edit.out), np.arange(120, dtype=np.uint8).reshape(2, 4, 5, 3)
    assert dims(after.graph.input[0]) == ["N", 4, 5, 3]
    expected = run(image(), x=pixels.transpose(0, 3, 1, 2).astype(np.float32))["y"]
    found = run(after, x=pixels)["y"]
    assert (found.dtype, found.shape) == (np.float64, expected.shape)
    np.testing.assert_allclose(found, expected, 1e-5)


def test_a_wrong_layout_fails_verification(refusal, monkeypatch):
    monkeypatch.setattr(port_types, "_TO_NCHW", (0, 3, 2, 1))
    square = model([node("Relu", "x", "y")], [port("x", (1, 3, 4, 4))], [port("y", (1, 3, 4, 4))])
    assert "The output y differs" in refusal(square, edits.make_nhwc("x"))


def test_an_output_that_its_new_type_cannot_hold_is_reported(edit):
    proto = model([node("Add", "x k", "y")], "x", [port("y")], [tensor("k", 1e6)])
    report = edit(proto, edits.set_element_type("y", "float16"))
    assert report["verdict"] == "incomplete" and "cannot hold" in report["verification"][-1]


def test_the_consumers_of_an_output_keep_its_old_type(tmp_path):
    proto = model([node("Relu", "x", "a"), node("Add", "a x", "y")], "x", [port("a"), port("y")])
    results = run(edited(tmp_path, proto, edits.set_element_type("a", "int32")).proto, x=X)
    assert (results["a"].dtype, results["y"].dtype) == (np.int32, np.float32)


@pytest.mark.parametrize(
    ("described", "reason"),
    [
        (edits.set_element_type("a", "int32"), "no input or output named"),
        (edits.set_element_type("x", "half"), "float16"),
        (edits.make_nhwc("x"), "four axes"),
        (edits.convert_to_float16(["produce"]), "product"),
    ],
)
def test_bad_requests_are_refused(tmp_path, described, reason):
    assert reason in editing.refusal(tmp_path, linear(), described)
