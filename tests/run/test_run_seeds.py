"""Seeds for the random nodes of two models, held against whole runs in ONNX Runtime."""

import numpy as np
import onnx.parser
import pytest

from viewer.run.seeds import seed_alike
from viewer.runtimes.libraries import import_runtime

HEAD = '<ir_version: 9, opset_import: ["" : 17, "local" : 1]> g (float[64] x) => (float[64] y) '
DRAW = '<domain: "local", opset_import: ["" : 17]> draw (a) => (b) { b = RandomNormalLike (a) }'
UNSET = """<domain: "local", opset_import: ["" : 17]>
draw <s> (a) => (b) { b = RandomNormalLike <seed: float = @s> (a) }"""
TWO = "{ a = RandomNormalLike (x) b = RandomNormalLike (x) y = Sub (a, b) }"
BRANCH = """<bool c = {1}> { y = If (c) <
then_branch = t () => (float[64] p) { a = RandomNormalLike (x) b = RandomNormalLike (x) p = Sub (a, b) },
else_branch = e () => (float[64] q) { q = Neg (x) }> }"""
DROPOUT = "<float r = {0.5}, bool t = {1}> { y = Dropout (x, r, t) }"


def outputs(*texts):
    models = [onnx.parser.parse_model(HEAD + text) for text in texts]
    seed_alike(*models)
    load = import_runtime("onnxruntime").InferenceSession
    return [load(each.SerializeToString()).run(None, {"x": np.ones(64, np.float32)})[0] for each in models]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (TWO, "{ i = Identity (x) a = RandomNormalLike (i) b = RandomNormalLike (i) y = Sub (a, b) }"),
        (TWO, "{ a = RandomNormalLike (x) b = RandomNormalLike (x) y = Sub (b, a) }"),
        (
            TWO,
            "{ u = RandomNormalLike (x) v = RandomNormalLike (x) w = RandomNormalLike (x) y = Sub (v, w) }",
        ),
        (TWO, "{ a = RandomNormal <shape = [64]> () b = RandomNormalLike (x) y = Sub (a, b) }"),
        (TWO, "{ p = local.draw (x) q = local.draw (x) y = Sub (p, q) }" + DRAW),
        (TWO, "{ p = local.draw (x) q = local.draw (x) y = Sub (p, q) }" + UNSET),
        (TWO, BRANCH),
        (DROPOUT, DROPOUT),
    ],
)
def test_matched_nodes_draw_the_same_numbers(old, new):
    before, after = outputs(old, new)
    assert before.std() > 0.5
    np.testing.assert_array_equal(before, after)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (TWO, "{ a = RandomNormalLike (x) y = Sub (a, a) }"),
        ("{ y = RandomNormalLike <seed = 1.0> (x) }", "{ y = RandomNormalLike <seed = 2.0> (x) }"),
    ],
)
def test_merged_nodes_and_a_changed_seed_still_differ(old, new):
    assert not np.allclose(*outputs(old, new))
