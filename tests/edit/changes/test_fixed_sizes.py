"""A model exported at one batch size must work at any other, or the edit must name what stops it."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from onnx.parser import parse_model

from tests.edit.changes.editing import edited, refusal, run
from viewer.api.edits import make_dynamic, set_dims

BATCH = make_dynamic(0, "N")


def exported(sample, body, batch=1, opset=18, functions="", rank=2):
    """In the text, B is the batch size and B3 three times that. `y` has this rank."""
    for times in (2, 3, 4, 6, 12, ""):
        body = body.replace(f"B{times}", str(batch * (times or 1)))
    header = f'<ir_version: 8, opset_import: ["": {opset}, "my": 1]>'
    ports = f"(float[{batch},{sample}] x) => (float[{','.join('?' * rank)}] y)"
    return parse_model(f"{header} g {ports} {body} {functions}")


def reshaping(*targets, allowzero=0):
    """Reshapes `x` to each target in turn. A running sum along the last axis shows any mixing of samples."""
    names = ["x", *(f"r{at}" for at in range(len(targets)))]
    stored = [f"int64[{each.count(',') + 1}] t{at} = {{{each}}}" for at, each in enumerate(targets)]
    steps = [
        f"[to{at}] r{at} = Reshape<allowzero={allowzero}>({names[at]}, t{at})" for at in range(len(targets))
    ]
    return f"<{', '.join(stored)}, int64 last = {{-1}}> {{ {' '.join(steps)} y = CumSum({names[-1]}, last) }}"


ATTENTION = """<int64[4] split = {B,4,3,2}, int64[3] merge = {B3,4,2}, int64[4] back = {B,3,4,4},
    int64[2] rows = {B4,12}, int64[2] flat = {B,48}> {
    a = Reshape<allowzero=1>(x, split) b = Transpose<perm=[0,2,1,3]>(a) q = Reshape(b, merge)
    k = Transpose<perm=[0,2,1]>(q) s = MatMul(q, k) h = Reshape(s, back) t = Transpose<perm=[0,2,1,3]>(h)
    r = Reshape(t, rows) p = Softmax(r) y = Reshape(p, flat) }"""
CLASS_TOKEN = """<float[1,3] token = {1,2,3}, int64[2] s = {B,3}> {
    e = Expand(token, s) y = Concat<axis=1>(e, x) }"""
EMBEDDING = """<int64[1,2] ids = {1,0}, int64[2] s = {B,2}, float[2,3] table = {1,2,3,4,5,6}> {
    e = Expand(ids, s) g = Gather(table, e) y = Add(x, g) }"""
MASK = """<int64[2] s = {B,3}, int64[1] one = {1}> {
    ones = ConstantOfShape<value=float[1]{2}>(s) u = Unsqueeze(ones, one) m = Neg(u) y = Mul(x, m) }"""
STATE = """<float[1,2,1] w = {1,2}, float[1,2,2] r = {1,0,1,0}, int64[3] s = {1,B,2}, int64[2] flat = {B,2}> {
    t = Transpose<perm=[1,0,2]>(x) h = ConstantOfShape<value=float[1]{0.5}>(s)
    all, last = RNN<hidden_size=2>(t, w, r, , , h) y = Reshape(last, flat) }"""
SEQUENCE_FIRST = """<int64[3] heads = {4,B3,2}, int64[4] apart = {B,3,4,2}, int64[2] rows = {B4,6},
    int64[3] back = {4,B,6}, int64 last = {-1}> {
    t = Transpose<perm=[1,0,2]>(x) h = Reshape(t, heads) u = Transpose<perm=[1,0,2]>(h) a = Reshape(u, apart)
    s = Softmax<axis=2>(a) v = Transpose<perm=[2,0,1,3]>(s) r = Reshape(v, rows) c = CumSum(r, last)
    b = Reshape(c, back) y = Transpose<perm=[1,0,2]>(b) }"""
BRANCHES = """<int64[2] t = {B,6}, float zero = {0}> {
    m = ReduceMax<keepdims=0>(x) c = Greater(m, zero)
    y = If<then_branch = a () => (float[B,6] p) { p = Reshape(x, t) },
        else_branch = b () => (float[B,6] q) <int64[2] own = {B,-1}> {
            n = Neg(x) q = Reshape(n, own) }>(c) }"""
LOOP = """<int64 n = {2}, bool go = {1}, int64[2] flat = {B,6}, int64[3] back = {B,2,3}, int64 last = {-1}> {
    y = Loop<body = turn (int64 i, bool c, float[B,2,3] v) => (bool on, float[B,2,3] w) {
        on = Identity(c) f = Reshape(v, flat) s = CumSum(f, last) w = Reshape(s, back) }>(n, go, x) }"""
CALL = """<domain: "my", opset_import: ["": 18]> F (a) => (b) {
    t = Constant<value_ints=[2,6]>() b = Reshape(a, t) }"""

CASES = {
    "flatten": ("4,1,1", reshaping("B,4"), 2),
    "rest": ("2,3", reshaping("B,-1"), 2),
    "rest first": ("2,3", reshaping("-1,6"), 2),
    "rows and back": ("2,3", reshaping("B2,3", "B,6"), 2),
    "allowzero": ("2,3", reshaping("B,-1", allowzero=1), 2),
    "image": ("4", reshaping("B,1,2,2"), 4),
    "expand": ("1", "<int64[2] s = {B,5}> { y = Expand(x, s) }", 2),
    "resize": ("1,2,2", "<int64[4] s = {B,1,4,4}> { y = Resize(x, , , s) }", 4),
    "shared target": (
        "2,3",
        "<int64[2] t = {B,6}> { a = Reshape(x, t) n = Neg(x) b = Reshape(n, t) y = Mul(a, b) }",
        2,
    ),
    "attention": ("4,6", ATTENTION, 2),
    "class token": ("2", CLASS_TOKEN, 2),
    "embedding": ("2,3", EMBEDDING, 3),
    "mask": ("2,3", MASK, 3),
    "state": ("3,1", STATE, 2),
    "sequence first": ("4,6", SEQUENCE_FIRST, 3),
    "branches": ("2,3", BRANCHES, 2),
    "loop": ("2,3", LOOP, 3),
    "slice": ("3", "<int64[2] a = {0,1}, int64[2] b = {B,3}> { y = Slice(x, a, b) }", 2),
    "tile": (
        "2",
        "<float[1,2] c = {1,2}, int64[2] n = {B,2}> { t = Tile(c, n) y = Concat<axis=1>(t, x) }",
        2,
    ),
    "sliced buffer": (
        "2",
        """<float[3,2] c = {1,2,1,2,1,2}, int64[1] a = {0}, int64[1] b = {B}> {
            s = Slice(c, a, b) y = Concat<axis=1>(s, x) }""",
        2,
    ),
}


def assert_samples_are_independent(old, new, batch, times=3):
    onnx.checker.check_model(new, full_check=True)
    shape = [dim.dim_value for dim in old.graph.input[0].type.tensor_type.shape.dim]
    batches = np.random.default_rng(batch).random((times, *shape), np.float32)
    alone = np.concatenate([run(old, x=each)["y"] for each in batches])
    assert_allclose(run(new, x=np.concatenate(batches))["y"], alone, rtol=1e-5)
    return batches, alone


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("name", CASES)
def test_samples_together_give_what_each_gives_alone(tmp_path, name, batch):
    sample, body, rank = CASES[name]
    old = exported(sample, body, batch, rank=rank)
    result = edited(tmp_path, old, BATCH)
    batches, alone = assert_samples_are_independent(old, result.proto, batch)
    assert_allclose(run(result.proto, x=batches[0, :1])["y"], alone[:1], rtol=1e-5)
    assert result.proto.graph.output[0].type.tensor_type.shape.dim[0].dim_param == "N"
    assert result.warnings == []


def test_a_slice_with_attributes_follows(tmp_path):
    old = exported("3", "{ y = Slice<starts=[0,1], ends=[B,3]>(x) }", 2, opset=9)
    assert_samples_are_independent(old, edited(tmp_path, old, BATCH).proto, 2)


@pytest.mark.parametrize(
    ("body", "in_order", "swapped"),
    [
        ("<int64[1,2,2] at = {ORDER}> { [stuck] y = GatherND(x, at) }", "0,0,0,1", "0,1,0,0"),
        (
            "<int64[1] t = {-1}, int64[1,2] at = {ORDER}> { f = Reshape(x, t) [stuck] y = Gather(f, at) }",
            "0,1",
            "1,0",
        ),
    ],
)
def test_a_lookup_follows_only_if_it_reads_everything_in_order(tmp_path, body, in_order, swapped):
    old = exported("2", body.replace("ORDER", in_order))
    assert_samples_are_independent(old, edited(tmp_path, old, BATCH).proto, 1)
    assert "node stuck" in refusal(tmp_path, exported("2", body.replace("ORDER", swapped)), BATCH)


def test_a_slice_of_another_axis_is_refused_only_if_it_ends_at_the_old_size(tmp_path):
    body = "<int64[1] a = {0}, int64[1] b = {END}, int64[1] axis = {1}> { [cut] y = Slice(x, a, b, axis) }"
    assert "node cut" in refusal(tmp_path, exported("4", body.replace("END", "4")), make_dynamic(1, "T"))
    for end in (2, 6):
        new = edited(tmp_path, exported("4", body.replace("END", str(end))), make_dynamic(1, "T")).proto
        assert run(new, x=np.ones((1, 9), np.float32))["y"].shape == (1, end)


def test_a_resize_follows_the_value_that_it_is_joined_with(tmp_path):
    body = """<int64[4] half = {1,1,HALF}, int64[4] full = {1,1,FULL}> {
        a = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x) b = MaxPool<kernel_shape=[2,2], strides=[2,2]>(a)
        u = Resize(b, , , half) n = Neg(u) s = Add(n, a) [last] v = Resize(s, , , full) y = END }"""

    def at(full, half, end="Concat<axis=1>(v, x)"):
        text = body.replace("FULL", full).replace("HALF", half).replace("END", end)
        return exported(f"1,{full}", text, rank=4)

    free = set_dims(shapes={"x": ("N", 1, "H", "W")})
    new = edited(tmp_path, at("8,8", "4,4"), free).proto
    x = np.random.default_rng(0).random((2, 1, 13, 22), np.float32)
    assert_allclose(run(new, x=x)["y"][1:], run(at("13,22", "6,11"), x=x[1:])["y"])
    assert "node last" in refusal(tmp_path, at("8,8", "4,4", "Neg(v)"), free)


def test_another_fixed_size_is_followed_too(tmp_path):
    old = exported("4,6", ATTENTION)
    assert_samples_are_independent(old, edited(tmp_path, old, set_dims(shapes={"x": (3, 4, 6)})).proto, 1)


def test_a_reshape_in_a_function_follows(tmp_path):
    old = exported("2,3", "{ y = my.F(x) }", 2, functions=CALL)
    assert_samples_are_independent(old, edited(tmp_path, old, BATCH).proto, 2)


def test_the_old_target_goes_unless_something_else_reads_it(tmp_path):
    body = "<int64[2] t = {1,2}, float[2] w = {1,2}> { a = Reshape(x, t) b = Reshape(w, t) y = Add(a, b) }"
    for text, kept in (body, True), (body.replace("Reshape(w, t)", "Neg(w)"), False):
        old = exported("2,1", text)
        new = edited(tmp_path, old, BATCH).proto
        assert_samples_are_independent(old, new, 1)
        assert ("t" in [each.name for each in new.graph.initializer]) == kept


def test_height_and_width_follow_through_a_pixel_shuffle(tmp_path):
    body = """<int64[5] a = {1,2,2,3,5}, int64[3] b = {1,6,10}> {
        r = Reshape(x, a) t = Transpose<perm=[0,3,1,4,2]>(r) y = Reshape(t, b) }"""
    new = edited(tmp_path, exported("4,3,5", body, rank=3), set_dims(shapes={"x": ("N", 4, "H", "W")})).proto
    x = np.arange(2 * 4 * 7 * 2, dtype=np.float32).reshape(2, 4, 7, 2)
    assert_allclose(run(new, x=x)["y"], x.reshape(2, 2, 2, 7, 2).transpose(0, 3, 1, 4, 2).reshape(2, 14, 4))


@pytest.mark.parametrize(
    ("batch", "body"),
    [
        # [3, N, 2] to [3, 2]: the batch may join either axis.
        (1, "<int64[2] s = {3,2}> { t = Transpose<perm=[1,0,2]>(x) [stuck] y = Reshape(t, s) }"),
        (1, "<int64[3] s = {3,1,2}> { [stuck] r = Reshape(x, s) y = Flatten(r) }"),
        (1, "<int64[2] s = {3,2}> { r = Reshape(x, s) t = Transpose(r) [stuck] y = MatMul(r, t) }"),
        (1, "<int64[2] s = {3,2}> { r = Reshape(x, s) [stuck] y = Softmax<axis=0>(r) }"),
        (2, "<int64[2] s = {3,4}> { [stuck] y = Reshape(x, s) }"),
        (1, "<int64[3] s = {2,1,6}> { c = Concat<axis=0>(x, x) [stuck] r = Reshape(c, s) y = Flatten(r) }"),
        (1, "<int64[1] zero = {0}> { [stuck] y = Squeeze(x, zero) }"),
        (2, "<float[2,1,1] each = {1,2}> { [stuck] a = Add(x, each) y = Flatten(a) }"),
    ],
)
def test_what_cannot_be_proved_is_refused(tmp_path, batch, body):
    message = refusal(tmp_path, exported("3,2", body, batch), BATCH)
    assert "cannot be made dynamic" in message and "node stuck" in message


@pytest.mark.parametrize(
    "body",
    [
        "<int64[1] a = {0}, int64[1] b = {1}> { c = Concat<axis=0>(x, x) [doubt] y = Slice(c, a, b) }",
        "<int64 a = {0}> { [doubt] y = Gather(x, a) }",
        "<int64[2] t = {1,6}> { h = my.Hidden(x) [doubt] y = Reshape(h, t) }",
    ],
)
def test_what_may_hold_the_old_size_is_named(tmp_path, body):
    old = exported("3,2", body)
    assert "node doubt" in refusal(tmp_path, old, BATCH)
    assert "node doubt" in refusal(tmp_path, old, set_dims(shapes={"x": (None, 3, 2)}))
    assert "node doubt" in edited(tmp_path, old, set_dims(shapes={"x": (5, 3, 2)})).warnings[0]


def test_inputs_may_be_made_dynamic_one_by_one(tmp_path):
    old = parse_model("""<ir_version: 8, opset_import: ["": 18]>
        g (float[1,2] x, float[1,2] z) => (float[1,2,2] y)
        <int64[3] t = {1,2,2}> { c = Concat<axis=1>(x, z) y = Reshape(c, t) }""")
    assert "still needed" in edited(tmp_path, old, make_dynamic(0, "N", "x")).warnings[0]
    new, _, warnings = edited(tmp_path, old, make_dynamic(0, "N", "x"), make_dynamic(0, "N", "z"))
    assert warnings == []
    x = np.arange(6, dtype=np.float32).reshape(3, 2)
    assert_allclose(run(new, x=x, z=-x)["y"], np.stack([x, -x], 1))
