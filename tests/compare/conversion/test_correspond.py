"""A converted model against its source, with real converters and planted faults."""

import json

import numpy as np
import onnx.parser
import pytest

from tests.build import model, node, port, save, tensor
from tests.compare.conversion.networks import convert, convert_file, network
from tests.formats.openvino.conversions import FLOW
from tests.formats.tflite.test_real_files import MADE
from tests.serving import run_viewer
from viewer.compare.conversion.matching import correspond
from viewer.compare.conversion.summary import summarise
from viewer.formats.registry import open_document

every_format = pytest.mark.parametrize("suffix", ["onnx", "ort", "xml", "tflite"])
LAYERS = ["stem", "a", "b", "c", "d", "head"]


def compared(source, converted, **options):
    documents = open_document(source), open_document(converted)
    found = correspond(*documents, **options)
    sentences = summarise(found, *(each.model for each in documents))
    problems = [each.text for each in sentences if each.level == "problem"]
    return found, [each.text for each in sentences], problems


def planted(folder, suffix, **fault):
    return compared(save(network(folded=False), folder), convert(network(**fault), folder, suffix))


def convolutions(found):
    """List the source's convolutions in the order in which their counterparts run."""
    pairs = [
        (after.index, before.name)
        for match in found.matches
        for before in match.source
        for after in match.converted
        if before.op_type == "Conv" and after.op_type.lower().startswith(("conv", "fusedconv"))
    ]
    return [name for _, name in sorted(pairs)]


def differing(found):
    return {value.name for pair in found.weights if pair.verdict == "differs" for value in pair.source}


@every_format
def test_every_layer_and_weight_is_matched_without_names(tmp_path, suffix):
    found, _, problems = planted(tmp_path, suffix)
    assert (convolutions(found), problems, found.weights_unpaired) == (LAYERS, [], [])
    assert {pair.verdict for pair in found.weights} <= {"equal", "rounded"}
    assert [each.name for each in found.matches[0].source][:2] == ["stem", "norm"]


@every_format
def test_planted_faults_are_reported_at_their_layer(tmp_path, suffix):
    found, _, problems = planted(tmp_path, suffix, changed="c")
    assert (convolutions(found), differing(found)) == (LAYERS, {"c_w"})
    assert problems == ["1 weight differs from the source"]
    assert max(pair.max_difference for pair in found.weights) == pytest.approx(0.5, abs=0.01)

    found, *_ = planted(tmp_path, suffix, swapped="ac")
    assert (convolutions(found), differing(found)) == (LAYERS, {"a_w", "a_b", "c_w", "c_b"})

    for lost in "a_relu", "sum_relu", "c_relu":
        found, _, problems = planted(tmp_path, suffix, dropped=[lost])
        assert problems == ["Relu has no counterpart in the converted model"]
        assert [each.node.name for each in found.only_source if each.role == "computes"] == [lost]

    found, *_ = planted(tmp_path, suffix, dropped=["c", "c_relu"])
    assert (convolutions(found), differing(found)) == (["stem", "a", "b", "d", "head"], set())

    assert planted(tmp_path, suffix, dropped=["sum"])[2]
    assert planted(tmp_path, suffix, strides=2)[2]


def test_a_fused_activation_that_the_source_lacks_is_reported(tmp_path):
    source = save(network(dropped=["a_relu"]), tmp_path)
    problems = compared(source, convert(network(), tmp_path, "tflite"))[2]
    assert problems == ["The Relu in CONV_2D has no counterpart in the source"]


@pytest.mark.filterwarnings("ignore:.*preserve_all_tensors")
def test_paired_values_are_equal_when_both_models_run(tmp_path):
    from ai_edge_litert.interpreter import Interpreter
    from onnx.reference import ReferenceEvaluator

    path = convert(network(), tmp_path, "tflite")
    found, sentences, _ = compared(save(network(folded=False), tmp_path), path)
    assert {"The input is now NHWC", "Conv + Relu became CONV_2D, 2 times"} <= {*sentences}
    x = np.random.default_rng(1).normal(size=(1, 3, 8, 8)).astype(np.float32)
    expected = ReferenceEvaluator(network(folded=False)).run(None, {"x": x}, intermediate=True)
    runner = Interpreter(str(path), experimental_preserve_all_tensors=True)
    runner.allocate_tensors()
    numbers = {each["name"]: each["index"] for each in runner.get_tensor_details()}
    runner.set_tensor(numbers["x"], x.transpose(np.argsort(found.inputs[0].axes)))
    runner.invoke()
    assert len(found.values) >= 9
    for source, converted, axes in found.values:
        wanted, got = expected[source.name], runner.get_tensor(numbers[converted.name]).transpose(axes)
        np.testing.assert_allclose(got, wanted, atol=1e-4 * np.abs(wanted).max())


def attention(order):
    matrices = np.random.default_rng(0).normal(size=(3, 4, 4))
    nodes = [
        *(node("MatMul", f"x w{name}", name, name) for name in "qkv"),
        node("Transpose", "k", "kt"),
        node("MatMul", "q kt", "scores"),
        node("Softmax", "scores", "shares"),
        node("MatMul", "shares v", "fc_out"),
    ]
    weights = [tensor(f"w{name}", matrix) for name, matrix in zip(order, matrices, strict=True)]
    return model(nodes, [port("x", (5, 4))], [port("fc_out", (5, 4))], weights)


@pytest.mark.parametrize(("order", "wrong"), [("qkv", set()), ("kqv", {"wq", "wk"}), ("vkq", {"wq", "wv"})])
def test_parallel_twins_are_told_apart_by_what_reads_them(tmp_path, order, wrong):
    found, *_ = compared(save(attention("qkv"), tmp_path), convert(attention(order), tmp_path, "ort"))
    assert (differing(found), len(found.weights), found.mismatches) == (wrong, 3, [])


@pytest.mark.parametrize("order", ["qkv", "kqv", "vkq"])
def test_swapped_operands_of_a_fused_attention_are_reported(tmp_path, order):
    *_, problems = compared(save(attention("qkv"), tmp_path), convert(attention(order), tmp_path, "xml"))
    assert bool(problems) == (order != "qkv")


@pytest.mark.parametrize(("factor", "verdict"), [(0.5, "scaled"), (0.25, "differs")])
def test_a_factor_may_move_into_the_next_weight(tmp_path, factor, verdict):
    weight, ports = np.arange(1, 10).reshape(3, 3), ([port("x")], [port("y")])
    nodes = [node("Relu", "x", "r"), node("Mul", "r half", "h"), node("MatMul", "h w", "y")]
    source = save(model(nodes, *ports, [tensor("half", 0.5), tensor("w", weight)]), tmp_path)
    folded = model([nodes[0], node("MatMul", "r w", "y")], *ports, [tensor("w", weight * factor)])
    found, _, problems = compared(source, save(folded, tmp_path, "folded.onnx"))
    assert ([pair.verdict for pair in found.weights], bool(problems)) == ([verdict], verdict == "differs")


def test_an_unrelated_model_has_no_matches(tmp_path):
    found, sentences, _ = compared(save(network(), tmp_path), convert(attention("qkv"), tmp_path, "xml"))
    assert (found.matches, found.weights) == ([], [])
    assert sentences == ["Most of the source has no counterpart, so the models may be unrelated"]


@pytest.mark.parametrize("suffix", ["ort", "xml"])
def test_branches_and_loop_bodies_are_matched(tmp_path, suffix):
    source = save(onnx.parser.parse_model(FLOW), tmp_path)
    found, _, problems = compared(source, convert_file(source, tmp_path / f"flow.{suffix}"))
    inner = {
        (m.source[0].graph.name, m.source[0].op_type) for m in found.matches if m.converted[0].graph.parent
    }
    assert inner >= {("yes", "MatMul"), ("no", "Relu"), ("step", "MatMul"), ("step", "Tanh")}
    assert problems == []


_SMALL = """<ir_version: 8, opset_import: ["": 17]>
small (float[1, 2, 4, 4] x) => (float[1, 2, 8, 8] y)
<float[2, 2, 2, 2] w = {1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6, 8}, float low = {0}, float high = {6},
 float[4] twice = {1, 1, 2, 2}, float[8] g = {1, 2, 3, 4, 5, 6, 7, 8}> {
    a = Conv <pads = [1, 1, 0, 0]> (x, w)
    b = Clip (a, low, high)
    s = Sigmoid (b)
    c = Mul (b, s)
    d = Resize <mode = "nearest"> (c, , twice)
    e = LayerNormalization <epsilon = 0.001> (d, g)
    y = Tanh (e)
}"""


@pytest.mark.parametrize("suffix", ["ort", "xml"])
@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("", "", None),
        ("Tanh", "Erf", "Tanh was replaced by Erf"),
        ("high = {6}", "high = {5}", "Clip has a different value of max"),
        ("Clip (a, low, high)", "Relu (a)", "Clip has a different value of max"),
        ("1, 1, 0, 0", "0, 0, 1, 1", "Conv has a different value of pads"),
        ("nearest", "linear", "Resize has a different value of mode"),
        ("0.001", "0.1", "LayerNormalization has a different value of epsilon"),
    ],
)
def test_activations_and_attributes_under_other_names(tmp_path, suffix, old, new, problem):
    source = save(onnx.parser.parse_model(_SMALL), tmp_path)
    faulty = save(onnx.parser.parse_model(_SMALL.replace(old, new)), tmp_path, "faulty.onnx")
    problems = compared(source, convert_file(faulty, tmp_path / f"small.{suffix}"))[2]
    assert problems == ([problem] if problem else [])


_BLOCK = """<ir_version: 8, opset_import: ["": 17]>
block (float[1, 2, 2] x, float[1, 2, 2] k) => (float[1, 2, 2] y)
<float half = {0.5}, float[2, 2] w = {1, 2, 3, 4}, float[2] b = {5, 6},
 float[2] g = {2, 3}, float[2] h = {7, 8}> {
    p = Mul (x, half)
    q = Mul (k, half)
    s = MatMul (p, q)
    t = Softmax (s)
    m = MatMul (t, w)
    n = Add (m, b)
    r = Add (n, x)
    y = LayerNormalization (r, g, h)
}"""
_QDQ = """<ir_version: 8, opset_import: ["": 17]>
qdq (float[1, 2, 2, 2] x) => (float[1, 2, 2, 2] y)
<int8[2, 2, 1, 1] q = {1, 20, 3, 40}, float scale = {0.25}, int8 zero = {0}> {
    w = DequantizeLinear (q, scale, zero)
    y = Conv (x, w)
}"""


@pytest.mark.parametrize(
    ("text", "suffix", "faults"),
    [
        (_BLOCK, "ort", [("{0.5}", "{0.6}"), ("5, 6", "5, 9"), ("2, 3}", "2, 4}")]),
        (_QDQ, "xml", [("40", "50")]),
    ],
    ids=["fused", "quantised"],
)
def test_factors_and_biases_that_move(tmp_path, text, suffix, faults):
    source = save(onnx.parser.parse_model(text), tmp_path)
    for old, new in ("", ""), *faults:
        other = save(onnx.parser.parse_model(text.replace(old, new)), tmp_path, "other.onnx")
        problems = compared(source, convert_file(other, tmp_path / f"other.{suffix}"))[2]
        assert "1 weight differs from the source" in problems if old else problems == []


_TF_FLOW = """<ir_version: 8, opset_import: ["": 17]>
flow (float[n, 8] x, int32 steps) => (float[n, 8] y) <float zero = {0}, int32 start = {0}, int32 one = {1}> {
    total = ReduceSum <keepdims = 0> (x)
    flag = Greater (total, zero)
    h = If (flag) <
        then_branch = yes () => (float[n, 8] p) { p0 = MatMul (x, a) p = Relu (p0) },
        else_branch = no () => (float[n, 8] q) { q0 = MatMul (x, b) q = Sigmoid (q0) }>
    count = Cast <to = 7> (steps)
    y = Loop (count, , h) <body = step (int64 i, bool go, float[n, 8] s) => (bool on, float[n, 8] r) {
        on = Identity (go)
        m = MatMul (s, c)
        r = Tanh (m)
    }>
}"""


@pytest.mark.parametrize(("order", "wrong"), [("abc", set()), ("cba", {"a", "c"})])
def test_the_branches_and_loop_of_tflite(tmp_path, order, wrong):
    """The source restates what converted/make.py gave to TensorFlow."""
    proto, random = onnx.parser.parse_model(_TF_FLOW), np.random.default_rng(0)
    proto.graph.initializer.extend(tensor(name, random.normal(size=(8, 8)).astype("f")) for name in order)
    found, _, problems = compared(save(proto, tmp_path), MADE / "flow.tflite")
    inner = {(node.graph.name, node.op_type) for match in found.matches for node in match.source}
    assert inner >= {("yes", "MatMul"), ("no", "Sigmoid"), ("step", "MatMul"), ("step", "Tanh")}
    assert differing(found) == wrong
    # The converter did lose the Relu: LiteRT returns negative numbers from that branch.
    lost = "Relu has no counterpart in the converted model"
    assert problems == [lost, *["2 weights differ from the source"] * bool(wrong)]


def test_weights_that_were_not_read_have_no_verdict(tmp_path):
    converted = convert(network(changed="c"), tmp_path, "xml")
    found, sentences, _ = compared(save(network(), tmp_path), converted, read_weights=False)
    assert (convolutions(found), {pair.verdict for pair in found.weights}) == (LAYERS, {"unknown"})
    assert "14 weights became float16" in sentences


def test_the_command(tmp_path):
    source, converted = save(network(), tmp_path), convert(network(changed="b"), tmp_path, "tflite")
    text = run_viewer("diff", converted, source)
    assert text.returncode == 1
    assert "Conv + Relu became CONV_2D, 3 times." in text.stdout
    assert "b_w → " in text.stdout
    assert run_viewer("diff", converted, converted).returncode == 2

    report = json.loads(run_viewer("diff", source, convert(network(), tmp_path, "onnx"), "--json").stdout)
    assert (report["different"], report["equal"], report["conversion"]["problems"]) == (True, False, [])
    assert {"added", "removed", "changed", "weights_changed", "model"} <= {*report}
