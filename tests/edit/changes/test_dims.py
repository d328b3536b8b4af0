import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

from tests.build import BOOL, INT64, function, graph, model, node, port, tensor
from tests.edit.changes.editing import CONDITION, X, branching, dims, edited, refusal, run
from viewer.api.edits import make_dynamic, set_dims, store_shapes

FIVE = np.ones((5, 3), np.float32)


def doubling(rows, twice):
    nodes = [node("Add", "x z", "a"), node("Concat", "a a", "y", axis=0)]
    inputs = [port("x", (rows, 3)), port("z", (rows, 3))]
    made = model(nodes, inputs, [port("y", (twice, 3))], value_info=[port("a", (rows, 3))])
    made.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    return made


@pytest.mark.parametrize("twice", ["2*n", "Concat_dim_0", None])
@pytest.mark.parametrize("edit", [set_dims({"n": 5}), set_dims(shapes={"x": (5, 3)})])
def test_a_symbol_is_fixed_everywhere(tmp_path, twice, edit):
    result = edited(tmp_path, doubling("n", twice), edit).proto
    assert result == doubling(5, 10)
    assert run(result, x=FIVE, z=FIVE)["y"].shape == (10, 3)


def test_fixed_dims_change_or_become_dynamic(tmp_path):
    assert edited(tmp_path, doubling(2, 4), set_dims(shapes={"x": (5, 3), "z": (5, 3)})).proto == doubling(
        5, 10
    )
    result = edited(tmp_path, doubling(2, 4), make_dynamic(0, "n"))
    assert (result.proto, result.warnings) == (doubling("n", "2 * n"), [])
    assert run(result.proto, x=FIVE, z=FIVE)["y"].shape == (10, 3)


def test_no_stale_size_stays_in_a_branch_a_loop_or_a_function(tmp_path):
    ports = [port("i", (), INT64), port("go", (), BOOL), port("carried")]
    steps = [node("Identity", "go", "on"), node("Neg", "carried", "next")]
    body = graph(steps, ports, [port("on", (), BOOL), port("next")])
    called = function("F", [node("Neg", "a", "m"), node("Neg", "m", "b")], value_info=[port("m")])
    nodes = [
        branching([node("Neg", "x", "t")], [node("Abs", "x", "t")], "p"),
        node("Loop", ["n", "", "p"], "q", body=body),
        node("F", "q", "y", domain="local"),
    ]
    fields = {"opsets": {"": 18, "local": 1}, "functions": [called], "value_info": [port("p"), port("q")]}
    made = model(nodes, ["x", CONDITION], [port("y")], [tensor("n", 2, np.int64)], **fields)
    result = edited(tmp_path, made, make_dynamic(0, "rows")).proto
    assert "dim_value: 2" in str(made)
    assert "dim_value: 2" not in str(result)
    assert dims(result.graph.output[0]) == ["rows", 3]
    assert_array_equal(run(result, x=FIVE, c=True)["y"], -FIVE)


def test_behind_an_unknown_operator_a_size_is_kept_only_if_it_must_still_hold(tmp_path):
    def hidden(rows, *outputs):
        nodes = [node("Mine", "x", "y", domain="my"), node("Mine", "z", "other", domain="my")]
        ports = [port("y", outputs), port("other")]
        return model(nodes, [port("x", (rows, 3)), "z"], ports, opsets={"": 18, "my": 1})

    assert edited(tmp_path, hidden("n", "n", "found", 7), set_dims({"n": 4})).proto == hidden(
        4, 4, "found", 7
    )
    dynamic = edited(tmp_path, hidden(4, 4, "found", 7), make_dynamic(0, "n", "x")).proto
    assert dynamic == hidden("n", None, "found", None)


@pytest.mark.parametrize("counter", [(1,), (None,), ()])
@pytest.mark.parametrize("edit", [set_dims(shapes={"x": (5, 3)}), store_shapes()])
def test_a_loops_counter_keeps_its_rank(tmp_path, counter, edit):
    steps = [
        node("Identity", "go", "on"),
        node("Neg", "s", "t"),
        node("Neg", "i", "k"),
        node("Neg", "k", "j"),
    ]
    ports = [port("i", counter, INT64), port("go", (), BOOL), port("s", (None, None))]
    body = graph(steps, ports, [port("on", (), BOOL), port("t", (None, None)), port("j", counter, INT64)])
    outputs = [port("y", (None, None)), port("steps", (None, *counter), INT64)]
    loop = node("Loop", ["n", "", "x"], "y steps", body=body)
    made = model([loop], [port("x", (None, None))], outputs, [tensor("n", 2, np.int64)])
    result = edited(tmp_path, made, edit).proto
    onnx.checker.check_model(result, full_check=True)
    assert run(result, x=FIVE)["steps"].tolist() == ([[0], [1]] if counter else [0, 1])


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (set_dims({"m": 1}), "Its dims are n."),
        (set_dims({"n": -1}), ">= 0"),
        (set_dims(shapes={"q": (1, 3)}), "The choices are x, z."),
        (set_dims(shapes={"x": (1,)}), "give 2 dims, not 1"),
        (make_dynamic(2, "k"), "no axis 2"),
    ],
)
def test_refusals(tmp_path, edit, words):
    assert words in refusal(tmp_path, doubling("n", None), edit)


def test_an_input_must_still_fit_its_default(tmp_path):
    made = model([node("Neg", "x", "y")], initializers=[tensor("x", X)])
    assert "default" in refusal(tmp_path, made, set_dims(shapes={"x": (5, 3)}))


def test_stored_shapes_are_added_and_corrected(tmp_path):
    nodes = [node("Neg", "x", "a"), node("Transpose", "a", "b"), node("Abs", "b", "d"), node("Neg", "d", "y")]
    stored = [port("b", (3, 1)), port("d", (7, 7))]
    made = model(nodes, [port("x", ("n", 3))], [port("y", (None, "mine"))], value_info=stored)
    result = edited(tmp_path, made, store_shapes())
    found = {each.name: dims(each) for each in (*result.proto.graph.value_info, *result.proto.graph.output)}
    assert found == {"a": ["n", 3], "b": [3, "n"], "d": [3, "n"], "y": [3, "mine"]}
    assert result.done == ["Stored shapes: 1 added and 3 updated, of 4 values."]
    onnx.checker.check_model(result.proto, full_check=True)
    assert_array_equal(run(result.proto, x=X)["y"], -abs(X.T))
    assert edited(tmp_path, result.proto, store_shapes()).proto == result.proto


@pytest.mark.parametrize("edit", [set_dims({"n": 2}), make_dynamic(0, "m")])
def test_a_custom_operators_body_keeps_its_contract(tmp_path, edit):
    body = graph([node("Mine", "a", "b", domain="my")], [port("a", ("n", 3))], [port("b", ("n", 7))])
    search = node("Search", "x", "y", domain="my", decoder=body)
    made = model([search], [port("x", ("n", 3))], opsets={"": 18, "my": 1})
    assert edited(tmp_path, made, edit).proto.graph.node[0] == search
