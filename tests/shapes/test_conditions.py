"""Shapes at sizes of 0 and other small sizes, against ONNX Runtime, and the conditions shown with them."""

import itertools
import json
import random

import jsonschema
import numpy as np
import onnx
import onnxruntime
import pytest

import viewer
from tests.build import named, opened
from tests.cost.costing import Answers
from tests.inspector.details.panels import Panels
from viewer.export.info_text import info_text
from viewer.export.model_json import model_json
from viewer.ir.sizes import Sizes
from viewer.shapes import refine_shapes, restore_shapes
from viewer.shapes.formula import maximum, minimum, symbol
from viewer.shapes.notation import written

HEADER = '<ir_version: 9, opset_import: ["": 19, "com.microsoft": 1, "my": 1]>'
TWO, CUBE, LINE = "float[a] x, float[b] z", "float[a, b, 6] x", "float[1, 1, a] x"
DIMS = "p = Shape<end = 1>(x) q = Shape<start = 1, end = 2>(x) m = Constant<value = int64[1] {-1}>() "
TOKENIZER = 'y = com.microsoft.Tokenizer<mark = 1, mincharnum = 1, pad_value = "#", separators = [" "]>(x)'
ADD = '<domain: "my", opset_import: ["": 19]> Plus (u, v) => (w) { w = Add(u, v) }'
BOTH = ["a >= 1", "b >= 1"]


def parsed(inputs, body):
    proto = onnx.parser.parse_model(f"{HEADER} g ({inputs}) => (y) {{ {body} }} {ADD}")
    proto.graph.output[0].ClearField("type")
    return proto


def reshaped(target, data="x", zero=0):
    steps = f"f = Flatten<axis = 2>(x) t = Concat<axis = 0>({target})"
    return f"{DIMS} {steps} y = Reshape<allowzero = {zero}>({data}, t)"


CASES = {
    "add": (TWO, "y = Add(x, z)", BOTH),
    "add to itself": (TWO, "y = Add(x, x)", []),
    "add to a longer one": (TWO, "c = Concat<axis = 0>(x, z) y = Add(x, c)", ["a >= 1"]),
    "add to a multiple": (TWO, "c = Concat<axis = 0>(x, x) y = Add(x, c)", []),
    "after an add": (TWO, "s = Add(x, z) y = Relu(s)", BOTH),
    "beside an add": (TWO, "s = Add(x, z) y = Relu(x)", []),
    "add in a function": (TWO, "y = my.Plus(x, z)", BOTH),
    "add in a loop": (
        TWO,
        """n = Constant<value = int64 {2}>() y = Loop(n, "") <body = b (int64 i, bool go) => (on, s) {
            on = Identity(go) s = Add(x, z) }>""",
        BOTH,
    ),
    "divide a size less one": (
        TWO,
        """p = Shape(x) one = Constant<value = int64[1] {1}>() two = Constant<value = int64[1] {2}>()
        less = Sub(p, one) half = Div(less, two) n = Add(half, one) y = ConstantOfShape(n)""",
        ["a >= 1"],
    ),
    "expand": (TWO, "s = Shape(z) y = Expand(x, s)", BOTH),
    "matmul": ("float[a, 2, 3] x, float[b, 3, 2] z", "y = MatMul(x, z)", BOTH),
    "einsum": ("float[a, 2] x, float[b, 2] z", 'y = Einsum<equation = "bi,bi->b">(x, z)', BOTH),
    "reshape in place": (CUBE, reshaped("p, q, m"), []),
    "reshape in place, allowzero": (CUBE, reshaped("p, q, m", zero=1), []),
    "reshape to another axis": (CUBE, reshaped("q, m"), ["b >= 1"]),
    "reshape to another axis, allowzero": (CUBE, reshaped("q, m", zero=1), ["b >= 1"]),
    "unflatten": (CUBE, reshaped("p, q, m", "f"), ["b >= 1"]),
    "concat": ("float[a, 2] x, float[b, 2] z", "y = Concat<axis = 0>(x, z)", []),
    "concat of two lengths": ("float[a, 2] x, float[b, 3] z", "y = Concat<axis = 1>(x, z)", ["a >= 1"]),
    "concat of empty parts": ("float[a, b] x, float[b, a] z", "y = Concat<axis = 1>(x, z)", BOTH),
    "max pool": (LINE, "y = MaxPool<kernel_shape = [5], strides = [2]>(x)", ["a >= 5"]),
    "dilated pool": (
        LINE,
        "y = AveragePool<kernel_shape = [2], strides = [3], dilations = [3]>(x)",
        ["a >= 4"],
    ),
    "pool without a stride": (LINE, "y = LpPool<kernel_shape = [3]>(x)", []),
    "pool that rounds up": (LINE, "y = MaxPool<kernel_shape = [5], strides = [3], ceil_mode = 1>(x)", []),
    "two pools": (
        LINE,
        "h = MaxPool<kernel_shape = [2], strides = [2]>(x) y = MaxPool<kernel_shape = [2], strides = [2]>(h)",
        ["a >= 4"],
    ),
    "tokenizer": ("string[a] x", TOKENIZER, ["a >= 1"]),
    "tokenizer of rows": ("string[a, b] x", TOKENIZER, BOTH),
}


def runs(proto, source):
    """The sizes from 0 to 5 at which ONNX Runtime runs it, each with the output's shape."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    inputs = {value.name: value.declared for value in source.model.main.inputs}
    names = sorted({dim for known in inputs.values() for dim in known.shape if isinstance(dim, str)})
    for numbers in itertools.product(range(6), repeat=len(names)):
        sizes = dict(zip(names, numbers, strict=True))
        feeds = {
            name: np.full(
                [sizes.get(dim, dim) for dim in known.shape], "1", known.dtype.replace("string", "O")
            )
            for name, known in inputs.items()
        }
        try:
            yield sizes, session.run(None, feeds)[0].shape
        except Exception as error:  # Its errors have no common class.
            assert "ONNXRuntimeError" in str(error)


@pytest.mark.parametrize("case", CASES)
def test_shapes_are_true_at_small_sizes(tmp_path, case):
    inputs, body, expected = CASES[case]
    proto = parsed(inputs, body)
    source = opened(proto, tmp_path)
    y, shapes = source.model.main.outputs[0], refine_shapes(source)
    found = list(runs(proto, source))
    assert found
    for sizes, real in found:
        given = refine_shapes(source, Sizes(tuple(sizes.items())))
        tokens = "tokenizer" in case and 0 not in real
        assert given.of(y).shape == ((*real[:-1], None) if tokens else real), sizes
        assert (given.failures, given.conditions(y)) == ([], [])
        if all(eval(condition, dict(sizes)) for condition in expected):
            said = tuple(eval(str(dim), dict(sizes)) for dim in shapes.of(y).shape)
            assert said == given.of(y).shape, sizes
    assert shapes.conditions(y) == restore_shapes(source, shapes.snapshot()).conditions(y) == expected


def test_a_reshape_to_a_size_from_data_is_open_beside_a_zero(tmp_path):
    body = "p = Shape<end = 1>(x) t = Concat<axis = 0>(p, k) y = Reshape(x, t)"
    source = opened(parsed("float[a, 6] x, int64[1] k", body), tmp_path)
    shapes, y = refine_shapes(source), named(source, "y")
    assert (shapes.of(y).shape, shapes.conditions(y)) == (("a", 6), ["a >= 1"])
    assert refine_shapes(source, Sizes((("a", 0),))).of(y).shape == (0, "d0")


def test_a_size_that_passes_through_float32(tmp_path):
    body = "s = Shape(x) f = Cast<to = 1>(s) i = Cast<to = 7>(f) y = ConstantOfShape(i)"
    source = opened(parsed("float[a] x", body), tmp_path)
    y = named(source, "y")
    assert refine_shapes(source).conditions(y) == ["a <= 16777216"]
    assert refine_shapes(source, Sizes((("a", 2**24 + 1),))).of(y).shape == (int(np.float32(2**24 + 1)),)


def test_resize_scales_a_given_size_in_float32(tmp_path):
    proto = parsed("uint8[a] x", 's = Constant<value = float[1] {0.5}>() y = Resize(x, "", s)')
    size = 2**24 + 3
    real = onnxruntime.InferenceSession(proto.SerializeToString()).run(None, {"x": np.zeros(size, np.uint8)})
    source = opened(proto, tmp_path)
    assert refine_shapes(source, Sizes((("a", size),))).of(named(source, "y")).shape == real[0].shape


def test_a_function_body_has_the_conditions_of_its_operands(tmp_path):
    source = opened(parsed(TWO, "s = Add(x, z) y = my.Plus(s, s) k = my.Plus(x, x)"), tmp_path)
    shapes, (_, after, beside) = refine_shapes(source), source.model.main.nodes
    assert [shapes.conditions(named(source, "w"), (call,)) for call in (after, beside)] == [BOTH, []]


def test_bounds_are_solved_exactly():
    from viewer.shapes.conditions import lower_bounds

    chance = random.Random(11)
    steps = [
        lambda size, other: size + other,
        lambda size, other: size * other,
        lambda size, _: size - chance.randint(1, 3),
        lambda size, _: size // chance.randint(2, 3),
        minimum,
        maximum,
    ]
    for _ in range(200):
        size, least = symbol("a"), chance.randint(0, 3)
        for step in chance.choices(steps, k=3):
            size = step(size, chance.choice([symbol("b"), 2, 3]))
        if isinstance(size, int) or size.high < least:
            continue
        conditions = compile(" and ".join(c.text for c in lower_bounds(size, least)) or "True", "", "eval")
        bound = compile(f"{written(size)} >= {least}", "", "eval")
        for a, b in itertools.product(range(8), repeat=2):
            assert eval(conditions, {"a": a, "b": b}) == eval(bound, {"a": a, "b": b}), written(size)


def test_conditions_are_shown_with_the_shape(tmp_path):
    panels = Panels.of(parsed(TWO, "[add] y = Add(x, z)"), tmp_path)
    source = panels.source
    panels.shapes = refine_shapes(source)
    x, y = named(source, "x"), named(source, "y")
    assert panels.rows(panels.keys.of(y), "overview")["holds when"]["text"] == "a >= 1, b >= 1"
    assert "holds when" not in panels.rows(panels.keys.of(x), "overview")
    assert "shape holds when a >= 1, b >= 1" in str(panels.items(panels.keys.of(y.producer), "outputs"))
    assert "The shape of y holds when a >= 1, b >= 1." in info_text(Answers(source).summary())
    assert "holds when" not in info_text(Answers(source, a=0, b=1).summary())
    exported = json.loads(model_json(source, panels.shapes))
    jsonschema.validate(exported, viewer.json_schema())
    assert [value.get("conditions") for value in exported["graphs"][0]["values"]] == [None, None, BOTH]
