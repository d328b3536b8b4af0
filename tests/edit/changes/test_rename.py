import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from onnx import helper

from tests.build import BOOL, INT64, function, graph, model, node, port, tensor
from tests.edit.changes.editing import CONDITION, X, branching, dims, edited, refusal, run
from viewer.api.edits import rename


def annotated(x="x", w="w", a="a", y="y", first="scale"):
    """Each name stands in every kind of place."""
    choice = branching([node("Neg", [a], "t")], [node("Add", [a, w], "t")], y, value_info=[port(a)])
    nodes = [node("Mul", [x, w], [a], first), choice]
    made = model(nodes, [x, CONDITION], [port(y)], [tensor(w, np.full((2, 3), 2))], value_info=[port(a)])
    made.graph.quantization_annotation.add(tensor_name=a).quant_parameter_tensor_names.add(key="S", value=w)
    return made


@pytest.mark.parametrize(("old", "part"), [*zip("xway", "xway", strict=True), ("scale", "first")])
def test_every_mention_follows_and_nothing_else_changes(tmp_path, old, part):
    result = edited(tmp_path, annotated(), rename(old, "new")).proto
    assert result == annotated(**{part: "new"})
    (found,) = run(result, **{"new" if old == "x" else "x": X}, c=False).values()
    assert_array_equal(found, 2 * X + 2)


def test_a_large_weight_keeps_its_values(tmp_path):
    weight = np.arange(30_000, dtype=np.float32).reshape(3, -1)
    made = model([node("MatMul", "x w", "y")], initializers=[tensor("w", weight)])
    assert_array_equal(run(edited(tmp_path, made, rename("w", "v")).proto, x=X)["y"], X @ weight)


def test_a_body_input_of_the_same_name_is_another_value(tmp_path):
    def looping(outer="x", inner="x"):
        ports = [port("i", (), INT64), port("go", (), BOOL), port(inner)]
        nodes = [node("Identity", "go", "on"), node("Add", [inner, inner], "twice")]
        body = graph(nodes, ports, [port("on", (), BOOL), port("twice")])
        loop = node("Loop", ["n", "", outer], "y", body=body)
        return model([loop], [outer], initializers=[tensor("n", 3, np.int64)])

    assert edited(tmp_path, looping(), rename("v:x~2", "carried")).proto == looping(inner="carried")
    result = edited(tmp_path, looping(), rename("x", "start")).proto
    assert result == looping(outer="start")
    assert_array_equal(run(result, start=X)["y"], 8 * X)


def test_a_functions_names_are_its_own(tmp_path):
    def calling(outer="x", inner="x"):
        body = function("F", [node("Neg", [inner], "b")], [inner])
        call = node("F", [outer], "y", domain="local")
        return model([call], [outer], opsets={"": 18, "local": 1}, functions=[body])

    assert edited(tmp_path, calling(), rename("x", "b")).proto == calling(outer="b")
    assert edited(tmp_path, calling(), rename("f:local.F>v:x", "y")).proto == calling(inner="y")


def test_training_bindings_follow(tmp_path):
    def trained(w="w", next_w="next", first_w="first"):
        made = model([node("Add", ["x", w], "y")], initializers=[tensor(w, X)])
        step = graph([node("Sub", [w, "y"], [next_w])], "", [port(next_w)])
        start = graph([node("Constant", "", [first_w], value=tensor("", X))], "", [port(first_w)])
        made.training_info.append(helper.make_training_info(step, [(w, next_w)], start, [(w, first_w)]))
        return made

    renames = rename("w", "a"), rename("next", "b"), rename("first", "c")
    assert edited(tmp_path, trained(), *renames).proto == trained("a", "b", "c")
    assert "training" in refusal(tmp_path, trained(), rename("w", "next"))


def test_an_ir3_weight_is_renamed_among_the_inputs_too(tmp_path):
    def old(w):
        return model(
            [node("Add", ["x", w], "y")], ["x", w], "y", [tensor(w, X)], opsets={"": 8}, ir_version=3
        )

    assert edited(tmp_path, old("w"), rename("w", "v")).proto == old("v")


def test_a_leftover_type_does_not_come_to_describe_the_value(tmp_path):
    made = model([node("Neg", "x", "a"), node("Neg", "a", "y")], value_info=[port("gone", (9,), INT64)])
    assert_array_equal(run(edited(tmp_path, made, rename("a", "gone")).proto, x=X)["y"], X)


def test_a_name_that_is_not_utf8_can_be_mended(tmp_path):
    broken = onnx.ModelProto.FromString(annotated(a="QQQ").SerializeToString().replace(b"QQQ", b"Q\xffQ"))
    assert edited(tmp_path, broken, rename("Q\\xffQ", "a")).proto == annotated()


def test_a_symbol_is_renamed_inside_formulas_but_not_inside_names(tmp_path):
    stored = [port("a", ("2*n", "n items")), port("b", ("n + nn", "floor(n/2)"))]
    made = model([node("Neg", "x", "y")], [port("x", ("n", 3))], [port("y", ("n", 3))], value_info=stored)
    result = edited(tmp_path, made, rename("n", "batch")).proto
    assert [dims(each) for each in (*result.graph.input, *result.graph.output, *result.graph.value_info)] == [
        ["batch", 3],
        ["batch", 3],
        ["2*batch", "n items"],
        ["batch + nn", "floor(batch/2)"],
    ]
    assert_array_equal(run(result, x=X)["y"], -X)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("a", "x", "already the input x"),
        ("a", "t", "already the output t in else_branch of the If node choice"),
        ("v:t", "w", "already the weight w"),
        ("scale", "choice", "already the If node choice"),
        ("a", "", "empty"),
        ("t", "u", "v:t (output in else_branch of the If node choice), v:t~2 (output in then_branch"),
        ("nope", "u", "The choices are x, c, w, a,"),
    ],
)
def test_refusals(tmp_path, old, new, words):
    assert words in refusal(tmp_path, annotated(), rename(old, new))


def test_a_name_of_three_kinds_is_told_apart_by_its_prefix(tmp_path):
    made = model([node("Neg", "x", "y", "y")], [port("x", ("y", "k"))])
    assert "v:y (output), n:y (Neg node), d:y (symbol)" in refusal(tmp_path, made, rename("y", "z"))
    assert "a symbol k already" in refusal(tmp_path, made, rename("d:y", "k"))
    result = edited(tmp_path, made, rename("d:y", "rows"), rename("n:y", "flip"), rename("y", "z")).proto
    assert result == model([node("Neg", "x", "z", "flip")], [port("x", ("rows", "k"))], "z")


def test_a_slip_in_a_large_model_gets_the_nearest_names(tmp_path):
    made = model([node("Neg", "x", [f"value_{each}"]) for each in (*range(30), "logits")], outputs="value_0")
    assert "The nearest are value_logits" in refusal(tmp_path, made, rename("value_logist", "z"))
