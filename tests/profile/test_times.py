"""Profiles that ONNX Runtime wrote, laid on their models. Expected times are read from the events."""

import json

import numpy as np
import onnx
import pytest
from pytest import approx

from tests.build import save
from tests.models import real_model
from tests.profile.profiled import (
    SQUARE,
    answer,
    by_key,
    durations,
    parsed,
    runtime_profile,
)
from viewer.errors import ViewerError

either_way = pytest.mark.parametrize("optimise", [False, True])

FUNCTIONS = """
<domain: "my", opset_import: ["": 18]> F (p) => (q) { [sin] r = Sin(p) q = Cos(r) }
<domain: "my", opset_import: ["": 18, "my": 1]> G (p) => (q) { [inner] r = my.F(p) [tan] q = Tan(r) }
"""
LOOP = """
    k = Constant<value = int64 {3}>()  t = Constant<value = bool {1}>()  a = Relu(x)
    [loop] e = Loop(k, t, a) <body = b (int64 i, bool c, float[4,4] v) => (bool d, float[4,4] w) {
        d = Identity(c)  u = Relu(v)  [neg] w = Neg(u) }>
    y = Abs(e)
"""


def profiled(proto, folder, feeds=(SQUARE,), optimise=False):
    path = save(proto, folder)
    file = runtime_profile(path, folder, feeds, optimise)
    return answer(path, file.read_bytes()), file


@either_way
def test_a_loops_body_counts_once_and_the_first_run_not_at_all(tmp_path, optimise):
    profile, file = profiled(parsed(LOOP), tmp_path, [SQUARE] * 3, optimise)
    nodes = by_key(profile)
    assert (profile["runs"], profile["warm_up"], profile["unmatched"]) == (2, 1, [])
    outer = [sum(durations(file, name)[1:]) / 2 for name in ("Relu_0", "loop", "Abs_2")]
    assert [nodes[key]["total_us"] for key in ("n:@Relu", "n:loop", "n:@Abs")] == approx(outer)
    assert profile["total_us"] == approx(sum(outer))
    assert nodes["n:@Relu~2"]["own_us"] == approx(sum(durations(file, "Relu_1")[3:]) / 2)
    assert nodes["n:neg"]["executions"] == 3
    for rows in ("nodes", "operators"):
        assert sum(row["own_us"] for row in profile[rows]) == approx(sum(outer))


@either_way
def test_inlined_nodes_go_to_their_own_call(tmp_path, optimise):
    body = "[one] a = my.F(x) [two] b = my.G(a) [mish] c = Mish(b) [three] d = my.F(c) y = Abs(d)"
    profile, file = profiled(parsed(body, FUNCTIONS), tmp_path, optimise=optimise)
    # In a chain, the order of the events tells which is which.
    times = [each["dur"] for each in json.loads(file.read_text()) if each["cat"] == "Node"]
    expected = {
        "n:one>n:sin": times[0],
        "n:one>n:@Cos": times[1],
        "n:two>n:inner>n:sin": times[2],
        "n:two>n:inner": sum(times[2:4]),
        "n:two": sum(times[2:5]),
        "n:mish": sum(times[5:8]),
        "n:three": sum(times[8:10]),
    }
    nodes = by_key(profile)
    assert {key: nodes[key]["total_us"] for key in expected} == expected
    assert nodes["n:mish"]["ran_as"] == ["Softplus", "Tanh", "Mul"]
    assert profile["unmatched"] == []


def branches(then, otherwise):
    return parsed(
        f"""[choice] y = If(c) <then_branch = t () => (float[4,4] a) {{ {then} }},
            else_branch = e () => (float[4,4] b) {{ {otherwise} }}>""",
        inputs="float[4,4] x, bool c",
    )


@pytest.mark.parametrize(("taken", "key"), [(True, "n:same"), (False, "n:same~2")])
def test_a_name_in_both_branches_goes_to_the_one_that_ran(tmp_path, taken, key):
    proto = branches("[same] p = Relu(x) a = Neg(p)", "[same] q = Relu(x) b = Abs(q)")
    profile, _ = profiled(proto, tmp_path, [SQUARE | {"c": np.array(taken)}])
    assert by_key(profile).keys() == {"n:choice", key, "n:@Neg" if taken else "n:@Abs"}


def test_branches_that_look_alike_are_not_guessed(tmp_path):
    profile, file = profiled(
        branches("a = Relu(x)", "b = Relu(x)"), tmp_path, [SQUARE | {"c": np.array(False)}]
    )
    assert [(each["name"], each["key"]) for each in profile["unmatched"]] == [("Relu_0", "n:choice")]
    assert profile["unmatched_us"] == sum(durations(file, "Relu_0"))
    assert by_key(profile)["n:choice"]["total_us"] == profile["total_us"] == sum(durations(file, "choice"))


def test_a_name_that_looks_like_an_unnamed_nodes(tmp_path):
    profile, file = profiled(parsed("[Relu_1] a = Relu(x) y = Relu(a)"), tmp_path)
    assert [by_key(profile)[key]["own_us"] for key in ("n:Relu_1", "n:@Relu")] == durations(file, "Relu_1")


@either_way
def test_silero_vad_takes_as_long_as_its_outer_nodes(tmp_path, optimise):
    path = real_model("silero_vad")
    feeds = {"input": np.ones((1, 576), "f"), "state": np.zeros((2, 1, 128), "f"), "sr": np.array(16000)}
    file = runtime_profile(path, tmp_path, [feeds], optimise)
    profile = answer(path, file.read_bytes())
    outer = sum(sum(durations(file, node.name)) for node in onnx.load(path).graph.node)
    assert profile["total_us"] == approx(outer, rel=0.01)
    assert profile["unmatched"] == []
    assert [node["key"] for node in profile["nodes"] if node["op_type"] == "LSTM"] == [
        "n:If_0_then_branch__Inline_0__/decoder/rnn/LSTM"
    ]


def test_each_fused_convolution_of_resnet_goes_to_its_conv(tmp_path):
    path = real_model("resnet50")
    file = runtime_profile(path, tmp_path, [{"gpu_0/data_0": np.ones((1, 3, 224, 224), "f")}], optimise=True)
    profile = answer(path, file.read_bytes())
    convs = {node.name for node in onnx.load(path).graph.node if node.op_type == "Conv"}
    assert {node["name"] for node in profile["nodes"] if node["op_type"] == "Conv"} == convs
    assert {each["op_type"] for each in profile["unmatched"]} <= {"ReorderInput", "ReorderOutput"}


def test_the_body_of_an_unknown_loop_is_not_taken_for_the_main_graph(tmp_path):
    _, file = profiled(
        parsed(LOOP.replace("d = Identity(c)  u = Relu(v)", "u = Relu(v) d = Identity(c)")), tmp_path
    )
    profile = answer(save(parsed("y = Relu(x)"), tmp_path), file.read_bytes())
    assert [(node["key"], node["executions"]) for node in profile["nodes"]] == [("n:@Relu", 1)]


def test_another_models_profile_is_said_to_be_so(tmp_path):
    _, file = profiled(parsed(LOOP), tmp_path)
    profile = answer(save(parsed("y = Tanh(x)"), tmp_path), file.read_bytes())
    assert (profile["nodes"], profile["unmatched_us"]) == ([], approx(profile["total_us"]))
    assert "another model" in profile["notes"][0]


def test_a_profile_saved_again_reads_the_same_and_half_of_one_is_refused(tmp_path):
    profile, file = profiled(parsed(LOOP), tmp_path, [SQUARE] * 2)
    path, events = tmp_path / "model.onnx", json.loads(file.read_text())
    wrapped = json.dumps({"traceEvents": sorted(events, key=lambda each: each["ts"])}, indent=1)
    assert answer(path, wrapped.encode("utf-16")) == profile
    with pytest.raises(ViewerError, match="end_profiling"):
        answer(path, file.read_bytes()[:-200])
    with pytest.raises(ViewerError, match="no run"):
        answer(path, file.read_bytes(), warm_up=2)
