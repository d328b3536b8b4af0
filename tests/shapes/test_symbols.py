"""Generated symbols: each has one size in a run of ONNX Runtime, and none stands for a gap in the algebra."""

import itertools
import json

import jsonschema
import numpy as np
import onnx
import pytest

import viewer
from bench.shapes import ours, runtime
from bench.shapes.judge import Score
from bench.shapes.records import Claim, Run, Seen
from tests.build import named, opened, save
from tests.models import real_model
from viewer.errors import ViewerError
from viewer.export.model_json import model_json
from viewer.ir.sizes import Sizes
from viewer.shapes import refine_shapes, restore_shapes
from viewer.shapes.dynamic_dims import sizable
from viewer.shapes.formula import symbol

HEADER = '<ir_version: 9, opset_import: ["": 19, "my": 1]>'
FIND = '<domain: "my", opset_import: ["": 19]> Find (u) => (w) { w = NonZero(u) }'
NUMBERS = """zero = Constant<value = int64 {0}>() one = Constant<value = int64 {1}>()
    at0 = Constant<value = int64[1] {0}>() at1 = Constant<value = int64[1] {1}>()
    end = Constant<value = int64[1] {9223372036854775807}>() """
TWO = "float[a] x, float[a] z"
COUNT = "f = Cast<to = 7>(x) k = ReduceSum<keepdims = 0>(f) "
SQUEEZE = """s = Shape<start = 1>(x) c = Equal(s, at1) q = If(c) <
    then_branch = t () => (u) { u = Squeeze(x, at1) }, else_branch = e () => (v) { v = Identity(x) }> """


def parsed(inputs, body):
    proto = onnx.parser.parse_model(f"{HEADER} g ({inputs}) => (y) {{ {NUMBERS} {body} }} {FIND}")
    proto.graph.output[0].ClearField("type")
    return proto


def counting(test, step="one", limit='""'):
    return f"""n = Size(x) two = Add(one, one) go = {test}(zero, n) last, y = Loop({limit}, go, zero) <
        body = b (int64 i, bool on, int64 t) => (bool more, int64 u, int64 w) {{
            u = Add(t, {step}) more = {test}(u, n) w = Identity(t) }}>"""


CASES = {
    "two of one value": (TWO, "p = NonZero(x) q = NonZero(x) y = Concat<axis = 1>(p, q)", (1, "2 * d0")),
    "two values": (TWO, "p = NonZero(x) q = NonZero(z) y = Concat<axis = 1>(p, q)", (1, "d0 + d1")),
    "a copy of a value": (
        TWO,
        "s = Shape(z) e = Expand(x, s) p = NonZero(x) q = NonZero(e) y = Concat<axis = 1>(p, q)",
        (1, "2 * d0"),
    ),
    "two calls": (TWO, "p = my.Find(x) q = my.Find(z) y = Concat<axis = 1>(p, q)", (1, "d0 + d1")),
    "unique": (TWO, "u, i, back, n = Unique(x) y = Concat<axis = 0>(i, back, n)", ("a + 2 * d0",)),
    "top k": (TWO, COUNT + "n = Unsqueeze(k, at0) v, y = TopK(z, n)", ("d0",)),
    "two slices to one end": (
        TWO,
        COUNT
        + """m = Unsqueeze(k, at0) n = Unsqueeze(k, at0) p = Slice(x, at0, m) q = Slice(z, at0, n)
            y = Add(p, q)""",
        ("d0",),
    ),
    "a range of old": (
        TWO,
        "s = Shape(x) c = ConstantOfShape<value = int64[1] {1}>(s) y = NonZero(c)",
        (1, "a"),
    ),
    "range": (TWO, COUNT + "y = Range(zero, k, one)", ("d0",)),
    "a gap": (
        TWO,
        "n = Size(x) f = Cast<to = 1>(n) r = Sqrt(f) k = Cast<to = 7>(r) y = Range(zero, k, one)",
        (None,),
    ),
    "branches": (
        TWO,
        COUNT
        + """c = Greater(k, one) p, q = If(c) <then_branch = t () => (u, v) { u = Neg(x) v = Neg(z) },
            else_branch = e () => (r, s) { r = Concat<axis = 0>(x, z) s = Concat<axis = 0>(z, x) }>
            y = Add(p, q)""",
        ("d0",),
    ),
    "in a loop": (
        TWO,
        """n = Add(one, one) e, y = Loop(n, "", x, at0) <body = b (int64 i, bool go, float[] t, int64[] o)
            => (on, u, w) { on = Identity(go) u = Exp(t) p = NonZero(t) w = Squeeze(p, at0)
            c = my.Find(t) }>""",
        ("d0",),
    ),
    "scan outputs": (
        TWO,
        COUNT
        + """n = Add(k, one) p, q = Loop(n, "") <body = b (int64 i, bool go) => (on, u, v) {
            on = Identity(go) u = Neg(x) v = Neg(z) }> y = Add(p, q)""",
        ("d0", "a"),
    ),
    "a counted loop": (TWO, counting("Less"), ("a",)),
    "counted in twos": (TWO, counting("LessOrEqual", "two"), ("a // 2 + 1",)),
    "counted with a limit": (TWO, counting("Less", limit="two"), ("min(a, 2)",)),
    "a slice from the end": (
        TWO,
        "c = Concat<axis = 0>(x, z) s = Shape(x) m = Neg(s) y = Slice(c, m, end)",
        ("a",),
    ),
    "a slice from either end": (
        TWO,
        "s = Shape(x) t = Constant<value = int64[1] {3}>() m = Sub(s, t) y = Slice(x, m, end)",
        ...,
    ),
    "a roll": (
        TWO,
        "t = Add(at1, at1) p = Slice(x, t, end) q = Slice(x, at0, t) y = Concat<axis = 0>(p, q)",
        ("a",),
    ),
    "a scale of a third": (
        TWO,
        "c = Concat<axis = 0>(x, z, x) s = Constant<value = float[1] {0.33333334}>() y = Resize(c, , s)",
        ("a",),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_symbol_has_one_size_in_every_run(tmp_path, case):
    inputs, body, expected = CASES[case]
    proto = parsed(inputs, body)
    source = opened(proto, tmp_path)
    shape = refine_shapes(source).of(named(source, "y")).shape
    assert None not in shape if expected is ... else shape == expected
    made = [name for node in proto.graph.node if node.op_type != "Constant" for name in node.output]
    proto.graph.output.extend(onnx.ValueInfoProto(name=name) for name in made if name != "y")
    session, random = runtime.start(proto, tmp_path), np.random.default_rng(0)
    runs = []
    for size, _ in itertools.product((1, 2, 3, 6), range(3)):
        feed = {name: random.integers(0, 2, size).astype(np.float32) for name in "xz"}
        runs.append(Run({"x": [size], "z": [size]}, runtime.run(session, feed)))
    scores = ours.score(tmp_path / "model.onnx", runs)
    assert (scores.formulas.wrong, scores.given.wrong) == ({}, {})


def test_the_check_notices_a_symbol_with_two_sizes():
    claims = {"p": Claim("tensor", "int64", ["d0"]), "q": Claim("tensor", "int64", ["2 * d0"])}
    run, score = (
        Run({}, {"p": Seen("tensor", "int64", [[2]])}, {"q": Seen("tensor", "int64", [[4], [6]])}),
        Score(),
    )
    score.add(claims, run, run.nested, [("d0", "p", 0)])
    assert list(score.wrong) == ["q"]


def test_a_size_in_a_loop_s_body_gets_no_symbol(tmp_path):
    source = opened(parsed(*CASES["in a loop"][:2]), tmp_path)
    shapes = refine_shapes(source)
    assert [shapes.of(named(source, name)).shape for name in "pc"] == [(1, None)] * 2


def test_a_symbol_says_where_it_arises_after_a_snapshot(tmp_path):
    source = opened(parsed("float[?] x, float[a] z", CASES["two calls"][1]), tmp_path)
    shapes = restore_shapes(source, refine_shapes(source).snapshot())
    found = [
        (each.name, each.reason, each.value.name, each.axis, [call.outputs[0].name for call in each.calls])
        for each in shapes.symbols.values()
    ]
    assert found == [
        ("n0", "input", "x", 0, []),
        ("d0", "data", "w", 1, ["p"]),
        ("d1", "data", "w", 1, ["q"]),
    ]
    described = json.loads(model_json(source, shapes))
    jsonschema.validate(described, viewer.json_schema())
    assert [each["name"] for each in described["symbols"]] == ["n0", "d0", "d1"]
    assert described["symbols"][0]["value"] == described["graphs"][0]["inputs"][0]


def test_generated_names_avoid_those_of_the_file(tmp_path):
    source = opened(parsed("float[?, n0] x, float[d0] z", "y = NonZero(x)"), tmp_path)
    assert list(refine_shapes(source).symbols) == ["n1", "d1"]


def test_only_an_input_s_symbol_can_be_set(tmp_path):
    source = opened(parsed("float[?, ?] x", "y = NonZero(x)"), tmp_path)
    shapes = refine_shapes(source, Sizes((("n0", 5),)))
    assert (shapes.of(named(source, "x")).shape, list(shapes.symbols)) == ((5, "n1"), ["n1", "d0"])
    assert sizable(source)["symbols"] == [{"name": "n0"}, {"name": "n1"}]
    with pytest.raises(ViewerError, match="no dim named d0"):
        refine_shapes(source, Sizes((("d0", 5),)))


def test_a_size_for_a_placeholder_sets_every_dim_of_that_name(tmp_path):
    proto = parsed("float[a, b] x", "y = Neg(x)")
    for dim in proto.graph.input[0].type.tensor_type.shape.dim:
        dim.dim_param = "?"
    source = opened(proto, tmp_path)
    assert refine_shapes(source, Sizes((("?", 4),))).of(named(source, "y")).shape == (4, 4)


def test_edits_write_no_generated_symbol(tmp_path):
    from viewer.cli import main

    proto = parsed("float[?, ?] x", "p = Neg(x) q = NonZero(p) y = Neg(q)")
    proto.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", onnx.TensorProto.INT64, [2, None]))
    path, copy = save(proto, tmp_path), tmp_path / "copy.onnx"
    assert not main(["edit", str(path), "--dim", "n1=3", "--store-shapes", "-o", str(copy)])
    graph = onnx.load(copy).graph
    stored = {
        info.name: [dim.dim_param or dim.dim_value or None for dim in info.type.tensor_type.shape.dim]
        for info in (*graph.input, *graph.value_info, *graph.output)
    }
    assert [stored[name] for name in "xpqy"] == [[None, 3], [None, 3], [2, None], [2, None]]


@pytest.mark.parametrize(
    ("after", "expected"), [("y = Transpose<perm = [0]>(q)", ("a",)), ("y = Neg(q)", None)]
)
def test_branches_of_different_rank_are_decided_only_by_a_later_failure(tmp_path, after, expected):
    source = opened(parsed("float[a, b] x", SQUEEZE + after), tmp_path)
    shapes = refine_shapes(source)
    assert (shapes.of(named(source, "q")).shape, shapes.failures) == (expected, [])


def test_polynomials_divide_exactly_or_not_at_all():
    n, m = symbol("n"), symbol("m")
    assert (n + 2 * n * n - 1) // (n + 1) == 2 * n - 1
    for a, b in itertools.product([n + 1, 2 * n - m, n * m + n + 3, n * n + m], repeat=2):
        assert a * b // b == a
        assert (a * b + 1) // b != a


@pytest.mark.parametrize("name", ["silero_vad", "keras_rnn"])
def test_every_value_of_a_model_with_control_flow_has_a_shape(name):
    path = real_model(name)
    scores = ours.score(path, runtime.observe(path, name).runs)
    assert scores.stated[0] == scores.stated[1] > 50
    assert [(score.wrong, score.incomplete) for score in scores.parts().values()][1::2] == [({}, {})] * 2
