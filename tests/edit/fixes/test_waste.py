"""remove_waste: the finding goes, and ONNX Runtime gives the same outputs."""

import numpy as np
import onnx
import pytest

from bench.edits import waste_in
from tests.build import BOOL, function, graph, model, node, port, save, tensor
from tests.models import real_model
from tests.redefined import redefined_constants, run_redefined
from viewer.edit.changes.waste import folding
from viewer.errors import ViewerError

ROW = [1, 2, 3]
MANY = np.arange(6000).reshape(1000, 2, 3)


def operators(made):
    return [each.op_type for each in made.node]


def wasteful():
    nodes = [
        node("Mul", "x only_dead", "dead"),
        node("Identity", "x", "i"),
        node("Identity", "i", "j"),
        node("Neg", "raw", "negated"),
        node("Add", "j negated", "a"),
        node("Transpose", "a", "t", perm=[1, 0]),
        node("Transpose", "t", "u", perm=[1, 0]),
        node("Mul", "u one", "m"),
        node("Sub", "m other", "s"),
        node("Constant", [], "c", value=tensor("", MANY)),
        node("Constant", [], "d", value=tensor("", MANY)),
        node("Sum", "s c d", "y"),
    ]
    weights = {"unused": [9], "only_dead": [8], "raw": [4, 5, 6], "one": ROW, "other": ROW}
    return model(nodes, initializers=[tensor(*each) for each in weights.items()])


RULES = {
    "dead-node",
    "unused-initializer",
    "no-op",
    "foldable-constant",
    "transpose-pair",
    "duplicate-initializer",
    "duplicate-constant",
}


@pytest.mark.parametrize("rule", sorted(RULES))
def test_one_rule_takes_its_own_finding_and_no_other(fix, tmp_path, rule):
    assert waste_in(save(wasteful(), tmp_path)) == RULES
    fix(wasteful(), "remove_waste", rules=[rule])
    assert waste_in(fix.path) == RULES - {rule}


def test_all_rules(fix):
    made = fix(wasteful(), "remove_waste").graph
    assert operators(made) == ["Add", "Mul", "Sub", "Constant", "Sum"]
    assert {each.name for each in made.initializer} == {"negated", "one"}
    assert "Removed 2 idle nodes." in fix.report.done


def test_operands_between_transposes_are_turned(fix):
    nodes = [
        node("Transpose", "x", "t", perm=[0, 2, 3, 1]),
        node("Mul", "t scale", "m"),
        node("Constant", [], "bias", value_floats=[1.0, -2.0, 3.0]),
        node("Add", "bias m", "a"),
        node("Clip", "a low", "c"),
        node("Transpose", "c", "y", perm=[0, 3, 1, 2]),
    ]
    weights = [tensor("scale", np.arange(15).reshape(5, 3)), tensor("low", 0.5)]
    shape, typed = (2, 3, 4, 5), [port("m", (2, 4, 5, 3))]
    fix(model(nodes, [port("x", shape)], [port("y", shape)], weights, value_info=typed), "remove_waste")
    onnx.checker.check_model(fix.path, full_check=True)
    assert operators(onnx.load(fix.path).graph) == ["Mul", "Add", "Clip"]


def test_an_output_keeps_its_name_and_a_shared_transpose_stays(fix):
    nodes = [
        node("Transpose", "x", "t", perm=[1, 0]),
        node("Transpose", "t", "y", perm=[1, 0]),
        node("Neg", "w", "z"),
    ]
    made = fix(model(nodes, "x", "y t z", [tensor("w", ROW)]), "remove_waste")
    assert operators(made.graph) == ["Constant", "Transpose", "Identity"]


def test_subgraphs_and_functions(fix):
    inner = [node("Neg", "w", "n"), node("Add", "i n", "r"), node("Abs", "i", "dead")]
    then, other = graph(inner, [], [port("r")]), graph([node("F", "i", "e", domain="local")], [], [port("e")])
    nodes = [node("Identity", "x", "i"), node("If", "c", "y", then_branch=then, else_branch=other)]
    body = function("F", [node("Identity", "a", "k"), node("Relu", "k", "b")])
    inputs, opsets = ["x", port("c", (), BOOL)], {"": 18, "local": 1}
    made = fix(model(nodes, inputs, "y", [tensor("w", ROW)], opsets=opsets, functions=[body]), "remove_waste")
    assert waste_in(fix.path) == set()
    assert (operators(made.graph), operators(made.functions[0])) == (["If"], ["Relu"])


@pytest.mark.parametrize("has_runtime", [True, False])
def test_ir_3_lists_its_weights_as_inputs(fix, monkeypatch, has_runtime):
    monkeypatch.setattr(folding, "is_installed", lambda _: has_runtime)
    nodes, inputs = [node("Neg", "w", "n"), node("Add", "x n", "y")], ["x", port("w", (3,))]
    old = model(nodes, inputs, [port("y")], [tensor("w", ROW)], opsets={"": 8}, ir_version=3)
    made = fix(old, "remove_waste")
    onnx.checker.check_model(made)
    assert [each.name for each in made.graph.input] == ["x", "n"]


def test_refusals(fix):
    with pytest.raises(ViewerError, match="Choose from dead-node"):
        fix(wasteful(), "remove_waste", rules=["cycle"])
    twice = [node("Relu", "x", "a"), node("Neg", "a", "y"), node("Abs", "x", "a")]
    with pytest.raises(ViewerError, match='2 values are called "a"'):
        fix(model(twice), "remove_waste")


def test_a_real_model(fix):
    path = real_model("minilm_q8")
    assert waste_in(path)
    fix(path, "remove_waste")
    assert waste_in(fix.path) == set()


def test_overruled_constants_go_and_the_results_stay(fix):
    onnx.checker.check_model(made := fix(redefined_constants(), "remove_waste"), full_check=True)
    assert [each.tolist() for each in run_redefined(made)] == [[3], [3], [3]]


def test_a_reshape_stays_if_a_caller_may_replace_its_target(fix):
    nodes = [node("Reshape", "x target", "a"), node("Neg", "a", "y")]
    inputs = ["x", port("target", [2], onnx.TensorProto.INT64)]
    made = fix(model(nodes, inputs, initializers=[tensor("target", [2, 3], np.int64)]), "remove_waste")
    assert operators(made.graph) == ["Reshape", "Neg"]
