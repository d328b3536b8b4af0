"""What a comparison says first, and when it may say that two models are equal."""

import numpy as np
import pytest
from onnx import TensorProto

from tests.build import INT64, model, node, port, tensor
from tests.compare.diff.copies import compared, told
from viewer.compare.diff import read_in_full
from viewer.compare.diff.report import comparison_text
from viewer.tensors.elements import finish


def ported(inputs=("x",), outputs=("y", "z"), **fields):
    return model([node("Neg", "x", "y"), node("Abs", "x", "z")], list(inputs), list(outputs), **fields)


@pytest.mark.parametrize(
    ("new", "first"),
    [
        (ported(outputs="zy"), "Callers break: the outputs are in another order"),
        (ported(outputs="y"), "Callers break: 1 output was removed (z)"),
        (ported(inputs=("x", "mask")), "Callers break: 1 input was added (mask)"),
        (ported(outputs="yzx"), "1 output was added (x)"),
        (
            ported([port("x", dtype=INT64)]),
            "Callers break: 1 input changed in type (x: float32[2, 3] → int64[2, 3])",
        ),
        (ported([port("x", ("n", 3))]), "1 input changed in type (x: float32[2, 3] → float32[n, 3])"),
        (ported(opsets={"": 19}), "Opset ai.onnx went from 18 to 19"),
        (
            model([node("Relu", "x", "y"), node("Abs", "x", "w")], "x", "y w", opsets={"": 19}),
            "Callers break: 1 output was renamed (z → w)",
        ),
    ],
)
def test_the_interface_comes_first(tmp_path, new, first):
    found = compared(ported(), new, tmp_path)
    assert found.change_groups[0].text == first
    assert comparison_text(found).splitlines()[0] == f"{first}."


def test_a_dim_that_is_no_longer_dynamic_breaks_callers(tmp_path):
    assert compared(ported([port("x", ("n", 3))]), ported(), tmp_path).change_groups[0].breaks_callers


@pytest.mark.parametrize(("ir_version", "is_equal"), [(3, True), (4, False)])
def test_a_weight_listed_as_an_input_can_be_fed_from_ir_4_on(tmp_path, ir_version, is_equal):
    old, new = (
        model(
            [node("Add", ["x", w], "y")], ["x", w], "y", [tensor(w, np.ones((2, 3)))], ir_version=ir_version
        )
        for w in "vw"
    )
    assert compared(old, new, tmp_path).is_equal == is_equal


def test_a_small_attribute_that_cannot_be_read_is_neither_equal_nor_changed(tmp_path):
    def filling(data):
        held = TensorProto(data_type=TensorProto.FLOAT, dims=[1], raw_data=data)
        return model([node("ConstantOfShape", "x", "y", value=held)])

    for old in filling(b"abc"), filling(b"abcd"):
        found = compared(old, filling(b"xyz"), tmp_path)
        assert (told(found), [each.attribute for each in found.weights_unknown]) == ({}, ["value"])


def test_sampled_weights_are_read_in_steps(tmp_path):
    def adding(*weights):
        nodes = [node("Sum", "x a b c", "y")]
        return model(
            nodes, initializers=[tensor(name, each) for name, each in zip("abc", weights, strict=True)]
        )

    ones = np.ones(200_000)
    nudged = ones * 2
    nudged[1000] = 7
    found = compared(
        adding(ones, ones * 2, ones * 3), adding(ones, nudged, ones * 4), tmp_path, reading="samples"
    )
    shares = list(read_in_full(found))
    assert shares == sorted(shares)
    assert (shares[0], 0.9 < shares[-1] < 1, found.weights_unknown) == (0, True, [])
    figures = {each.new.name: (each.differing, each.max_difference) for each in found.weights_changed}
    assert figures == {"b": (1, 5), "c": (200_000, 1)}
    assert [group.text for group in found.change_groups] == ["2 weights changed in value"]


def test_reading_another_weight_with_the_same_samples_is_found(tmp_path):
    ones = np.ones(100_000)
    nudged = ones.copy()
    nudged[1000] = 2

    def reading(last):
        nodes = [node("Add", "x v", "a"), node("Mul", "a w", "b"), node("Sub", ["b", last], "y")]
        return model(nodes, initializers=[tensor("v", ones), tensor("w", nudged)])

    found = compared(reading("v"), reading("w"), tmp_path, reading="samples")
    finish(read_in_full(found))
    assert not found.is_empty
