"""Values inside If branches, function calls and loop bodies, against NumPy."""

import json

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto

from bench.running import differing_outputs
from tests.build import function, graph, model, node, opened, port, save, tensor
from tests.models import real_model
from tests.run.nested import constant, loop, planted
from tests.run.test_run_observer import X, observer
from tests.serving import run_viewer
from viewer.formats.onnx import read
from viewer.run.inside import loops
from viewer.run.inside.recomputing import recomputed
from viewer.run.inside.text import path_text

LOCAL = {"": 18, "local": 1}


def inside(proto, folder, iteration=None, x=X):
    watching, values = observer(opened(proto, folder), x=x), {}
    watching.bodies.iterations = {} if iteration is None else {"": iteration}
    watching.listeners.append(lambda seen, result: values.update({seen.key: result}))
    list(watching.values())
    return watching.report(), values


@pytest.mark.parametrize(("iteration", "shown"), [(None, 4), (2, 2), (-1, 5), (99, 5)])
def test_a_nan_in_a_loop_in_an_if_in_a_function(tmp_path, iteration, shown):
    report, values = inside(planted(), tmp_path, iteration, X[0])
    assert report.first_nan.node.key == "n:block>n:planted"
    assert path_text(report.first_nan.path) == "block > choose (then_branch) > repeat (iteration 4)"
    assert report.first_nan.inputs[0].holds == "-0.5"
    assert values["n:block>v:left"] == 3.5 - shown
    assert [(body.name, body.ran, body.iterations) for body in report.bodies[1:]] == [
        ("else_branch", False, None),
        ("then_branch", True, None),
        ("body", True, 6),
    ]
    assert (report.nodes_run, report.nodes, report.discarded) == (9, 9, [])
    assert bool(report.bodies[-1].note) == (iteration == 99)
    seen = next(each for each in report.values if each.name == "left")
    assert recomputed(observer(opened(planted(), tmp_path), x=X[0]), seen) == 3.5 - shown


def test_each_call_has_its_own_values_attributes_and_omitted_inputs(tmp_path):
    leaky = node("LeakyRelu", "clipped", "b")
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT)
    nodes = [node("Neg", "a", "minus"), node("Clip", "minus low", "clipped"), leaky]
    calls = [
        node("F", "x floor", "t", "one", domain="local", slope=0.5),
        node("F", "x", "y", "two", domain="local", slope=2.0),
    ]
    functions = [function("F", nodes, "a low", attributes=["slope"])]
    proto = model(calls, initializers=[tensor("floor", -2)], functions=functions, opsets=LOCAL)
    _, values = inside(proto, tmp_path)
    np.testing.assert_array_equal(values["n:one>v:b"], np.maximum(-X, -2) / 2)
    np.testing.assert_array_equal(values["n:two>v:b"], -2 * X)


def test_an_overflow_and_the_nan_after_it_have_their_own_iterations(tmp_path):
    steps = [node("Sub", "state state", "zero", "cancel"), node("Mul", "state state", "next", "square")]
    proto = model(loop(steps, 20, result="y zeros", ends="next zero"), outputs="y zeros")
    report, _ = inside(proto, tmp_path, x=np.full((2, 3), 2, np.float32))
    # Iteration 6 gives 2 ** 128.
    assert (report.first_infinity.node.name, report.first_infinity.path[0].iteration) == ("square", 6)
    assert (report.first_nan.node.name, report.first_nan.path[0].iteration) == ("cancel", 7)


def test_a_nan_that_stays_in_a_body_is_only_a_note(tmp_path):
    steps = [node("Sub", "state two", "next"), node("Sqrt", "next", "unread", "root")]
    proto = model(loop(steps, 3), initializers=[tensor("two", 2)])
    proto.graph.node[-1].attribute[0].g.input[2].CopyFrom(port("state"))
    report, _ = inside(proto, tmp_path, x=X + 2)
    assert report.first_nan is None
    assert [(each.node.name, each.path[0].iteration) for each in report.discarded] == [("root", 1)]


@pytest.mark.parametrize("size", [0, 1, 2, 5])
def test_a_failure_has_its_iteration(tmp_path, size):
    steps = [node("Gather", "table i", "item", "pick"), node("Add", "state item", "next")]
    failure = inside(model(loop(steps, 9), initializers=[tensor("table", np.ones(size))]), tmp_path)[
        0
    ].failure
    assert (failure.node.name, failure.path[0].iteration) == ("pick", size)


def test_a_reversed_scan_along_another_axis(tmp_path):
    steps = [node("Add", "sum column", "next"), node("Neg", "next", "out")]
    body = graph(steps, [port("sum", [2]), port("column", [2])], [port("next", [2]), port("out", [2])])
    settings = {"scan_input_axes": [-1], "scan_input_directions": [1], "scan_output_axes": [1]}
    scan = node("Scan", "zero x", "y all", body=body, num_scan_inputs=1, **settings)
    report, values = inside(model([constant("zero", [0, 0]), scan]), tmp_path, 1)
    assert (values["v:sum"].tolist(), values["v:column"].tolist()) == ([3, 6], [2, 5])
    assert report.bodies[0].iterations == 3


def test_a_long_loop_needs_no_more_sessions_than_a_short_one(tmp_path, monkeypatch):
    sessions, load = [], loops.Scope.session
    monkeypatch.setattr(loops.Scope, "session", lambda *given: sessions.append(1) or load(*given))
    monkeypatch.setattr(loops, "_MOST_NORMS", 1000)
    report, _ = inside(planted(4000.5, 5000), tmp_path, x=X[0])
    assert (report.first_nan.path[-1].iteration, report.bodies[-1].iterations) == (4001, 5000)
    assert len(sessions) < 10


def test_empty_and_random_loops_show_nothing_that_did_not_happen(tmp_path):
    steps = [node("RandomUniformLike", "state", "next")]
    report, values = inside(model(loop(steps, 0)), tmp_path)
    assert (report.bodies[0].ran, values) == (False, {})
    report, values = inside(model(loop(steps, 1)), tmp_path)
    assert report.outputs[0].max == values["v:next"].max()
    assert inside(model(loop(steps, 3)), tmp_path, 2)[0].bodies[0].iteration == 0


def test_a_nan_that_a_function_casts_to_an_integer_is_a_fault(tmp_path):
    nodes = [
        node("Neg", "a", "n"),
        node("Log", "n", "l", "log"),
        node("Cast", "l", "b", to=TensorProto.INT32),
    ]
    proto = model(
        [node("F", "x", "y", "call", domain="local")], functions=[function("F", nodes)], opsets=LOCAL
    )
    assert inside(proto, tmp_path)[0].first_nan.node.key == "n:call>n:log"


@pytest.mark.parametrize("name", ["silero_vad", "keras_rnn"])
def test_a_body_gives_what_the_whole_run_gives(name):
    watching = observer(source := read(real_model(name)))
    watching.bodies.iterations = {"": -1}
    list(watching.values())
    sums = {seen.key: seen.checksum for seen in watching.report().values}
    pairs = []
    for body in (each for each in watching.report().bodies if each.ran):
        inner = watching.keys.find(body.key).part
        ends = inner.outputs[1 : len(inner.inputs) - 1] if body.iterations else inner.outputs
        pairs += [
            tuple(map(watching.keys.of, pair))
            for pair in zip(ends, inner.parent.outputs, strict=False)
            if all(pair)
        ]
    assert len(pairs) > 4
    assert [pair for pair in pairs if sums[pair[0]] != sums[pair[1]]] == []
    assert differing_outputs(source.path) == []


def test_the_command_saves_and_compares_inner_values(tmp_path):
    old, new = (save(planted(start), tmp_path, f"{start}.onnx") for start in (8.5, 9.5))
    saving = ("-o", tmp_path / "out.npz", "--value", "left", "--value", "negated")
    result = run_viewer("run", new, "--against", old, "--iteration", "repeat=2", "--json", *saving)
    report = json.loads(result.stdout)
    first = report["comparison"]["first_apart"]
    assert (first["name"], first["path"][-1]["iteration"]) == ("state", 2)
    errors = {each["name"]: each["max_error"] for each in report["comparison"]["values"]}
    assert (errors["count"], errors["left"]) == (0, 1)
    assert "negated is not saved, since the run did not compute it." in report["notes"]
    with np.load(tmp_path / "out.npz") as saved:
        assert saved["left"] == 7.5
