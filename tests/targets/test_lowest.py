"""The expected opsets are read off the ONNX changelog."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, version_converter

from tests.build import INT64, function, model, node, opened, port, tensor
from tests.models import real_model
from viewer.formats.onnx import read
from viewer.ir.sizes import Sizes
from viewer.shapes import refine_shapes
from viewer.targets.instances import resolved_instances
from viewer.targets.lowest import lowest_opset

IMAGE, VOLUME = port("x", (1, 4, 6, 6)), port("x", (1, 4, 6, 6, 6))
AXES, FREE_AXES = tensor("a", [1], np.int64), port("a", (1,), INT64)
SCALE, SCALES = tensor("s", 0.5), tensor("s", [1, 2, 3])
ROIS = [IMAGE, port("r", (1, 4)), port("b", (1,), INT64)]
SCATTERED = ["x", port("i", (1, 1), INT64), port("u", (1, 3))]


def lowest_of(source):
    return lowest_opset(
        resolved_instances(source, refine_shapes(source, Sizes())), source.model.opsets.get("")
    )


def case(expected, op_type, reads, inputs=("x",), stored=(), outputs="y", **attributes):
    made = model([node(op_type, reads, outputs, **attributes)], inputs, outputs, stored, opsets={"": 22})
    return pytest.param(made, expected, id=f"{op_type}-{expected}")


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        case(7, "Relu", "x"),
        case(14, "Relu", "x", [port("x", dtype=TensorProto.INT32)]),
        case(13, "Abs", "x", [port("x", dtype=TensorProto.BFLOAT16)]),
        case(12, "Einsum", "x", equation="ij->ji"),
        case(16, "GridSample", "x g", [IMAGE, port("g", (1, 2, 2, 2))], mode="linear"),
        case(20, "GridSample", "x g", [VOLUME, port("g", (1, 2, 2, 2, 3))]),
        case(7, "Unsqueeze", "x a", stored=[AXES]),
        case(13, "Unsqueeze", "x a", ["x", FREE_AXES]),
        case(13, "Unsqueeze", "x a", ["x", FREE_AXES], [AXES]),  # a default, which a caller may replace
        case(18, "ReduceMean", "x a", ["x", FREE_AXES]),
        case(7, "Reshape", "x a", ["x", FREE_AXES], allowzero=0),
        case(14, "Reshape", "x a", ["x", FREE_AXES], allowzero=1),
        case(7, "Reshape", "x a", stored=[tensor("a", [6], np.int64)], allowzero=1),
        case(7, "Softmax", "x", axis=1),
        case(13, "Softmax", "x", [IMAGE], axis=1),
        case(7, "Softmax", "x", [port("x", (2, 4, 1, 1))], axis=1),
        case(10, "MaxPool", "x", [IMAGE], kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1),
        case(22, "LpPool", "x", [IMAGE], kernel_shape=[1, 1], strides=[2, 2], ceil_mode=1),
        case(7, "Pow", "x x"),
        case(12, "Pow", "x a", ["x", port("a", (), TensorProto.DOUBLE)]),
        case(11, "Gemm", "x x", transB=1),
        case(15, "Shape", "x", start=1),
        case(7, "Pad", "x p", stored=[tensor("p", [0, 1, 0, 1], np.int64)], mode="edge"),
        case(19, "Pad", "x p", stored=[tensor("p", [0, 1, 0, 1], np.int64)], mode="wrap"),
        case(11, "ScatterND", "x i u", SCATTERED),
        case(16, "ScatterND", "x i u", SCATTERED, reduction="add"),
        case(18, "ScatterND", "x i u", SCATTERED, reduction="max"),
        case(10, "QuantizeLinear", "x s", stored=[SCALE]),
        case(13, "QuantizeLinear", "x s", stored=[SCALES]),
        case(16, "RoiAlign", "x r b", ROIS),
        case(10, "RoiAlign", "x r b", ROIS, coordinate_transformation_mode="output_half_pixel"),
        case(7, "Gather", "x a", stored=[AXES]),
        case(11, "Gather", "x a", ["x", FREE_AXES]),
        case(7, "Split", "x", outputs="y z", num_outputs=2),
        case(18, "Split", "x", outputs="y z", num_outputs=2, axis=1),
        case(8, "Sum", "x s", stored=[SCALES]),
        case(8, "MaxPool", "x", [IMAGE], outputs="y z", kernel_shape=[2, 2]),
        case(21, "GroupNormalization", "x s s", [IMAGE], [tensor("s", [1] * 4)], num_groups=2),
        case(19, "Cast", "x", to=TensorProto.FLOAT8E5M2),
    ],
)
def test_one_node(made, expected, tmp_path):
    assert lowest_of(opened(made, tmp_path)).opset == expected


def test_a_function_is_judged_with_each_calls_attributes(tmp_path):
    inner = node("Shape", "a", "b")
    inner.attribute.append(helper.make_attribute_ref("start", onnx.AttributeProto.INT, ref_attr_name="first"))
    calls = [node("F", "x", name, name, domain="local", first=n) for n, name in enumerate("yz")]
    functions = [function("F", [inner], attributes=["first"])]
    made = model(calls, outputs="y z", functions=functions, opsets={"": 18, "local": 1})
    (need,) = lowest_of(opened(made, tmp_path)).needs
    assert (need.opset, need.instance.calls[0].name) == (15, "z")


def test_what_is_not_known_never_lowers_it(tmp_path):
    nodes = [node("Own", "x", "t", domain="my"), node("Relu", "t", "y")]
    assert lowest_of(opened(model(nodes, opsets={"": 18, "my": 1}), tmp_path)).opset == 14
    assert lowest_of(opened(model([node("Invented", "x", "y")]), tmp_path)).opset is None
    assert lowest_of(opened(model([node("Relu", "x", "y")], opsets={"": 999}), tmp_path)).opset is None


def test_converting_a_model_upwards_does_not_change_it(tmp_path):
    original = real_model("resnet50")
    raised = version_converter.convert_version(onnx.load(original), 21)
    assert lowest_of(opened(raised, tmp_path)).opset == lowest_of(read(original)).opset == 9
