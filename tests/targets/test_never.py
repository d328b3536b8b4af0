"""Models that run at no size get No. Those that ONNX Runtime runs on some input do not."""

import itertools

import numpy as np
import onnxruntime
import pytest
from onnx import parser

from tests.build import opened

TWICE = "c = Concat<axis=0>(x, x)"
NINE = "<int64[2] s = {3, 3}>"
PAIR = "s = SequenceConstruct(x, x)"
OUT = "(float[A,B] y)"

NEVER = [
    f"(float[N,3] x) => {OUT} {NINE} {{ {TWICE} y = Reshape(c, s) }}",
    f"(float[N,M] x) => {OUT} {NINE} {{ {TWICE} y = Reshape(c, s) }}",
    f"(float[N,2] x) => {OUT} {NINE} {{ y = Reshape(x, s) }}",
    f"(float[N,3] x, float[N,3] z) => (float[A,B] y, float[N,3] r) {NINE} "
    f"{{ {TWICE} y = Reshape(c, s) r = Relu(z) }}",
    f"(float[N,M] x, float[3,1] z) => {OUT} {{ {TWICE} y = Add(c, z) }}",
    f"(float[N,M] x, float[2,3] z) => {OUT} {{ {TWICE} y = MatMul(z, c) }}",
    f"(float[N,M] x, float[2,3] z) => {OUT} {{ {TWICE} y = Gemm(z, c) }}",
    f"(float[N,M] x) => {OUT} <int64[2] s = {{1, 2}}> {{ {TWICE} y, r = Split(c, s) }}",
    f"(float[N,M] x) => (float[M] y) <int64[1] s = {{0}}> {{ {TWICE} y = Squeeze(c, s) }}",
    f"(float[N,2] x) => {OUT} <int64 i = {{2}}> {{ {PAIR} y = SequenceAt(s, i) }}",
    f"(float[N,2] x) => {OUT} <int64 i = {{-3}}> {{ {PAIR} y = SequenceAt(s, i) }}",
    f"(float[2,2] x) => {OUT} <int64 i = {{5}}> {{ s = SplitToSequence(x) y = SequenceAt(s, i) }}",
    f"(float[N,2] x) => (seq(float[N,2]) y) <int64 i = {{2}}> {{ {PAIR} y = SequenceErase(s, i) }}",
    f"(float[N,2] x) => (seq(float[N,2]) y) <int64 i = {{3}}> {{ {PAIR} y = SequenceInsert(s, x, i) }}",
]
SOMETIMES = [
    f"(float[N] x, float[M,2] z) => {OUT} <int64[2] s = {{3, 3}}, float[N,2] p> "
    "{ u = Concat<axis=0>(z, z) k = Cast<to=9>(x) p = Compress(u, k) r = Concat<axis=0>(p, p, p) "
    "y = Reshape(r, s) }",
    f"(float[N] x, float[M] z) => {OUT} <int64[2] s = {{1, 3}}, float[N] p> "
    "{ p = Unique(z) r = Concat<axis=0>(p, x) y = Reshape(r, s) }",
    f"(float[N] x, float[M] z) => {OUT} <int64[2] s = {{1, 3}}> "
    "{ p = Add(x, z) r = Concat<axis=0>(p, x) y = Reshape(r, s) }",
    f"(float[N,3] x) => {OUT} {NINE} {{ y = Reshape(x, s) }}",
    f"(float[N,3] x, float[N,3] z) => {OUT} {NINE} {{ c = Concat<axis=0>(x, z) y = Reshape(c, s) }}",
    f"(float[N,N] x) => {OUT} <int64[2] s = {{2, 3}}> {{ y = Reshape(x, s) }}",
    f'(float["2*N",3] x, float[N] z) => {OUT} {NINE} {{ y = Reshape(x, s) }}',
    f"(float[N,1] x, float[3,1] z) => {OUT} {{ {TWICE} y = Concat<axis=1>(z, c) }}",
    f"(float[N,2] x) => {OUT} <int64 i = {{-2}}> {{ {PAIR} y = SequenceAt(s, i) }}",
    f"(float[N,2] x) => {OUT} <int64 i = {{2}}> {{ s = SplitToSequence(x) y = SequenceAt(s, i) }}",
    f"(float[N,2] x) => (seq(float[N,2]) y) <int64 i = {{2}}> {{ {PAIR} y = SequenceInsert(s, x, i) }}",
    f"(float[N,2] x, int64 i) => {OUT} <int64 i = {{5}}> {{ {PAIR} y = SequenceAt(s, i) }}",
    f"""(float[N,2] x) => {OUT} <int64 n = {{4}}, bool t = {{1}}, int64 i = {{5}}> {{ {PAIR}
        l = Loop(n, t, s) <body = b (int64 k, bool go, seq(float[N,2]) a) => (bool on, seq(float[N,2]) o)
            {{ on = Identity(go) o = SequenceInsert(a, x) }}>
        y = SequenceAt(l, i) }}""",
]


def parsed(text):
    return parser.parse_model(f'<ir_version: 9, opset_import: ["" : 17]> g {text}')


def runs_at_some_size(proto):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    shapes = {
        each.name: itertools.product(*([dim] if isinstance(dim, int) else range(4) for dim in each.shape))
        for each in session.get_inputs()
    }
    defaults = {each.name: np.array(0, np.int64) for each in session.get_overridable_initializers()}
    for chosen in itertools.product(*shapes.values()):
        feed = {name: np.ones(shape, np.float32) for name, shape in zip(shapes, chosen, strict=True)}
        try:
            session.run(None, feed | defaults)
        except Exception:  # ONNX Runtime has no one class for its errors.
            continue
        return True
    return False


@pytest.mark.parametrize("text", NEVER)
def test_a_model_that_never_runs(text, judged, tmp_path):
    assert not runs_at_some_size(parsed(text))
    verdict = judged(opened(parsed(text), tmp_path))
    assert (verdict.verdict, [each.rule for each in verdict.findings]) == ("no", ["shape-conflict"])


@pytest.mark.parametrize("text", SOMETIMES)
def test_a_model_that_runs_on_some_input(text, judged, tmp_path):
    assert runs_at_some_size(parsed(text))
    assert judged(opened(parsed(text), tmp_path)).verdict != "no"


def test_a_string_that_is_no_number_is_told_in_plain_words(judged, tmp_path):
    text = '(float[4] x) => (float[4] y) <string[1] s = {"abc"}> { c = Cast<to=1>(s) y = Add(x, c) }'
    verdict = judged(opened(parsed(text), tmp_path))
    assert verdict.findings[0].message.endswith("Cast: A string is not a number that the new type can hold.")
    assert "its input is string" in str(verdict.lowest)
