import numpy as np
import pytest
from onnx import TensorProto

from tests import awkward
from tests.build import BOOL, graph, model, node, opened, port, tensor
from tests.lint.examining import findings_of, one
from viewer.lint import waste
from viewer.shapes import refine_shapes


def names(parts):
    return [part.name for part in parts]


def ints(name, value):
    return tensor(name, value, np.int64)


def test_unused_initializers_cost_their_bytes(tmp_path):
    stored = [tensor("w", [1, 2, 3]), tensor("old", np.ones((10, 10))), tensor("out", 5)]
    found = one(
        findings_of(model([node("Add", "x w", "y")], "x", "y out", stored), tmp_path), "unused-initializer"
    )
    assert (found["keys"], found["bytes"]) == (["v:old"], 400)


def test_what_a_branch_reads_is_in_use(tmp_path):
    source = opened(awkward.WIRING["branch_reads_outer"](), tmp_path)
    assert waste.unused_initializers(source) == waste.dead_nodes(source.model) == []


def test_dead_nodes_cost_their_records_and_their_weights(tmp_path):
    dead = [node("Add", "x w", "p", "first"), node("Neg", "p", "q", "second")]
    made = model([*dead, node("Relu", "x", "y")], initializers=[tensor("w", [1, 2, 3])])
    found = one(findings_of(made, tmp_path), "dead-node")
    assert found["keys"] == ["n:first", "n:second"]
    assert found["bytes"] == 12 + sum(each.ByteSize() for each in dead)


def test_a_value_read_only_by_a_dead_node_of_a_branch_is_dead(tmp_path):
    branch = graph([node("Neg", "p", "q", "inner"), node("Neg", "x", "t")], [], "t")
    choice = node("If", "c", "y", then_branch=branch, else_branch=graph([node("Abs", "x", "e")], [], "e"))
    source = opened(model([node("Abs", "x", "p", "outer"), choice], ["x", port("c", (), BOOL)]), tmp_path)
    assert names(waste.dead_nodes(source.model)) == ["outer", "inner"]


def test_duplicates_are_equal_in_every_element(tmp_path):
    data = np.arange(30_000.0)
    nearly = np.where(data == 15_000, -1, data)
    stored = [tensor("a", data), tensor("near", nearly), tensor("b", data), tensor("c", data)]
    stored += [tensor("zero", 0.0), tensor("minus", -0.0), tensor("integer", 0, np.int32)]
    made = model([node("Sum", names(stored), "y")], initializers=stored)
    assert [names(each) for each in waste.duplicate_initializers(opened(made, tmp_path))] == [["a", "b", "c"]]
    assert one(findings_of(made, tmp_path), "duplicate-initializer")["bytes"] == 2 * 120_000


def test_foldable_nodes(tmp_path):
    nodes = [
        node("Neg", "w", "a", "folds"),
        node("Abs", "a", "b", "follows"),
        node("Add", "b x", "y", "live"),
        node("Neg", "default", "c", "can be overridden"),
        node("RandomUniformLike", "w", "d", "random"),
        node("ConstantOfShape", "size", "e", "grows"),
        node("DequantizeLinear", "q s", "f", "marks quantisation"),
    ]
    stored = [tensor("w", [1, 2, 3]), tensor("default", 1), ints("size", [1000, 1000])]
    stored += [tensor("q", [1], np.int8), tensor("s", 1)]
    source = opened(model(nodes, ["x", port("default", ())], "y c d e f", stored), tmp_path)
    assert names(waste.foldable_nodes(source, refine_shapes(source))) == ["folds", "follows"]


@pytest.mark.parametrize(
    ("op_type", "inputs", "stored", "attributes", "is_idle"),
    [
        ("Identity", "x", [], {}, True),
        ("Concat", "x", [], {"axis": 0}, True),
        ("Cast", "x", [], {"to": TensorProto.FLOAT}, True),
        ("Cast", "x", [], {"to": TensorProto.DOUBLE}, False),
        ("Dropout", "x", [], {}, True),
        ("Dropout", ["x", "", "k"], [tensor("k", True, bool)], {}, False),
        ("Transpose", "x", [], {"perm": [0, 1]}, True),
        ("Transpose", "x", [], {}, False),
        ("Reshape", "x k", [ints("k", [2, -1])], {}, True),
        ("Reshape", "x k", [ints("k", [3, -1])], {}, False),
        ("Pad", "x k", [ints("k", [0, 0, 0, 0])], {}, True),
        ("Pad", "x k", [ints("k", [1, 0, -1, 0])], {}, False),
        ("Mul", "k x", [tensor("k", 1)], {}, True),
        ("Sub", "k x", [tensor("k", 0)], {}, False),
        ("Add", "x k", [tensor("k", [[[0]]])], {}, False),
    ],
)
def test_no_ops(op_type, inputs, stored, attributes, is_idle, tmp_path):
    nodes = [node(op_type, inputs, "p", **attributes), node("Identity", "p", "y")]
    source = opened(model(nodes, initializers=stored), tmp_path)
    found = waste.no_op_nodes(source.model, refine_shapes(source))
    assert [(each.node.index, each.source.name) for each in found] == [(0, "x")] * is_idle


def layouts(*between, back=(0, 3, 1, 2), outputs="y"):
    last = between[-1].output[0] if between else "p"
    nodes = [node("Transpose", "x", "p", "to", perm=[0, 2, 3, 1]), *between]
    nodes.append(node("Transpose", [last], "y", "from", perm=back))
    return model(nodes, [port("x", (1, 3, 10, 10))], outputs, [tensor("bias", [1, 2, 3])])


def test_transposes_that_cancel_across_elementwise_nodes(tmp_path):
    made = layouts(node("Add", "p bias", "q", "add"), node("Relu", "q", "r", "relu"))
    (pair,) = waste.transpose_pairs(opened(made, tmp_path).model)
    assert (names(pair[:2]), names(pair.between), names(pair.constants)) == (
        ["to", "from"],
        ["add", "relu"],
        ["bias"],
    )
    assert "2.40 kB" in one(findings_of(made, tmp_path), "transpose-pair")["message"]


@pytest.mark.parametrize(
    "made",
    [
        layouts(back=(0, 2, 3, 1)),
        layouts(node("Softmax", "p", "q")),
        layouts(node("Relu", "p", "q"), outputs="y q"),
    ],
)
def test_transposes_that_are_needed(made, tmp_path):
    assert waste.transpose_pairs(opened(made, tmp_path).model) == []


def test_large_constants_that_repeat_are_found(tmp_path):
    table = np.arange(1000)
    held = {"first": table, "second": table, "other": table + 1, "as_w": table + 2, "s": [1], "t": [1]}
    nodes = [node("Constant", [], name, name, value=tensor("", each)) for name, each in held.items()]
    made = model([*nodes, node("Sum", ["x", "w", *held], "y")], "x", "y", [tensor("w", table + 2)])
    found = one(findings_of(made, tmp_path), "duplicate-constant")
    assert {each["name"] for each in found["nodes"]} == {"second", "as_w"}
    assert found["bytes"] == nodes[1].ByteSize() + nodes[3].ByteSize()
