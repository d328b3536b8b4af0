"""The versions are those of onnx.proto's list of what each IR version added."""

import onnx
import pytest
from onnx import TensorProto, helper

from tests.build import function, model, node, port, tensor
from tests.edit.changes.editing import edited, refusal


def relu(opset=13, **options):
    return model([node("Relu", "x", "y")], "x", [port("y")], opsets={"": opset}, ir_version=11, **options)


def to(version):
    return {"edit": "set_field", "field": "ir_version", "value": version}


def test_it_is_lowered_when_nothing_needs_more(tmp_path):
    proto = edited(tmp_path, relu(17), to("9")).proto
    assert proto.ir_version == 9
    onnx.checker.check_model(proto, full_check=True)


INT4_LIST = helper.make_tensor_sequence_value_info("s", TensorProto.INT4, [2])
CAST = node("Cast", "a", "b", to=TensorProto.FLOAT8E5M2)


@pytest.mark.parametrize(
    ("proto", "needed", "words"),
    [
        (relu(21), 10, "opset 21 (IR version 10)"),
        (relu(value_info=[INT4_LIST]), 10, "the type int4"),
        (relu(functions=[function("F", [CAST])]), 9, "the type float8_e5m2"),
        (relu(functions=[function("F", [node("Neg", "a", "b")])]), 8, "functions"),
        (relu(functions=[function("F", [node("Neg", "a", "b")], overload="one")]), 10, "function overloads"),
        (relu(8, initializers=[tensor("w", 1)]), 4, "initializers that are not inputs"),
    ],
)
def test_what_needs_a_newer_one_is_named(tmp_path, proto, needed, words):
    assert words in refusal(tmp_path, proto, to(needed - 1))
    assert edited(tmp_path, proto, to(needed)).proto.ir_version == needed


@pytest.mark.parametrize("value", ["nine", 0, 999, "-1", "9.0"])
def test_a_slip_gets_the_range(tmp_path, value):
    assert f"from 3 to {onnx.IR_VERSION}" in refusal(tmp_path, relu(), to(value))
