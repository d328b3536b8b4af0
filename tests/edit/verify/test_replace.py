"""Replacing a selection, or the matches of a pattern, with one operator."""

import math
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from tests.build import function, graph, model, named, node, opened, port, tensor
from tests.edit.changes.editing import CONDITION, X, dims, edited, refusal, run
from tests.models import real_model
from viewer import edits
from viewer.shapes import refine_shapes

PLUGIN = {"domain": "trt.plugins"}


def operators(proto):
    return [each.op_type for each in proto.graph.node]


def settings(proto):
    return {each.name: onnx.helper.get_attribute_value(each) for each in proto.attribute}


def norm_nodes(x="x", y="y", axes=(-1,), centred=True, affine=True):
    d = f"{y}d" if centred else x
    centring = [node("ReduceMean", x, f"{y}m", axes=axes), node("Sub", [x, f"{y}m"], d)]
    ending = (
        [node("Mul", f"{y}n w", f"{y}w"), node("Add", f"{y}w b", y)]
        if centred
        else [node("Mul", f"{y}n w", y)]
    )
    return [
        *(centring if centred else []),
        node("Pow", [d, "two"], f"{y}p"),
        node("ReduceMean", f"{y}p", f"{y}v", axes=axes),
        node("Add", f"{y}v eps", f"{y}e"),
        node("Sqrt", f"{y}e", f"{y}s"),
        node("Div", [d, f"{y}s"], f"{y}n" if affine else y),
        *(ending if affine else []),
    ]


def norm(nodes=None, inputs="x", outputs="y", **changed):
    weights = {"two": 2, "eps": 0.004, "w": [1, 2, 3], "b": [4, 5, 6]} | changed
    stored = [tensor(*each) for each in weights.items()]
    return model(nodes or norm_nodes(), inputs, list(map(port, outputs.split())), stored, opsets={"": 11})


def gelu(root=2**0.5):
    nodes = [node("Div", "x root", "d"), node("Erf", "d", "e"), node("Add", "e one", "a")]
    nodes += [node("Mul", "x a", "m"), node("Mul", "m half", "y")]
    return model(nodes, "x", [port("y")], [tensor("root", root), tensor("one", 1), tensor("half", 0.5)])


def tanh_gelu():
    nodes = [node("Pow", "x three", "p"), node("Mul", "p c", "q"), node("Add", "x q", "s")]
    nodes += [node("Mul", "s k", "u"), node("Tanh", "u", "t"), node("Add", "t one", "a")]
    nodes += [node("Mul", "x a", "m"), node("Mul", "m half", "y")]
    numbers = {"three": 3, "c": 0.044715, "k": math.sqrt(2 / math.pi), "one": 1, "half": 0.5}
    return model(nodes, "x", [port("y")], [tensor(*each) for each in numbers.items()])


def chain():
    nodes = [node("Mul", "w x", "a", "/block/mul"), node("Add", "a z", "b", "/block/add")]
    nodes += [node("Relu", "b", "c", "/block/relu"), node("Neg", "c", "y", "/head/neg")]
    return model(nodes, "x z", [port("y")], [tensor("w", [1, 2, 3])])


def test_every_layer_norm_of_minilm_becomes_one_node(tmp_path):
    before = onnx.load(path := real_model("minilm"))
    after, _, warnings = edited(tmp_path, path, edits.replace_pattern("LayerNorm"))
    counts = Counter(operators(after))
    # One after the embeddings, and two in each of six layers.
    assert (counts["LayerNormalization"], counts["ReduceMean"], warnings) == (13, 0, [])
    assert [each.opset_import[0].version for each in (before, after)] == [11, 17]
    ids = np.random.default_rng(0).integers(0, 30000, (2, 9))
    feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    old, new = (run(each, **feed)["last_hidden_state"] for each in (before, after))
    np.testing.assert_allclose(new, old, atol=2e-5)


LAST = {"axis": -1, "epsilon": pytest.approx(0.004)}


@pytest.mark.parametrize(
    ("proto", "pattern", "op_type", "attributes"),
    [
        (norm(), "layernorm", "LayerNormalization", LAST),
        (norm(norm_nodes(axes=[1])), "LayerNorm", "LayerNormalization", LAST),
        (
            norm(norm_nodes(axes=[-2, -1], affine=False)),
            "LayerNorm",
            "LayerNormalization",
            LAST | {"axis": -2},
        ),
        (norm(norm_nodes(centred=False)), "RMSNorm", "RMSNormalization", LAST),
        (gelu(), "GELU", "Gelu", {"approximate": b"none"}),
        (tanh_gelu(), "GELU", "Gelu", {"approximate": b"tanh"}),
        (model([node("Sigmoid", "x", "s"), node("Mul", "s x", "y")], "x", [port("y")]), "SiLU", "Swish", {}),
    ],
)
def test_a_pattern_becomes_its_own_operator(edit, proto, pattern, op_type, attributes):
    report = edit(proto, edits.replace_pattern(pattern))
    assert report["verdict"] == "verified", report
    assert "matches the original" in report["verification"][0]
    (made,) = (each for each in onnx.load(edit.out).graph.node if each.op_type != "Constant")
    assert (made.op_type, settings(made)) == (op_type, attributes)


@pytest.mark.parametrize(
    ("proto", "pattern", "reason"),
    [
        (gelu(1.414), "GELU", "root is 1.414"),
        (gelu([[[2**0.5]]]), "GELU", "may change the result's shape"),
        (norm(norm_nodes(axes=[0])), "LayerNorm", "axes [0] are not known to be the last"),
        (norm(w=[2]), "LayerNorm", "w does not have the shape"),
        (norm(two=2.001), "LayerNorm", "two is 2.00"),
        (norm(inputs=["x", port("eps", ())]), "LayerNorm", "eps is not a constant"),
        (norm(), "GELU", "no GELU pattern. It has LayerNorm"),
        (norm(), "Rotary embedding", "Name the operator"),
        (norm(), "Norm", "no pattern named"),
    ],
)
def test_a_match_that_would_differ_is_not_replaced(tmp_path, proto, pattern, reason):
    assert reason in refusal(tmp_path, proto, edits.replace_pattern(pattern))


def test_a_match_that_is_left_is_named(tmp_path):
    proto = norm([*norm_nodes("x", "h"), *norm_nodes("h", "y")], outputs="y hd")
    after, done, (warning,) = edited(tmp_path, proto, edits.replace_pattern("LayerNorm"))
    assert done[0].startswith("Replaced 1 of 2 LayerNorm patterns")
    assert "the Add node that makes h. The inner value hd is also an output" in warning
    np.testing.assert_allclose(run(after, x=X)["y"], run(proto, x=X)["y"], rtol=1e-5)


def test_matches_in_branches_are_replaced(edit):
    branches = {f"{name}_branch": graph(norm_nodes(y=name), "", [port(name)]) for name in ("then", "else")}
    report = edit(
        norm([node("If", "c", "y", **branches)], ["x", CONDITION]), edits.replace_pattern("LayerNorm")
    )
    assert report["done"][0].startswith("Replaced 2 of 2") and report["verdict"] == "verified"


def test_a_pattern_becomes_a_plugin_with_its_operands_in_the_given_order(edit):
    plugin = edits.replace_pattern("LayerNorm", "Norm", **PLUGIN, attributes={"v": "1"}, inputs=[0, 2, 1])
    report = edit(norm(), plugin)
    after = onnx.load(edit.out)
    (made,) = after.graph.node
    assert (made.domain, made.input, settings(made)) == ("trt.plugins", ["x", "b", "w"], {"v": b"1"})
    assert [each.name for each in after.graph.initializer] == ["w", "b"]
    assert (report["verdict"], report["warnings"]) == ("incomplete", [])


def test_a_rotary_embedding_gives_a_plugin_its_data_cosine_and_sine(tmp_path):
    nodes = [node("Split", "x", "l h", axis=-1, num_outputs=2), node("Neg", "h", "n")]
    nodes += [node("Concat", "n l", "r", axis=-1), node("Mul", "sin r", "s"), node("Mul", "cos x", "c")]
    proto = model([*nodes, node("Add", "s c", "y")], [port(name, (2, 4)) for name in ("sin", "cos", "x")])
    after = edited(tmp_path, proto, edits.replace_pattern("Rotary embedding", "Rope", **PLUGIN)).proto
    assert [each.input for each in after.graph.node] == [["x", "cos", "sin"]]


def test_a_quantised_matmul_has_the_operands_of_onnx_runtimes_own_operator(tmp_path):
    nodes = [node("DynamicQuantizeLinear", "x", "q s z"), node("MatMulInteger", "q w z wz", "i")]
    nodes += [node("Cast", "i", "f", to=TensorProto.FLOAT), node("Mul", "ws s", "k")]
    nodes += [node("Mul", "f k", "m"), node("Add", "b m", "y")]
    weights = [tensor("w", np.arange(9).reshape(3, 3), np.uint8), tensor("wz", 3, np.uint8)]
    proto = model(nodes, "x", [port("y")], [*weights, tensor("ws", 0.5), tensor("b", [1, 2, 3])])
    fused = edits.replace_pattern("Quantised MatMul", "MatMulIntegerToFloat", domain="com.microsoft")
    after = edited(tmp_path, proto, fused).proto
    assert operators(after) == ["DynamicQuantizeLinear", "MatMulIntegerToFloat"]
    np.testing.assert_allclose(run(after, x=X)["y"], run(proto, x=X)["y"], rtol=1e-5)


def test_a_match_in_a_function_is_replaced(edit):
    body = function("Act", [node("Sigmoid", "a", "s"), node("Mul", "a s", "b")])
    call, opsets = node("Act", "x", "y", domain="local"), {"": 18, "local": 1}
    report = edit(
        model([call], "x", [port("y")], opsets=opsets, functions=[body]), edits.replace_pattern("SiLU")
    )
    assert report["verdict"] == "verified", report
    assert [each.op_type for each in onnx.load(edit.out).functions[0].node] == ["Swish"]


@pytest.mark.parametrize("nodes", [["/block/relu", "/block/mul", "b"], "block"])
def test_a_selection_becomes_a_plugin_and_shapes_go_on(tmp_path, nodes):
    after = edited(
        tmp_path, chain(), edits.replace(nodes, "Fused", **PLUGIN, attributes={"k:float": 2})
    ).proto
    made = after.graph.node[0]
    assert (operators(after), made.name) == (["Fused", "Neg"], "/block/Fused")
    assert (made.input, made.output, settings(made)) == (["x", "z", "w"], ["c"], {"k": 2.0})
    onnx.checker.check_model(after, full_check=True)
    source = opened(after, tmp_path)
    assert refine_shapes(source).of(named(source, "c")).shape == (2, 3)


def test_a_selection_becomes_a_standard_operator(tmp_path):
    after = edited(
        tmp_path, chain(), edits.replace("block", "Concat", attributes={"axis": 0}, inputs=["z", 0])
    ).proto
    assert (dims(after.graph.output[0]), list(after.graph.initializer)) == ([4, 3], [])
    np.testing.assert_array_equal(run(after, x=X, z=2 * X)["y"], -np.concatenate([2 * X, X]))


def test_a_selected_pattern_gets_its_operands(tmp_path):
    nodes = [each.output[0] for each in norm_nodes()]
    (made,) = edited(tmp_path, norm(), edits.replace(nodes, "LayerNormalization")).proto.graph.node
    assert (made.input, settings(made)) == (["x", "w", "b"], LAST)


def test_a_consumer_between_the_replaced_nodes_moves_after_the_new_one(tmp_path):
    nodes = [node("Relu", "x", "a"), node("Neg", "a", "y"), node("Abs", "x", "b")]
    after = edited(
        tmp_path, model(nodes, "x", [port("y"), port("b")]), edits.replace(["a", "b"], "Two", **PLUGIN)
    ).proto
    assert (operators(after), after.graph.node[0].output) == (["Two", "Neg"], ["a", "b"])


@pytest.mark.parametrize(
    ("described", "reason"),
    [
        (edits.replace(["a", "c"], "P", **PLUGIN), "comes back through the Add node /block/add"),
        (edits.replace("a", "P", **PLUGIN, inputs=["y"]), "cycle"),
        (edits.replace("a", "P", **PLUGIN, inputs=[7]), "0 (x)"),
        (edits.replace("a", "Plugin"), "domain"),
        (edits.replace([], "Relu"), "Name the nodes"),
        (edits.replace("nothing", "Relu"), "no node named"),
        (edits.replace("block", "Relu"), "input"),
        (edits.replace("a", "And"), "bool"),
        (edits.replace("c", "Relu", attributes={"alpha": 1}), "no attribute"),
        (edits.replace("a", "Cast", inputs=[0], attributes={"to": TensorProto.INT64}), "int64"),
        (edits.replace("a", "Transpose", inputs=[0]), "/block/add"),
    ],
)
def test_a_replacement_that_makes_no_sense_is_refused(tmp_path, described, reason):
    assert reason in refusal(tmp_path, chain(), described)


def test_an_inner_value_that_is_read_outside_is_refused(tmp_path):
    nodes = [node("Relu", "x", "a"), node("Neg", "a", "b"), node("Add", "a b", "y", "sum")]
    message = refusal(tmp_path, model(nodes), edits.replace(["a", "b"], "P", **PLUGIN))
    assert "The inner value a is also read by the Add node sum" in message
