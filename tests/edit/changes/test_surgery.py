"""Insert a node, rewire an input and set a constant."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.build import INT64, function, graph, model, node, port, tensor
from tests.edit.changes.editing import CONDITION, X, branching, dims, edited, refusal, run
from viewer import edits
from viewer.cli import wiring_words
from viewer.edit.changes.literals import parse_literal
from viewer.errors import ViewerError

W = np.array([1, 2, 3], np.float32)


def forked():
    """y = relu(x) * w and z = relu(x) + w."""
    nodes = [node("Relu", "x", "r", "relu"), node("Mul", "r w", "y", "mul"), node("Add", "r w", "z", "add")]
    return model(nodes, "x", [port("y"), port("z")], [tensor("w", W)], value_info=[port("r")])


def branched():
    choice = branching([node("Add", "x w", "t", "inner")], [node("Neg", "x", "n"), node("Abs", "n", "t")])
    nodes = [choice, node("Relu", "y", "z"), node("Exp", "x", "late")]
    return model(nodes, ["x", CONDITION], [port("z"), port("late")], [tensor("w", W)])


def checked(folder, proto, *changes):
    made = edited(folder, proto, *changes).proto
    onnx.checker.check_model(made, full_check=True)
    return made


R = np.maximum(X, 0)


@pytest.mark.parametrize(
    ("edit", "y", "z"),
    [
        (edits.insert_node("r", "Neg"), -R * W, W - R),
        (edits.insert_node("r", "Neg", consumer="add"), R * W, W - R),
        (edits.insert_node("x", "Sub", inputs=[1, "_"]), np.maximum(1 - X, 0) * W, np.maximum(1 - X, 0) + W),
        (edits.insert_node("w", "Neg", consumer="mul"), -R * W, R + W),
        (edits.insert_node("y", "Clip", inputs=["", 2]), np.minimum(R * W, 2), R + W),
        (edits.insert_node("y", "Add", inputs=["z"]), R * W + R + W, R + W),
        (edits.insert_node("y", "Reshape", inputs=[[-1]]), (R * W).ravel(), R + W),
        (edits.insert_node("z", "TopK", inputs=[[1]]), R * W, (R + W).max(1, keepdims=True)),
        (wiring_words.insert("y", "Transpose", "perm=1,0", "@turn"), (R * W).T, R + W),
        (wiring_words.insert("y", "Cast", "to=int32"), (R * W).astype(np.int32), R + W),
        (edits.rewire("mul", "B", "z"), R * (R + W), R + W),
        (edits.rewire("add", "r", "x"), R * W, X + W),
        (edits.set_constant("w", "4,5,6"), R * np.float32([4, 5, 6]), R + np.float32([4, 5, 6])),
        (edits.set_constant("w", 2), R * 2, R + 2),
        (edits.set_constant("mul", np.array([[2.0], [3.0]]), input=1), R * np.float32([[2], [3]]), R + W),
        (edits.set_constant("add", 1, input="A"), R * W, np.ones_like(X) + W),
    ],
)
def test_results_match_numpy(tmp_path, edit, y, z):
    made = checked(tmp_path, forked(), edit)
    found = run(made, x=X)
    assert list(found) == ["y", "z"]
    assert_array_equal(found["y"], y, strict=True)
    assert_array_equal(found["z"], z, strict=True)
    assert dims(made.graph.output[0]) == list(y.shape)


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (edits.rewire("relu", 0, "y"), "cycle"),
        (edits.rewire("relu", 0, "r"), "cycle"),
        (edits.rewire("relu", 1, "x"), "no input 1"),
        (edits.insert_node("r", "Add", inputs=["y"]), "cycle"),
        (edits.insert_node("r", "Cast", attributes={"to": "int64"}), "same type"),
        (edits.insert_node("r", "Not"), "takes bool"),
        (edits.insert_node("r", "Transpose"), "would not fit"),
        (edits.insert_node("r", "Rellu"), "Relu"),
        (edits.insert_node("r", "Gelu"), "from opset 20"),
        (edits.insert_node("r", "Relu", attributes={"alpha": 1}), "no attribute"),
        (edits.insert_node("r", "Cast"), "requires the attribute to"),
        (edits.insert_node("r", "Add"), "inputs of Add are A, B"),
        (edits.insert_node("x", "Neg", consumer="add"), "No input of the Add node"),
        (edits.set_constant("w", [1, 2]), "would not fit"),
        (edits.set_constant("w", "int64:1,2,3"), "same type"),
        (edits.set_constant("w", 1e39), "does not fit float32"),
        (edits.set_constant("w", "[[1],[2,3]]"), "not a constant"),
        (edits.set_constant("w", "absent.npy"), "cannot be read"),
        (edits.set_constant("r", 1), "not an initializer"),
    ],
)
def test_an_edit_that_makes_no_sense_is_refused(tmp_path, edit, reason):
    assert reason in refusal(tmp_path, forked(), edit)


def test_edits_inside_a_branch(tmp_path):
    made = checked(tmp_path, branched(), edits.rewire("inner", 1, "late"))
    assert not made.graph.initializer
    assert_allclose(run(made, x=X, c=True)["z"], np.maximum(X + np.exp(X), 0), rtol=1e-6)
    changes = (
        edits.insert_node("x", "Mul", consumer="inner", inputs=[2]),
        edits.set_constant("inner", 1, input=1),
    )
    made = checked(tmp_path, branched(), *changes)
    assert_array_equal(run(made, x=X, c=True)["z"], np.maximum(2 * X + 1, 0))
    assert_array_equal(run(made, x=X, c=False)["z"], abs(X))
    found = run(checked(tmp_path, branched(), edits.insert_node("x", "Neg", consumer="choice")), x=X, c=True)
    assert_allclose([found["z"], found["late"]], [np.maximum(W - X, 0), np.exp(X)], rtol=1e-6)
    assert "cycle" in refusal(tmp_path, branched(), edits.rewire("inner", 0, "z"))
    assert "out of scope" in refusal(tmp_path, branched(), edits.rewire("inner", 0, "n"))
    assert "would not fit" in refusal(tmp_path, branched(), edits.set_constant("w", [1, 2]))


def test_a_loop_returns_the_inserted_result_and_keeps_its_type(tmp_path):
    flags = port("go", (), onnx.TensorProto.BOOL)
    body = graph([node("Add", "a a", "b")], [port("i", (), INT64), flags, "a"], [flags, port("b")])
    looped = model(
        [node("Loop", ["n", "", "x"], "y", body=body)], "x", [port("y")], [tensor("n", 2, np.int64)]
    )
    made = checked(tmp_path, looped, edits.insert_node("b", "Add", inputs=[1]))
    assert_array_equal(run(made, x=X)["y"], 4 * X + 3)
    assert "would not fit" in refusal(tmp_path, looped, edits.insert_node("b", "Cast", attributes={"to": 7}))


def test_edits_inside_a_function(tmp_path):
    twice = function("Twice", [node("Constant", "", "k", value_float=2.0), node("Mul", "a k", "b")])
    calling = model(
        [node("Twice", "x", "y", domain="local")],
        "x",
        [port("y")],
        opsets={"": 18, "local": 1},
        functions=[twice],
    )
    made = checked(tmp_path, calling, edits.set_constant("k", 3), edits.insert_node("b", "Add", inputs=[1]))
    assert_array_equal(run(made, x=X)["y"], 3 * X + 1)
    assert "call itself" in refusal(tmp_path, calling, edits.insert_node("b", "Twice", domain="local"))


def test_only_the_output_changes_if_it_is_the_consumer(tmp_path):
    both = model([node("Relu", "x", "y"), node("Abs", "y", "z")], "x", [port("y"), port("z")])
    found = run(checked(tmp_path, both, edits.insert_node("y", "Add", inputs=[1], consumer="y")), x=X)
    assert_array_equal([found["y"], found["z"]], [R + 1, R])


def test_a_new_target_from_a_file_updates_the_stored_shapes(tmp_path):
    nodes = [node("Constant", "", "s", value_ints=[3, 2]), node("Reshape", "x s", "r"), node("Neg", "r", "y")]
    reshaping = model(nodes, "x", [port("y", (3, 2))], value_info=[port("r", (3, 2)), port("s", (2,), INT64)])
    np.save(tmp_path / "s.npy", np.array([1, 6, 1], ">i4"))
    made = checked(tmp_path, reshaping, edits.set_constant("s", tmp_path / "s.npy"))
    assert [dims(each) for each in (*made.graph.value_info, *made.graph.output)] == [
        [1, 6, 1],
        [3],
        [1, 6, 1],
    ]
    assert_array_equal(run(made, x=X)["y"], -X.reshape(1, 6, 1))


def test_ir_3_lists_each_weight_among_the_inputs(tmp_path):
    inputs, weights = ["x", port("w", (3,))], [tensor("w", W)]
    old = model([node("Mul", "x w", "y")], inputs, [port("y")], weights, opsets={"": 8}, ir_version=3)
    changes = edits.set_constant("w", [[2], [3]]), edits.insert_node("y", "Add", inputs=[1])
    assert_array_equal(run(checked(tmp_path, old, *changes), x=X)["y"], X * [[2], [3]] + 1)


def test_a_custom_operator_imports_its_domain(tmp_path):
    made = checked(tmp_path, forked(), wiring_words.insert("r", "com.microsoft:QuickGelu", "alpha:float=1"))
    assert_allclose(run(made, x=X)["z"], R / (1 + np.exp(-R)) + W, rtol=1e-5)


@pytest.mark.parametrize(
    "words",
    [
        "int8:128",
        "uint8:-1",
        "uint64:-1",
        "int64:1.5",
        "int64:nan",
        "bool:2",
        "int4:8",
        "float16:1e-12",
        "float16:7e4",
        "int64:9223372036854775808",
        "string:1",
        'float32:"a"',
        "float8_e4m3fn:1000",
    ],
)
def test_values_that_do_not_fit_are_refused(words):
    literal = parse_literal(words)
    with pytest.raises(ViewerError):
        literal.array(literal.dtype)


def test_extreme_values_are_exact():
    assert parse_literal("9223372036854775807,-1.0").array("int64").tolist() == [2**63 - 1, -1]
    assert parse_literal("-inf, .5").array("float16").tolist() == [-np.inf, 0.5]


def wide():
    """Its values are too large for inference to follow their elements."""
    nodes = [node("Relu", "x", "r", "relu"), node("Neg", "r", "n", "neg"), node("Abs", "n", "y", "abs")]
    ports = {name: port(name, ("N", 3, 4)) for name in "xrny"}
    return model(nodes, [ports["x"]], [ports["y"]], value_info=[ports["r"], ports["n"]])


def test_an_edit_that_keeps_the_type_is_still_checked_and_sorted(tmp_path):
    insert = {"edit": "insert_node", "value": "r"}
    assert "would not fit" in refusal(
        tmp_path, wide(), insert | {"op_type": "Softmax", "attributes": {"axis": 3}}
    )
    assert "would not fit" in refusal(tmp_path, wide(), insert | {"op_type": "Add", "inputs": ["int64:1"]})
    assert "cycle" in refusal(tmp_path, wide(), insert | {"op_type": "Add", "inputs": ["n"]})
    rewire = {"edit": "rewire", "node": "relu", "input": 0, "value": "late"}
    proto = wide()
    proto.graph.node.append(node("Neg", "x", "late"))
    made = checked(tmp_path, proto, insert | {"op_type": "Exp"}, rewire)
    x = np.linspace(-1, 1, 24, dtype=np.float32).reshape(2, 3, 4)
    assert_allclose(run(made, x=x)["y"], np.exp(np.maximum(-x, 0)), rtol=1e-5)
    turned = checked(tmp_path, wide(), insert | {"op_type": "Transpose"})
    assert dims(turned.graph.output[0]) == [4, 3, "N"]


def test_an_insert_that_keeps_the_type_of_a_reshape_target_still_changes_shapes(tmp_path):
    proto = model([node("Reshape", "x s", "y")], "x", [port("y", (1, 6))], [tensor("s", [1, 6], np.int64)])
    made = checked(
        tmp_path, proto, {"edit": "insert_node", "value": "s", "op_type": "Add", "inputs": ["[2,-4]"]}
    )
    assert dims(made.graph.output[0]) == [3, 2]


@pytest.mark.parametrize(("value", "name"), [("gpu/x", "x_Abs"), ("gpu/r", "r_Abs"), ("/fc/n", "/fc/n_Abs")])
def test_a_new_node_is_named_into_a_module_only_if_the_producer_is_in_one(tmp_path, value, name):
    nodes = [node("Relu", "gpu/x", "gpu/r", "relu"), node("Neg", "gpu/r", "/fc/n", "/fc/Neg")]
    proto = model([*nodes, node("Exp", "/fc/n", "y")], "gpu/x", [port("y")])
    made = checked(tmp_path, proto, {"edit": "insert_node", "value": value, "op_type": "Abs"})
    assert [each.name for each in made.graph.node if each.op_type == "Abs"] == [name]


def test_a_small_matrix_can_decide_shapes(tmp_path):
    """TensorFlow's converter keeps paddings as a matrix."""
    nodes = [node("Reshape", "p flat", "pads"), node("Pad", "x pads", "y")]
    constants = [tensor("p", [[0, 0], [0, 0]], np.int64), tensor("flat", [-1], np.int64)]
    proto = model(nodes, "x", [port("y")], constants)
    made = checked(tmp_path, proto, {"edit": "set_constant", "target": "p", "values": "[[1,0],[0,2]]"})
    assert dims(made.graph.output[0]) == [3, 5] == list(run(made, x=X)["y"].shape)


def test_every_one_of_several_equal_reshapes_follows_a_dynamic_batch(tmp_path):
    nodes = [node("Reshape", "x s", name) for name in "ab"] + [node("Add", "a b", "y")]
    proto = model(nodes, [port("x", (1, 6))], [port("y", (1, 2, 3))], [tensor("s", [1, 2, 3], np.int64)])
    made = checked(tmp_path, proto, edits.make_dynamic(0, "N"))
    assert_array_equal(run(made, x=np.ones((4, 6), np.float32))["y"], np.full((4, 2, 3), 2))
