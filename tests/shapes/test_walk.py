"""Expected shapes are worked out by hand from the operators' specifications."""

import numpy as np
import onnx
import pytest

from tests.awkward import WIRING
from tests.build import BOOL, INT64, function, graph, model, named, node, opened, port, tensor
from viewer.errors import ViewerError
from viewer.formats.onnx import read
from viewer.ir.sizes import Sizes
from viewer.shapes import refine_shapes, restore_shapes


class Refined:
    """Answers by name, from shapes that have been through a snapshot."""

    def __init__(self, source, **sizes):
        self.source = source
        given = Sizes(**{kind: tuple(pairs.items()) for kind, pairs in sizes.items()})
        self.shapes = restore_shapes(source, refine_shapes(source, given).snapshot())

    def __getitem__(self, name):
        known = self.shapes.of(named(self.source, name))
        return known and known.shape

    def since(self, name):
        found = self.shapes.unknown_since(named(self.source, name))
        return found and (found.node and found.node.op_type, found.reason)


@pytest.fixture
def refined(tmp_path):
    return lambda proto, **sizes: Refined(opened(proto, tmp_path), **sizes)


def ints(name, value):
    return tensor(name, value, np.int64)


def with_cache():
    inputs = [port("old", ["batch", 4, "past", 8]), port("new", ["batch", 4, "sequence", 8])]
    return model([node("Concat", "old new", "y", axis=2)], inputs)


def test_formulas_and_sizes(refined):
    assert refined(with_cache())["y"] == ("batch", 4, "past + sequence", 8)
    assert refined(with_cache(), dims={"past": 0, "batch": 2})["y"] == (2, 4, "sequence", 8)
    found = refined(with_cache(), shapes={"old": (3, 4, 5, 8)})
    assert (found["new"], found["y"]) == ((3, 4, "sequence", 8), (3, 4, "sequence + 5", 8))


@pytest.mark.parametrize(
    ("sizes", "told"),
    [
        ({"dims": {"bach": 1}}, "batch, past, sequence"),
        ({"dims": {"batch": -1}}, "whole number"),
        ({"shapes": {"x": (1,)}}, "old, new"),
        ({"shapes": {"old": (1,)}}, r"\[batch, 4, past, 8\]"),
    ],
)
def test_bad_sizes_name_what_exists(refined, sizes, told):
    with pytest.raises(ViewerError, match=told) as caught:
        refined(with_cache(), **sizes)
    assert caught.value.code == "bad_sizes"


def test_odd_dims_are_told_apart(refined):
    nodes = [node("Concat", "x x", "y", axis=0), node("Flatten", "x", "flat")]
    found = refined(model(nodes, [port("x", ["batch size", -1, 0, None, "1", "?"])]))
    assert found["y"] == ("2 * (batch size)", "n0", 0, "n1", "n2", "n3")
    assert found["flat"] == ("batch size", 0)
    assert found.since("y") is None


def test_a_declared_minus_one_is_never_multiplied(refined):
    proto = model([node("Reshape", "x to", "y")], [port("x", [-1, -1, 3])], "y", [ints("to", [-1])])
    assert refined(proto)["y"] == ("3 * n0 * n1",)


def test_either_of_two_symbols_may_be_one(refined):
    inputs = [port("x", ["a", "a", 1]), port("z", ["b", 5, "c"])]
    assert refined(model([node("Add", "x z", "y")], inputs))["y"] == ("max(a, b)", 5, "c")


@pytest.mark.parametrize("stride", [1, 2, -1, -3])
def test_slices_clamp(refined, stride):
    bounds = [(a, b) for a in (0, 2, -1, -4, 2**63 - 1) for b in (0, 3, -2, -(2**63))]
    nodes = [node("Slice", f"x a{i} b{i} axes stride", f"y{i}") for i in range(len(bounds))]
    held = [
        ints(f"{end}{i}", [n]) for i, pair in enumerate(bounds) for end, n in zip("ab", pair, strict=True)
    ]
    held += [ints("axes", [0]), ints("stride", [stride])]
    found = refined(model(nodes, [port("x", ["n"])], "y0", held))
    for i, (start, end) in enumerate(bounds):
        for n in range(8):
            # Going backwards, ONNX clamps a start before the first element to it.
            expected = len(range(n)[max(start, -n) : end : stride])
            assert eval(str(found[f"y{i}"][0]), {"n": n}) == expected, (start, end, n)


def test_out_of_order(refined):
    assert refined(WIRING["out_of_order"]())["y"] == (2, 2)


@pytest.mark.parametrize("opsets", [{}, {"": 99}, {"ai.onnx": 18}])
def test_odd_opsets(refined, opsets):
    nodes = [node("Conv", "x", "z", domain="not.imported"), node("Softmax", "x", "y", domain="ai.onnx")]
    found = refined(model(nodes, opsets=opsets))
    assert (found["z"], found["y"]) == (None, (2, 3))


def test_resumes_after_an_unknown_operator(refined):
    nodes = [node("Odd", "x", "t", domain="my"), node("Transpose", "t", "y")]
    proto = model(nodes, [port("x", ["n", 3])], value_info=[port("t", ["n", 7, "Oddt_dim_2"])])
    assert refined(proto)["y"] == (None, 7, "n")
    assert refined(proto, dims={"n": 5})["y"] == (None, 7, 5)
    assert refined(proto).since("y") == ("Odd", "operator")


def test_stale_declarations(refined):
    nodes = [node("Relu", "x", "t"), node("Odd", "t", "y", domain="my")]
    proto = model(nodes, value_info=[port("t", [9, 3]), port("y", [9, 3])])
    found = refined(proto)
    assert (found["t"], found["y"]) == ((2, 3), None)
    assert [value.name for value in found.shapes.conflicts] == ["t"]


@pytest.mark.parametrize("dims", [{}, {"n": 4}])
def test_a_model_made_dynamic_after_its_shapes_were_stored(refined, dims):
    proto = model([node("Odd", "x", "y", domain="my")], [port("x", ["n", 3])], [port("y", [1, 3])])
    assert refined(proto, dims=dims)["y"] is None


def test_made_up_names_give_way(refined):
    proto = model([node("Relu", "x", "y")], [port("x", ["n"])], [port("y", ["Reluy_dim_0"])])
    assert refined(proto)["y"] == ("n",)


def test_a_size_that_depends_on_data(refined):
    nodes = [node("NonZero", "x", "t"), node("Shape", "t", "s"), node("ConstantOfShape", "s", "y")]
    found = refined(model(nodes, value_info=[port("t", [2, 5], INT64), port("y", [2, 5])]))
    assert (found["y"], found.since("y"), found.since("s")) == ((2, "d0"), ("NonZero", "data"), None)


def test_a_failure_costs_only_what_is_behind_it(refined):
    nodes = [node("MatMul", "x x", "t"), node("Relu", "t", "y"), node("Relu", "x", "z")]
    found = refined(model(nodes))
    assert (found["y"], found["z"], found.since("y")) == (None, (2, 3), ("MatMul", "failure"))
    assert [each.message for each in found.shapes.failures] == [
        "The inner sizes of [2, 3] and [2, 3] must be equal, but are 3 and 2."
    ]


def test_if(refined):
    branches = {
        "then_branch": graph([node("Concat", "x x", "a", axis=0)], "", "a"),
        "else_branch": graph([], "", "x"),
    }
    nodes = [node("If", "go", "y", **branches)]
    found = refined(model(nodes, ["x", port("go", (), BOOL)]))
    assert (found["y"], found.since("y")) == (("d0", 3), ("If", "data"))
    assert refined(model(nodes, "x", "y", [tensor("go", True, bool)]))["y"] == (4, 3)


def test_a_loop_whose_carried_value_grows(refined):
    inputs = [port("i", (), INT64), port("go", (), BOOL), "carried"]
    body = graph([node("Concat", "carried x", "grown", axis=0)], inputs, ["go", port("grown", [4, 3]), "x"])
    found = refined(model([node("Loop", ["n", "", "x"], "y all", body=body)], "x", "y", [ints("n", 5)]))
    assert found["carried"] == found["grown"] == (None, 3)
    assert found["y"] == ("d0", 3)
    assert (found["all"], found.since("y")) == ((5, 2, 3), ("Loop", "data"))


def test_scan_and_sequence_map(refined):
    body = graph([node("Add", "sum row", "next")], [port("sum", None), port("row", None)], "next next")
    scan = node("Scan", "start x", "total y", body=body, num_scan_inputs=1, scan_output_axes=[1])
    turn = graph([node("Transpose", "item", "turned")], [port("item", None)], "turned")
    nodes = [scan, node("SequenceConstruct", "y y", "s"), node("SequenceMap", "s", "m", body=turn)]
    nodes.append(node("ConcatFromSequence", "m", "z", axis=0))
    found = refined(model(nodes, [port("start", [3]), port("x", ["n", 3])]))
    assert (found["total"], found["y"], found["z"]) == ((3,), (3, "n"), ("2 * n", 3))


def test_each_call_has_its_own_shapes(refined):
    join = node("Concat", "a a", "b")
    join.attribute.add(name="axis", ref_attr_name="along", type="INT")
    again = function("Again", [node("Again", "a", "b", domain="local")])
    nodes = [node("F", "x", "t", domain="local", along=0), node("F", "t", "y", domain="local", along=1)]
    nodes.append(node("Again", "x", "z", domain="local"))
    found = refined(model(nodes, functions=[function("F", [join], attributes=["along"]), again]))
    inside = [
        found.shapes.of(call.function.outputs[0], (call,)) for call in found.source.model.main.nodes[:2]
    ]
    assert [each.shape for each in inside] == [(4, 3), (4, 6)]
    assert found["z"] is None


def test_two_calls_do_not_share_an_unknown(refined):
    nodes = [node("F", "x", "p", domain="local"), node("F", "z", "q", domain="local")]
    nodes += [node("Shape", "p", "sp"), node("Shape", "q", "sq"), node("Sub", "sp sq", "d")]
    found = refined(model(nodes, "x z", "d", functions=[function("F", [node("NonZero", "a", "b")])]))
    assert found.shapes.contents(named(found.source, "d")) == (0, "d0 - d1")
    assert found.shapes.unknown_since(named(found.source, "q")).calls == (found.source.model.main.nodes[1],)


def test_exponential_calls_and_huge_dims(refined):
    functions = [function("F0", [node("Relu", "a", "b")])]
    for depth in range(1, 60):
        twice = [node(f"F{depth - 1}", *ends, domain="local") for ends in (("a", "t"), ("t", "b"))]
        functions.append(function(f"F{depth}", twice))
    nodes = [node("F59", "x", "y", domain="local"), node("Flatten", "y", "z", axis=0)]
    nodes += [node("Shape", "y", "s"), node("ConstantOfShape", "s", "c")]
    found = refined(model(nodes, [port("x", [2**40, 2**40])], functions=functions))
    assert (found["y"], found["c"], found["z"]) == ((2**40, 2**40), (2**40, 2**40), (1, None))


def test_a_small_external_tensor_is_an_operand(tmp_path):
    proto = model([node("Reshape", "x to", "y")], "x", "y", [ints("to", [3, -1])])
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    assert Refined(read(tmp_path / "m.onnx"))["y"] == (3, 2)


def test_a_name_in_a_sequence_may_differ_between_items(refined):
    items = onnx.helper.make_tensor_sequence_value_info("s", onnx.TensorProto.FLOAT, ["n", 3])
    found = refined(model([node("SequenceAt", "s at", "y")], [items], [port("y", ["n", 3])], [ints("at", 0)]))
    assert found["y"] == ("d0", 3)
    assert found.shapes.of(named(found.source, "s")).element.shape == ("n", 3)


@pytest.mark.parametrize("equation", ["bij,bjk->bik", "...ij, ...jk", "bij,bjk", "...j,...jk->k..."])
def test_einsum_agrees_with_numpy(refined, equation):
    a, b = (1, 5, 3), (5, 3, 4)
    proto = model([node("Einsum", "a b", "y", equation=equation)], [port("a", a), port("b", b)])
    assert refined(proto)["y"] == np.einsum(equation, np.ones(a), np.ones(b)).shape


def test_calls_that_never_repeat_stop_at_the_budget(refined):
    functions = [function("F0", [node("Pad", "a b", "c"), node("Identity", "b", "d")], "a b", "c d")]
    for depth in range(1, 40):
        twice = [node(f"F{depth - 1}", *ends, domain="local") for ends in (("a b", "s t"), ("s t", "c d"))]
        functions.append(function(f"F{depth}", twice, "a b", "c d"))
    nodes = [node("F39", "x pads", "y same", domain="local"), node("Relu", "x", "z")]
    found = refined(model(nodes, "x", "y", [ints("pads", [0, 0, 0, 1])], functions=functions))
    assert (found["y"], found["z"]) == (None, (2, 3))


def test_an_input_keeps_the_name_that_its_converter_made_up(refined):
    proto = model([node("Concat", "x x", "y", axis=0)], [port("x", ["unk__6", None])])
    found = refined(proto)
    assert found["y"] == ("2 * unk__6", "n0")
    assert found.shapes.origin(named(found.source, "x")) == "declared"
    assert refined(proto, dims={"unk__6": 4})["y"] == (8, "n0")
