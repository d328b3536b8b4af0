import numpy as np
import pytest

from tests.awkward import WIRING
from tests.build import BOOL, INT64, function, graph, model, named, node, opened, port, tensor
from viewer.shapes import onnx_shapes, refine_shapes
from viewer.shapes.operators import Operators


def shape(source, name="y"):
    return onnx_shapes(source).of(named(source, name)).shape


@pytest.mark.parametrize(
    ("case", "expected"),
    [("out_of_order", (2, 2)), ("two_nodes_make_one_name", (3, 2)), ("branch_with_no_nodes", (2, 3))],
)
def test_awkward_wiring(tmp_path, case, expected):
    assert shape(opened(WIRING[case](), tmp_path)) == expected


@pytest.mark.parametrize("opsets", [{}, {"": 99}, {"ai.onnx": 18}])
def test_odd_opsets_and_domains(tmp_path, opsets):
    nodes = [node("Odd", "x", "z", domain="not.imported"), node("Transpose", "x", "y", domain="ai.onnx")]
    assert shape(opened(model(nodes, opsets=opsets), tmp_path)) == (3, 2)


def test_dims_are_told_apart(tmp_path):
    proto = model([node("Relu", "x", "y")], [port("x", [-1, 0, None, "1", "?", "unk__3"])])
    assert shape(opened(proto, tmp_path)) == (None, 0, None, "1", "?", None)


def test_a_declared_shape_waits_for_the_walk_that_can_check_it(tmp_path):
    relu = node("Relu", "t", "y")
    custom = model([node("Conv", "x", "t", domain="my"), relu], value_info=[port("t", [7])])
    source = opened(custom, tmp_path)
    assert shape(source, "t") is None
    assert refine_shapes(source).of(named(source, "y")).shape == (7,)
    stale = model([node("Relu", "x", "t"), relu], value_info=[port("t", [9, 3])])
    assert shape(opened(stale, tmp_path)) == (2, 3)


def test_left_out_weights_and_defaults(tmp_path):
    nodes = [node("Constant", "", "w", value=tensor("", np.ones((3, 5000)))), node("MatMul", "x w", "t")]
    inputs, default = ["x", port("to", [1], INT64)], tensor("to", [-1], np.int64)
    proto = model([*nodes, node("Reshape", "t to", "y")], inputs, "y", [default])
    assert shape(opened(proto, tmp_path)) == (10_000,)


def test_a_growing_carried_value(tmp_path):
    inputs = [port("i", (), INT64), port("go", (), BOOL), "carried"]
    body = graph([node("Concat", "carried x", "grown", axis=0)], inputs, "go grown")
    source = opened(model([node("Loop", ["", "", "x"], "y", body=body)]), tmp_path)
    assert shape(source, "carried") == shape(source, "grown") == (None, 3)


def test_each_call_has_its_own_body_and_shapes(tmp_path):
    join = node("Concat", "a a", "b")
    join.attribute.add(name="axis", ref_attr_name="along", type="INT")
    functions = [
        function("F", [join], attributes=["along"]),
        function("F", [node("Transpose", "a", "b")], overload="turn"),
        function("Again", [node("Again", "a", "b", domain="local")]),
    ]
    calls = [
        node("F", "x", "p", domain="local", along=0),
        node("F", "p", "q", domain="local", along=1),
        node("F", "q", "y", domain="local", overload="turn"),
        node("Again", "y", "z", domain="local"),
    ]
    source = opened(model(calls, functions=functions), tmp_path)
    shapes = onnx_shapes(source)
    inside = [shapes.of(call.function.outputs[0], (call,)) for call in source.model.main.nodes]
    assert [known and known.shape for known in inside] == [(4, 3), (4, 6), (6, 4), None]
    assert shape(source) == (6, 4)


def test_contents_of_a_computed_shape(tmp_path):
    nodes = [node("Shape", "x", "s"), node("Gather", "s at", "g"), node("Concat", "g at", "y", axis=0)]
    source = opened(model(nodes, [port("x", ["n", 8])], "y", [tensor("at", [-1, 0], np.int64)]), tmp_path)
    assert onnx_shapes(source).contents(named(source, "y")) == (8, "n", -1, 0)


def test_repeated_layers_are_inferred_once_but_keep_their_differences(tmp_path, monkeypatch):
    nodes = [node("Relu", f"v{n}" if n else "x", f"v{n + 1}") for n in range(200)]
    nodes += [node("Flatten", "v200", name, axis=axis) for name, axis in (("a", 0), ("b", 2), ("y", 0))]
    source = opened(model(nodes, value_info=[port("v150", [9, 9])]), tmp_path)
    applied, apply = [], Operators.apply
    monkeypatch.setattr(Operators, "apply", lambda *given: applied.append(1) or apply(*given))
    shapes = refine_shapes(source)
    assert [shapes.of(named(source, name)).shape for name in "aby"] == [(1, 6), (6, 1), (1, 6)]
    assert named(source, "v150") in shapes.conflicts
    assert len(applied) < 10
