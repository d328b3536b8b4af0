"""Outputs, and removing a node."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

from tests.build import INT64, function, model, node, port, tensor
from tests.edit.changes.editing import CONDITION, X, branching, dims, edited, refusal, run
from viewer.api.edits import add_output, remove_node, remove_output


def chain():
    nodes = [node("Neg", "x", "a", "flip"), node("Relu", "a", "b", "act"), node("Add", "b b", "y", "sum")]
    return model(nodes, outputs=[port("y")], value_info=[port("a"), port("b")])


def test_outputs_come_and_go(tmp_path):
    added = edited(tmp_path, chain(), add_output("a"), add_output("act"), add_output("a")).proto
    assert list(added.graph.output) == [port("y"), port("a"), port("b")]
    assert_array_equal(run(added, x=X)["a"], -X)
    assert edited(tmp_path, added, remove_output("a"), remove_output("b")).proto == chain()
    assert list(run(edited(tmp_path, added, remove_output("y")).proto, x=X)) == ["a", "b"]


def test_a_new_output_gets_its_inferred_type(tmp_path):
    made = model([node("Shape", "x", "s"), node("Neg", "x", "y")])
    assert edited(tmp_path, made, add_output("s")).proto.graph.output[1] == port("s", (2,), INT64)


def test_readers_read_the_removed_nodes_input(tmp_path):
    result = edited(tmp_path, chain(), remove_node("act")).proto
    nodes = [node("Neg", "x", "a", "flip"), node("Add", "a a", "y", "sum")]
    assert result == model(nodes, outputs=[port("y")], value_info=[port("a")])
    assert_array_equal(run(result, x=X)["y"], -2 * X)


def test_an_output_keeps_its_name(tmp_path):
    result = edited(tmp_path, chain(), remove_node("sum")).proto
    nodes = [node("Neg", "x", "a", "flip"), node("Relu", "a", "y", "act")]
    assert result == model(nodes, outputs=[port("y")], value_info=[port("a")])
    assert_array_equal(run(result, x=X)["y"], np.maximum(-X, 0))


def test_an_identity_stands_between_two_names_that_must_stay(tmp_path):
    result = edited(tmp_path, chain(), *map(remove_node, ("sum", "act", "flip"))).proto
    assert result == model([node("Identity", "x", "y", "flip")], outputs=[port("y")])
    assert_array_equal(run(result, x=X)["y"], X)
    assert "must stay" in refusal(tmp_path, result, remove_node("flip"))
    both = edited(tmp_path, chain(), add_output("b"), remove_node("sum")).proto
    assert_array_equal(*run(both, x=X).values())


def test_nested_graphs_and_functions(tmp_path):
    choice = branching([node("Neg", "p", "t", "inner")], [node("Add", "p p", "t")], "q")
    body = function("F", [node("Neg", "a", "m"), node("Abs", "m", "b", "last")])
    nodes = [node("Relu", "x", "p", "act"), choice, node("F", "q", "y", domain="local")]
    made = model(nodes, ["x", CONDITION], [port("y")], opsets={"": 18, "local": 1}, functions=[body])
    result = edited(tmp_path, made, *map(remove_node, ("act", "inner", "last"))).proto
    onnx.checker.check_model(result, full_check=True)
    assert_array_equal(run(result, x=X, c=True)["y"], -X)
    assert_array_equal(run(result, x=X, c=False)["y"], -2 * X)


def test_the_data_input_is_bridged_unless_another_is_named(tmp_path):
    nodes = [node("Mul", "w x", "a"), node("Where", "c a z", "b"), node("Neg", "b", "y")]
    made = model(nodes, ["x", "z", CONDITION], initializers=[tensor("w", X + 9)])
    feeds = {"x": X, "z": X + 1, "c": False}
    assert_array_equal(
        run(edited(tmp_path, made, remove_node("a"), remove_node("b")).proto, **feeds)["y"], -X
    )
    assert_array_equal(run(edited(tmp_path, made, remove_node("b", input="z")).proto, **feeds)["y"], -X - 1)


@pytest.mark.parametrize("removed", ["a", "y"])
def test_stored_shapes_follow_when_the_node_changed_them(tmp_path, removed):
    nodes = [node("Transpose", "x", "a"), node("Abs", "a", "b"), node("Transpose", "b", "y")]
    made = model(nodes, outputs=[port("y")], value_info=[port("a", (3, 2)), port("b", (3, 2))])
    result = edited(tmp_path, made, remove_node(removed))
    onnx.checker.check_model(result.proto, full_check=True)
    assert dims(result.proto.graph.output[0]) == [3, 2]
    assert "now get" in result.warnings[0]
    assert_array_equal(run(result.proto, x=X)["y"], abs(X.T))


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (remove_node("drop"), "also makes mask"),
        (remove_node("k"), "no input"),
        (remove_node("choice", input="x"), "The choices are c."),
        (remove_node("twin"), "n:twin (Neg node in else_branch of the If node choice), n:twin~2"),
        (add_output("v:t"), "only in else_branch"),
        (remove_output("y"), "last output"),
        (remove_output("z"), "The choices are y."),
    ],
)
def test_refusals(tmp_path, edit, words):
    choice = branching([node("Where", "mask a k", "t", "twin")], [node("Neg", "a", "t", "twin")])
    nodes = [node("Dropout", "x", "a mask", "drop"), node("Constant", "", "k", value_float=1.0), choice]
    assert words in refusal(tmp_path, model(nodes, ["x", CONDITION]), edit)


def test_other_readers_of_the_input_keep_their_stored_shapes(tmp_path):
    nodes = [node("Transpose", "x", "a"), node("Neg", "a", "y"), node("Mine", "x", "other", domain="my")]
    made = model(nodes, outputs=[port("y", (3, 2)), port("other", (7,))], opsets={"": 18, "my": 1})
    assert list(edited(tmp_path, made, remove_node("a")).proto.graph.output) == [
        port("y"),
        port("other", (7,)),
    ]
