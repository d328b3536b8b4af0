"""Estimates from the vendors' tables and from target files."""

import random
from dataclasses import replace

import onnx
import pytest

from tests.build import model, node, opened, port
from tests.models import real_model
from viewer.errors import ViewerError
from viewer.formats.onnx import read
from viewer.ir.sizes import Sizes
from viewer.shapes import refine_shapes
from viewer.targets import target_from_toml, target_named
from viewer.targets.devices.estimate import estimate
from viewer.targets.devices.partitions import Flow
from viewer.targets.target import DEVICES

CONV = '[[limits]]\noperators = ["Conv"]\n'


def convolution(folder):
    nodes = [node("Conv", "x w", "c", "conv", strides=[1, 3]), node("Mul", "c c", "y", "mul")]
    return opened(model(nodes, [port("x", ("n", 1, 6, 6)), port("w", (1, 1, 1, 1))]), folder)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('operators = ["Conv"]', {"mul": "operator"}),
        ('types = ["float16"]', {"conv": "type", "mul": "type"}),
        ("static_shapes = true", {"conv": "dynamic shape", "mul": "dynamic shape"}),
        (CONV + "attributes = { strides = { max = 2 } }", {"conv": "attribute"}),
        (CONV + "attributes = { group = [2] }", {"conv": "attribute"}),
        (CONV + "attributes = { group = [1], strides = [1, 3] }", {}),
        (CONV + "constant_inputs = [1]", {"conv": "other"}),
        (CONV + "max_rank = 3", {"conv": "other"}),
    ],
)
def test_a_limit_stops_a_target_and_makes_a_device_fall_back(text, expected, tmp_path, judged):
    source = convolution(tmp_path)
    placed = estimate(source, refine_shapes(source, Sizes()), target_from_toml("device = true\n" + text))
    assert {each.node.name: reason.kind for each, reason in placed.nodes.items() if reason} == expected
    assert judged(source, text).verdict == ("no" if expected else "unknown")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CONV + "max_rnk = 3", "Write max_rank"),
        (CONV + "attributes = { stride = [1] }", "Write strides"),
        ('types = ["float"]', "unknown element type"),
        ('operators = ["Relu"]\n' + CONV, "does not list it"),
        ("device = true\nmax_opset = 13", "not what it takes"),
    ],
)
def test_a_bad_limit(text, cause):
    with pytest.raises(ViewerError, match=cause):
        target_from_toml(text)


@pytest.mark.parametrize("name", DEVICES)
def test_a_table_names_its_source_and_survives_a_link(name):
    target = target_named(name)
    assert target.source and target.version and target.is_device
    assert target_from_toml(target.as_toml()) == replace(target, provider="")


@pytest.mark.parametrize("is_fixed", [False, True])
def test_agreement_with_the_usability_checker(is_fixed, tmp_path):
    from onnxruntime.tools.mobile_helpers import usability_checker as checker

    proto = onnx.load(real_model("resnet18"), load_external_data=False)
    if is_fixed:
        for dim, size in zip(proto.graph.input[0].type.tensor_type.shape.dim, (1, 3, 224, 224), strict=True):
            dim.dim_value = size
    source, inferred = opened(proto, tmp_path), onnx.shape_inference.infer_shapes(proto)
    for name, theirs in {
        "nnapi": checker.check_nnapi_partitions(inferred, True),
        "coreml": checker.check_coreml_partitions(inferred, True, "coreml_supported_mlprogram_ops.md"),
    }.items():
        placed = estimate(source, refine_shapes(source, Sizes()), target_named(name)).nodes
        ours = [{each.node.name for each in group} for group in Flow(source, placed).partitions()]
        # ONNX Runtime removes Identity nodes before it runs the checker.
        groups = [{n.name for n in group if n.op_type != "Identity"} for group in theirs.supported_groups]
        assert ours == [group for group in groups if group]
        assert bool(ours) == is_fixed


@pytest.mark.parametrize("seed", range(5))
def test_branches_are_split_as_the_usability_checker_splits_them(seed, tmp_path):
    from onnxruntime.tools.mobile_helpers import usability_checker as checker

    chance, names, nodes = random.Random(seed), ["x"], []
    for name in [*(f"v{count}" for count in range(40)), "y"]:
        operator = chance.choice(["Add", "Tanh", "Hardmax"])
        nodes.append(node(operator, chance.choices(names[-3:], k=1 + (operator == "Add")), [name], name))
        names.append(name)
    proto = model(nodes, outputs=[port("y")])
    source = opened(proto, tmp_path)
    theirs = checker.check_nnapi_partitions(onnx.shape_inference.infer_shapes(proto), True).supported_groups
    placed = estimate(source, refine_shapes(source, Sizes()), target_named("nnapi")).nodes
    ours = [sorted(each.node.name for each in group) for group in Flow(source, placed).partitions()]
    assert len(ours) > 1 and sorted(ours) == sorted(sorted(n.name for n in group) for group in theirs)


@pytest.mark.parametrize(("name", "expected"), [("nnapi", (1, 3, 323)), ("coreml", (1, 1, 323))])
def test_the_shape_arithmetic_of_a_dynamic_model_makes_no_partitions(name, expected):
    """The figures are the usability checker's, less a Slice whose ends Core ML needs constant."""
    source = read(real_model("minilm"))
    placed = estimate(source, refine_shapes(source, Sizes()), target_named(name)).nodes
    groups = Flow(source, placed).partitions()
    assert (len(groups), sum(map(len, groups)), len(placed)) == expected
