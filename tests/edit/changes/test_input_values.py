"""Making an input a constant. The expected outputs are those of the original in ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto as T

import viewer
from tests import build
from tests.build import graph, node, port, tensor
from tests.models import real_model
from viewer.edit.changes import apply_edits
from viewer.edit.changes.change import EditReport
from viewer.edit.changes.input_values import SetInputValues
from viewer.runtimes.onnxruntime import ONNX_RUNTIME

X = np.arange(-3, 3, dtype=np.float32).reshape(2, 3)
FLAG = port("flag", (), T.BOOL)


def branch(nodes, outputs, initializers=()):
    return graph(nodes, [], [port(name) for name in outputs.split()], initializers)


def choice(condition, outputs, then, otherwise, name=""):
    return node("If", condition, outputs, name, then_branch=then, else_branch=otherwise)


def unary(op_type, source, result):
    return branch([node(op_type, source, result, "same name")], result)


def outputs_of(model, feeds):
    session = ONNX_RUNTIME.session(model.SerializeToString(), optimise=False)
    return session.run(None, feeds)


def edited(model, folder, feeds, **values):
    """Returns the copy and the report, after checking the copy against the original."""
    report = EditReport()
    texts = {name: ",".join(map(str, np.ravel(value))) for name, value in values.items()}
    copy = apply_edits(build.opened(model, folder), [SetInputValues(texts)], report).proto
    onnx.checker.check_model(copy, full_check=True)
    own = {each.name: feeds[each.name] for each in copy.graph.input if each.name in feeds}
    given = feeds | {name: np.asarray(value) for name, value in values.items()}
    for was, now in zip(outputs_of(model, given), outputs_of(copy, own), strict=True):
        np.testing.assert_array_equal(now, was)
    return copy, report


def operators(model):
    return [each.op_type for each in model.graph.node]


def test_what_only_the_dead_branch_reads_is_removed_and_reported(tmp_path):
    dead = branch([node("Add", "early w", "sum")], "sum")
    nodes = [node("Abs", "z", "early"), choice("flag", "y", unary("Neg", "x", "y1"), dead)]
    inputs = [port("x"), port("z"), port("idle"), FLAG]
    model = build.model(nodes, inputs, [port("y")], [tensor("w", X)])
    feeds = {"x": X, "z": X, "idle": X}
    copy, report = edited(model, tmp_path, feeds, flag=True)
    assert operators(copy) == ["Neg"]
    assert [each.name for each in copy.graph.input] == ["x", "idle"]
    assert not copy.graph.initializer
    assert "Removed 1 input that only the removed nodes read: z." in report.done
    assert "Removed 1 initializer (24 B) that nothing reads now." in report.done
    assert operators(edited(model, tmp_path, feeds, flag=False)[0]) == ["Abs", "Add"]


@pytest.mark.parametrize(("mode", "expected"), [(0, "Abs"), (1, "Neg"), (2, "Relu")])
def test_nested_branches_are_inlined(tmp_path, mode, expected):
    inner = choice("is_one", "inner", unary("Neg", "x", "t"), unary("Relu", "x", "t"))
    rest = branch([node("Equal", "mode one", "is_one"), inner], "inner", [tensor("one", 1, np.int64)])
    nodes = [node("Equal", "mode zero", "is_zero"), choice("is_zero", "y", unary("Abs", "x", "t"), rest)]
    inputs = [port("x"), port("mode", (), T.INT64)]
    model = build.model(nodes, inputs, [port("y")], [tensor("zero", 0, np.int64)])
    copy, _ = edited(model, tmp_path, {"x": X}, mode=mode)
    assert operators(copy) == [expected]
    assert not copy.graph.initializer


def test_names_that_sibling_branches_share_are_made_unique(tmp_path):
    def side(source, scale):
        nodes = [node("Mul", [source, "w"], "t", "same"), node("Sub", "t w", "u", "other")]
        return branch(nodes, "u", [tensor("w", scale)])

    nodes = [choice("flag", "a", side("x", 2), side("x", 3)), choice("flag", "y", side("a", 5), side("a", 7))]
    copy, _ = edited(build.model(nodes, [port("x"), FLAG], [port("y")]), tmp_path, {"x": X}, flag=True)
    assert operators(copy) == ["Mul", "Sub"] * 2


def test_a_branch_may_return_a_weight(tmp_path):
    live = branch([node("Neg", "x", "t")], "t w", [tensor("w", X * 2)])
    dead = branch([node("Abs", "x", "t"), node("Relu", "x", "u")], "t u")
    model = build.model([choice("flag", "a b", live, dead)], [port("x"), FLAG], [port("a"), port("b")])
    assert operators(edited(model, tmp_path, {"x": X}, flag=True)[0]) == ["Neg", "Identity"]


def test_a_branch_inside_a_loop_is_inlined_there(tmp_path):
    inner = choice("flag", "next", unary("Neg", "state", "t"), unary("Abs", "state", "t"))
    ports = [port("i", (), T.INT64), port("go", (), T.BOOL), port("state")]
    body = graph([inner, node("Identity", "go", "on")], ports, [port("on", (), T.BOOL), port("next")])
    loop = node("Loop", ["n", "", "x"], "y", body=body)
    model = build.model([loop], [port("x"), FLAG], [port("y")], [tensor("n", 3, np.int64)])
    copy, _ = edited(model, tmp_path, {"x": X}, flag=True)
    assert [each.op_type for each in copy.graph.node[0].attribute[0].g.node] == ["Neg", "Identity"]


def test_a_default_that_a_caller_can_replace_decides_no_branch(tmp_path):
    nodes = [
        node("And", "flag other", "both"),
        choice("both", "y", unary("Neg", "x", "t"), unary("Abs", "x", "t")),
    ]
    inputs = [port("x"), FLAG, port("other", (), T.BOOL)]
    model = build.model(nodes, inputs, [port("y")], [tensor("other", True, bool)])
    copy, _ = edited(model, tmp_path, {"x": X, "other": np.array(False)}, flag=True)
    assert operators(copy) == ["And", "If"]
    assert operators(edited(model, tmp_path, {"x": X}, flag=True, other=False)[0]) == ["Abs"]


def test_a_float_decides_a_branch_as_its_own_type_would(tmp_path):
    nodes = [
        node("Greater", "t limit", "hot"),
        choice("hot", "y", unary("Neg", "x", "r"), unary("Abs", "x", "r")),
    ]
    model = build.model(nodes, [port("x"), port("t", ())], [port("y")], [tensor("limit", 0.7)])
    assert operators(edited(model, tmp_path, {"x": X}, t=np.float32(0.7))[0]) == ["Abs"]
    assert operators(edited(model, tmp_path, {"x": X}, t=np.float32(0.71))[0]) == ["Neg"]


def test_a_function_keeps_both_branches_and_the_report_says_so(tmp_path):
    pick = build.function("Pick", [choice("c", "b", unary("Neg", "a", "t"), unary("Abs", "a", "t"))], "c a")
    call = node("Pick", "flag x", "y", domain="local")
    model = build.model([call], [port("x"), FLAG], [port("y")], functions=[pick], opsets={"": 18, "local": 1})
    _, report = edited(model, tmp_path, {"x": X}, flag=False)
    assert "Both branches of the If node" in report.warnings[0]


@pytest.mark.parametrize("ir_version", [3, 10])
def test_a_list_fixes_the_symbols_that_it_shares(tmp_path, ir_version):
    inputs = [port(name, ("batch", "n"), T.INT64) for name in ("ids", "mask")]
    outputs = [port("y", ("batch", "n"), T.INT64)]
    model = build.model(
        [node("Mul", "ids mask", "y")], inputs, outputs, opsets={"": 8}, ir_version=ir_version
    )
    copy, _ = edited(model, tmp_path, {"mask": np.array([[1, 0, 1]])}, ids=[[101, 2023, 102]])
    stored = {each.name for each in copy.graph.initializer}
    assert [each for each in copy.graph.input if each.name not in stored] == [port("mask", (1, 3), T.INT64)]


@pytest.mark.parametrize(("rate", "samples"), [(8000, 256), (16000, 512)])
def test_silero_keeps_its_outputs_at_each_rate(tmp_path, rate, samples):
    path, output = real_model("silero_vad"), tmp_path / "one_rate.onnx"
    saved = viewer.save(path, output, viewer.edits.set_input_values({"sr": rate}))
    assert saved.verdict == "verified"
    assert saved.bytes_after < 0.6 * saved.bytes_before
    random = np.random.default_rng(0)
    feeds = {
        "input": random.random((2, samples), np.float32),
        "state": random.random((2, 2, 128), np.float32),
    }
    expected = outputs_of(onnx.load(path), feeds | {"sr": np.array(rate)})
    for was, now in zip(expected, outputs_of(onnx.load(output), feeds), strict=True):
        np.testing.assert_array_equal(now, was)


def test_a_cut_reaches_into_the_chosen_branch(tmp_path):
    live = branch([node("Neg", "x", "inner"), node("Relu", "inner", "t")], "t")
    inputs = [port("x", ("batch", 3)), FLAG]
    model = build.model([choice("flag", "y", live, unary("Abs", "x", "t"))], inputs, [port("y")])
    output = tmp_path / "cut.onnx"
    saved = viewer.extract(model, output, outputs="inner", dims={"batch": 2}, input_values={"flag": True})
    assert saved.verdict == "verified"
    np.testing.assert_array_equal(outputs_of(onnx.load(output), {"x": X})[0], -X)
