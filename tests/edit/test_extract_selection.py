"""Cuts as the page asks for them: by the keys of nodes, groups and values, at the values being tried."""

import json

import numpy as np
import onnx
import pytest

from tests import build
from tests.build import BOOL, function, graph, model, node, port, tensor
from tests.edit.test_extract import names, residual, run
from viewer.edit.changes import apply_edits, read_edits
from viewer.edit.changes.change import EditReport
from viewer.edit.save import save
from viewer.errors import ViewerError


def cut(proto, folder, **fields):
    edits = read_edits(json.dumps([{"edit": "extract", **fields}]))
    (path,) = save(apply_edits(build.opened(proto, folder), edits, EditReport()), folder / "cut.onnx")
    onnx.checker.check_model(path, full_check=True)
    return onnx.load(path)


@pytest.mark.parametrize(
    ("fields", "nodes", "inputs", "outputs"),
    [
        ({"outputs": ["n:relu", "v:a"]}, "neg double relu", "x", "c a"),
        ({"inputs": ["n:double"]}, "double relu add scale", "a", "y"),
        ({"inputs": ["n:add"]}, "add scale", "c a", "y"),
        ({"inputs": ["n:scale", "n:double"]}, "double relu add scale", "a", "y"),
        ({"between": ["v:d", "v:a"]}, "double relu add", "a", "d"),
    ],
)
def test_keys_of_nodes_stand_for_their_values(tmp_path, fields, nodes, inputs, outputs):
    made = cut(residual(), tmp_path, **fields).graph
    assert [" ".join(names(each)) for each in (made.node, made.input, made.output)] == [
        nodes,
        inputs,
        outputs,
    ]


def test_a_group_stands_for_the_values_that_cross_its_border(tmp_path):
    nodes = [node("Neg", "x", "a", "/one/Neg"), node("Relu", "a", "b", "/one/Relu")]
    nodes += [node("Mul", "b w", "c", "/two/Mul"), node("Abs", "c", "y", "/two/Abs")]
    proto = model(nodes, "x", "y", [tensor("w", 2)])
    assert names(cut(proto, tmp_path, outputs=["m:one"]).graph.output) == ["b"]
    assert names(cut(proto, tmp_path, inputs=["m:two"]).graph.input) == ["b"]


def test_values_that_do_not_depend_on_each_other_have_nothing_between_them(tmp_path):
    with pytest.raises(ViewerError, match="no node lies between them"):
        cut(model([node("Add", "x z", "y")], "x z", "y"), tmp_path, between=["v:x", "v:z"])


def test_values_of_two_calls_are_not_taken_for_one(tmp_path):
    block = function("Block", [node("Neg", "x", "t", "neg"), node("Relu", "t", "y", "relu")])
    calls = [
        node("Block", "x", "a", "one", domain=block.domain),
        node("Block", "a", "y", "two", domain=block.domain),
    ]
    with pytest.raises(ViewerError, match="another call"):
        cut(model(calls, functions=[block]), tmp_path, outputs=["n:one>v:t", "n:two>n:neg"])


def test_keys_mean_the_parts_of_the_original_when_a_value_removes_a_branch(tmp_path):
    branches = {
        "then_branch": graph([node("Neg", "x", "t")], [], "t"),
        "else_branch": graph([node("Relu", "x", "e")], [], "e"),
    }
    nodes = [node("If", "flag", "a", **branches), node("Abs", "a", "b"), node("Neg", "b", "y")]
    proto = model(nodes, [port("x", ("n",)), port("flag", (), BOOL)], [port("y", ("n",))])
    tried = {"input_values": {"flag": "false"}, "dims": {"n": 2}}
    feed = np.array([-1, 2], np.float32)
    ended = cut(proto, tmp_path, outputs=["n:@Abs"], **tried)
    assert [each.op_type for each in ended.graph.node] == ["Relu", "Abs"]
    assert run(ended, x=feed)["b"].tolist() == [0, 2]
    # The second unnamed Neg would be the first, or gone, if the branch were removed before the cut.
    assert names(cut(proto, tmp_path, nodes=["n:@Neg~2"], **tried).graph.output) == ["t"]
