"""remove_waste: the finding goes, and ONNX Runtime gives the same outputs."""

import numpy as np
import onnx
import pytest

from bench.edits import waste_in
from tests.build import BOOL, function, graph, model, node, port, save, tensor
from tests.models import real_model
from tests.redefined import redefined_constants, run_redefined
from viewer.edit.changes.waste import folding
from viewer.errors import ViewerError

ROW = [1, 2, 3]
MANY = np.arange(6000).reshape(1000, 2, 3)


def operators(made):
    return [each.op_type for each in made.node]


def wasteful():
    nodes = [
        node("Mul", "x only_dead", "dead"),
        node("Identity", "x", "i"),
        node("Identity", "i", "j"),
        node("Neg", "raw", "negated"),
        node("Add", "j negated", "a"),
        node("Transpose", "a", "t", perm=[1, 0]),
        node("Transpose", "t", "u", perm=[1, 0]),
        node("Mul", "u one", "m"),
        node("Sub", "m other", "s"),
        node("Constant", [], "c", value=tensor("", MANY)),
        node("Constant", [], "d", value=tensor("", MANY)),
        node("Sum", "s c d", "y"),
    ]
    weights = {"unused": [9], "only_dead": [8], "raw": [4, 5, 6], "one": ROW, "other": ROW}
    return model(nodes, initializers=[tensor(*each) for each in weights.items()])


RULES = {
    "dead-node",
    "unused-initializer",
    "no-op",
    "foldable-constant",
    "transpose-pair",
    "duplicate-initializer",
    "duplicate-constant",
}


@pytest.mark.parametrize("rule", sorted(RULES))
def test_one_rule_takes_its_own_finding_and_no_other(fix, tmp_path, rule):
    assert waste_in(save(wasteful(), tmp_path)) == RULES
    fix(wasteful(), "remove_waste", rules=[rule])
    assert waste_in(fix.path) == RULES - {rule}


def test_all_rules(fix):
    made = fix(wasteful(), "remove_waste").graph
    assert operators(made) == ["Add", "Mul", "Sub", "Constant", "Sum"]
    assert {each.name for each in made.initializer} == {"negated", "one"}
    assert "Removed 2 idle nodes." in fix.report.done


def test_operands_between_transposes_are_turned(fix):
    nodes = [
        node("Transpose", "x", "t", perm=[0, 2, 3, 1]),
        node("Mul", "t scale", "m"),
        node("Constant", [], "bias", value_floats=[1.0, -2.0, 3.0]),
        node("Add", "bias m", "a"),
        node("Clip", "a low", "c"),
        node("Transpose", "c", "y", perm=[0, 3, 1, 2]),
    ]
    weights = [tensor("scale", np.arange(15).reshape(5, 3)), tensor("low", 0.5)]
    shape, typed = (2, 3, 4, 5), [port("m", (2, 4, 5, 3))]
    fix(model(nodes, [port("x", shape)], [port("y", shape)], weights, value_info=typed), "remove_waste")
    onnx.checker.check_model(fix.path, full_check=True)
    assert operators(onnx.load(fix.path).graph) == ["Mul", "Add", "Clip"]


def test_an_output_keeps_its_name_and_a_shared_transpose_stays(fix):
    nodes = [
        node("Transpose", "x", "t", perm=[1, 0]),
        node("Transpose", "t", "y", perm=[1, 0]),
        node("Neg", "w", "z"),
    ]
    made = fix(model(nodes, "x", "y t z", [tensor("w", ROW)]), "remove_waste")
    assert operators(made.graph) == ["Constant", "Transpose", "Identity"]


def test_subgraphs_and_functions(fix):
    inner = [node("Neg", "w", "n"), node("Add", "i n", "r"), node("Abs", "i", "dead")]
    then, other = graph(inner, [], [port("r")]), graph([node("F", "i", "e", domain="local")], [], [port("e")])
    nodes = [node("Identity", "x", "i"), node("If", "c", "y", then_branch=then, else_branch=other)]
    body = function("F", [node("Identity", "a", "k"), node("Relu", "k", "b")])
    inputs, opsets = ["x", port("c", (), BOOL)], {"": 18, "local": 1}
    made = fix(model(nodes, inputs, "y", [tensor("w", ROW)], opsets=opsets, functions=[body]), "remove_waste")
    assert waste_in(fix.path) == set()
    assert (operators(made.graph), operators(made.functions[0])) == (["If"], ["Relu"])


@pytest.mark.parametrize("has_runtime", [True, False])
def test_ir_3_lists_its_weights_as_inputs(fix, monkeypatch, has_runtime):
    monkeypatch.setattr(folding, "is_installed", lambda _: has_runtime)
    nodes, inputs = [node("Neg", "w", "n"), node("Add", "x n", "y")], ["x", port("w", (3,))]
    old = model(nodes, inputs, [port("y")], [tensor("w", ROW)], opsets={"": 8}, ir_version=3)
    made = fix(old, "remove_waste")
    onnx.checker.check_model(made)
    assert [each.name for each in made.graph.input] == ["x", "n"]


def test_refusals(fix):
    with pytest.raises(ViewerError, match="Choose from dead-node"):
        fix(wasteful(), "remove_waste", rules=["cycle"])
    twice = [node("Relu", "x", "a"), node("Neg", "a", "y"), node("Abs", "x", "a")]
    with pytest.raises(ViewerError, match='2 values are called "a"'):
        fix(model(twice), "remove_waste")


def test_a_real_model(fix):
    path = real_model("minilm_q8")
    assert waste_in(path)
    fix(path, "remove_waste")
    assert waste_in(fix.path) == set()


def test_overruled_constants_go_and_the_results_stay(fix):
    onnx.checker.check_model(made := fix(redefined_constants(), "remove_waste"), full_check=True)
    assert [each.tolist() for each in run_redefined(made)] == [[3], [3], [3]]


def test_a_reshape_stays_if_a_caller_may_replace_its_target(fix):
    nodes = [node("Reshape", "x target", "a"), node("Neg", "a", "y")]
    inputs = ["x", port("target", [2], onnx.TensorProto.INT64)]
    made = fix(model(nodes, inputs, initializers=[tensor("target", [2, 3], np.int64)]), "remove_waste")
    assert operators(made.graph) == ["Reshape", "Neg"]


def parsed(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> {text}')


TABLE = tensor("table", np.arange(64 * 16).reshape(64, 16))


@pytest.mark.parametrize(
    ("nodes", "is_folded"),
    [
        ([node("Transpose", "table", "t"), node("MatMul", "x t", "y")], True),
        (
            [node("Transpose", "table", "t"), node("MatMul", "x t", "m"), node("MatMul", "m table", "y")],
            False,
        ),
        ([node("Neg", "table", "a"), node("Abs", "table", "b"), node("Sum", "x a b", "y")], False),
        (
            [
                node("Neg", "table", "a"),
                node("Abs", "table", "b"),
                node("Mul", "a b", "c"),
                node("Add", "x c", "y"),
            ],
            True,
        ),
        ([node("Neg", "table", "a"), node("Abs", "a", "b"), node("Sum", "x a b", "y")], False),
    ],
)
def test_no_fold_stores_a_weight_twice(fix, tmp_path, nodes, is_folded):
    original = model(nodes, [port("x", (1, 16))], "y", [TABLE])
    assert waste_in(save(original, tmp_path)) == ({"foldable-constant"} if is_folded else set())
    made = fix(original, "remove_waste").graph
    assert (len(made.initializer), len(made.node)) == (1, 1 if is_folded else len(nodes))


def test_a_shared_weight_between_transposes_is_not_stored_twice(fix):
    nodes = [
        node("Transpose", "x", "t", perm=[1, 0]),
        node("Add", "t table", "a"),
        node("Transpose", "a", "b", perm=[1, 0]),
        node("MatMul", "b table", "y"),
    ]
    made = fix(model(nodes, [port("x", (16, 64))], "y", [TABLE]), "remove_waste")
    assert list(made.graph.initializer) == [TABLE]


@pytest.mark.parametrize(
    ("numbers", "left"),
    [
        ("300, 400", ["Mul", "Sqrt", "Add"]),  # The squares overflow.
        ("3, 4", ["Add"]),
        ("1e-12, 1e-12", ["Cast", "Mul", "Sqrt", "Add"]),
        ("1, 1e5", ["Cast", "Mul", "Sqrt", "Add"]),
    ],
)
def test_no_fold_leaves_the_range_of_float16(fix, numbers, left):
    original = parsed(f"""g (float16[2] x) => (float16[2] y) <float[2] a = {{{numbers}}}> {{
        h = Cast <to = 10> (a)
        s = Mul (h, h)
        r = Sqrt (s)
        y = Add (x, r) }}""")
    assert operators(fix(original, "remove_waste").graph) == left
    assert (waste_in(fix.path), fix.report.warnings) == (set(), [])


@pytest.mark.parametrize("operator", ["Div", "Mod"])
@pytest.mark.parametrize(
    ("dtype", "a", "b", "stays"),
    [
        ("int64", -(2**63), -1, True),
        ("int32", -(2**31), -1, True),
        ("int64", 6, 0, True),
        ("int64", 6, -1, False),
    ],
)
def test_a_division_that_would_trap_stays(fix, operator, dtype, a, b, stays):
    original = parsed(f"""g ({dtype} x) => ({dtype} y) <{dtype} a = {{{a}}}, {dtype} b = {{{b}}}> {{
        k = {operator} (a, b)
        y = Add (x, k) }}""")
    assert (operator in operators(fix(original, "remove_waste", runs=False).graph)) == stays
    assert (waste_in(fix.path), fix.report.warnings) == (set(), [])


@pytest.mark.skipif(not onnx.defs.has("DequantizePacked"), reason="This onnx has no DequantizePacked.")
@pytest.mark.parametrize("edit", ["remove_waste", "simplify"])
def test_a_packed_weight_stays_packed(fix, tmp_path, edit):
    nodes = [
        node("DequantizePacked", "blob", "w", format="gguf:q4_0", shape=[1, 32]),
        node("Add", "x w", "y"),
    ]
    blob, ports = tensor("blob", [0, 56] + [1] * 16, np.uint8), [[port(name, (1, 32))] for name in "xy"]
    original = model(nodes, *ports, [blob], opsets={"": 29}, ir_version=14)
    assert waste_in(save(original, tmp_path)) == set()
    assert list(fix(original, edit, runs=False).graph.node) == nodes


def test_no_constant_node_gets_a_type_that_its_opset_lacks(fix):
    original = parsed("g () => (bool[2] y) <bool[2] a = {0, 1}> { y = Not (a) }", opset=8)
    onnx.checker.check_model(fix(original, "remove_waste"), full_check=True)
    assert waste_in(fix.path) == set()


def test_a_fold_gives_what_the_runtime_gave_even_against_the_specification(fix):
    """ONNX Runtime leaves the dilations out of the padding."""
    pool = node("AveragePool", "w", "y", auto_pad="SAME_LOWER", dilations=[2], kernel_shape=[3], strides=[2])
    fix(
        model([pool], [], [port("y", (1, 1, 3))], [tensor("w", [[np.arange(6)]])], opsets={"": 22}),
        "remove_waste",
    )
