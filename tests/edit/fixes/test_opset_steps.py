"""convert_opset: the steps that onnx's converter refuses or gets wrong."""

import numpy as np
import onnx
import pytest
from onnx import parser

from bench.opsets import run
from tests.models import LOCAL
from viewer.errors import ViewerError


def parsed(opset, text, ir_version=8):
    return parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["": {opset}, "l": 1]> g {text}')


def called(opset, text):
    return f'<domain: "l", opset_import: ["": {opset}]> {text}'


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(0).normal(size=shape).astype(dtype)


@pytest.fixture
def convert(fix):
    """Requires a file that passes onnx's full check. `runs` compares it with the original."""

    def converted(old, opset, *, runs=True):
        onnx.checker.check_model(old, full_check=True)
        made = fix(old, "convert_opset", opset=opset, runs=runs)
        onnx.checker.check_model(made, full_check=True)
        return made

    converted.outputs = lambda **feeds: run(fix.path, feeds)
    return converted


@pytest.mark.parametrize("opset", [7, 13])
@pytest.mark.parametrize("is_stored", [True, False])
def test_an_old_slope_is_for_each_channel(convert, opset, is_stored):
    stored = "<float[3] s = {1, 2, 3}>" if is_stored else ""
    text = f"(float[2,3,3,3] x, float[3] s) => (float[2,3,3,3] y) {stored} {{ y = PRelu(x, s) }}"
    convert(parsed(6, text, 3), opset, runs=False)
    x, slope = numbers(2, 3, 3, 3), np.float32([1, 2, 3])
    (y,) = convert.outputs(x=x, s=slope)
    np.testing.assert_array_equal(y, np.where(x < 0, x * slope.reshape(3, 1, 1), x))


@pytest.mark.parametrize(("op_type", "compute"), [("Sub", np.subtract), ("Greater", np.greater)])
@pytest.mark.parametrize(
    ("axis", "shape", "lined_up"),
    [(", axis=1", (3,), (3, 1, 1)), (", axis=0", (2, 3), (2, 3, 1, 1)), ("", (3,), (3,))],
)
def test_old_broadcasting_becomes_a_reshaped_operand(convert, op_type, compute, axis, shape, lined_up):
    made = "bool" if op_type == "Greater" else "float"
    ports = f"(float[N,3,3,3] x, float{list(shape)} b) => ({made}[N,3,3,3] y)"
    convert(parsed(6, f"{ports} {{ y = {op_type}<broadcast=1{axis}>(x, b) }}", 3), 13, runs=False)
    x, b = numbers(2, 3, 3, 3), numbers(*shape)
    np.testing.assert_array_equal(convert.outputs(x=x, b=b)[0], compute(x, b.reshape(lined_up)))


def test_an_old_gemm_with_an_open_batch(convert):
    ports = "(float[N,3] x, float[3,4] w, float[4] b) => (float[N,4] y)"
    convert(parsed(6, f"{ports} {{ y = Gemm<broadcast=1>(x, w, b) }}", 3), 13, runs=False)
    x, w, b = numbers(2, 3), numbers(3, 4), numbers(4)
    np.testing.assert_allclose(convert.outputs(x=x, w=w, b=b)[0], x @ w + b, atol=1e-5)


IMAGE = "(float[1,1,7,7] x) => (float[1,1,?,?] y, float[1,1,?,?] z)"
SCALES = "<float[4] up = {1,1,2.5,2}, float[4] down = {1,1,0.6,0.6}, float[4] both = {1,1,0.6,1.7}>"


@pytest.mark.parametrize("opset", [11, 18])
@pytest.mark.parametrize(
    "body",
    [
        "{ y = l.F(x, up) z = l.F(x, down) }" + called(10, "F(a, s) => (b) { b = Resize(a, s) }"),
        "{ y = Resize(x, both) z = Resize(x, up) }",
        "{ s = Abs(up) t = Abs(down) y = Resize(x, s) z = Resize(x, t) }",
    ],
    ids=["calls", "both ways", "computed"],
)
def test_a_nearest_resize_picks_the_same_samples(convert, fix, body, opset):
    convert(parsed(10, f"{IMAGE} {SCALES} {body}"), opset)
    assert not fix.report.warnings


@pytest.mark.parametrize(("before", "opset"), [(9, 13), (7, 10), (13, 9)])
def test_an_unused_mask_goes(convert, before, opset):
    stated = f"<{'float' if before < 10 else 'bool'}[2,3] mask>"
    old = parsed(before, f"(float[2,3] x) => (float[2,3] y) {stated} {{ y, mask = Dropout(x) }}")
    made = convert(old, opset)
    assert (made.graph.node[-1].output, list(made.graph.value_info)) == (["y"], [])


@pytest.mark.parametrize("name", ["squeezenet", "bvlc_alexnet", "vgg19"])
def test_the_classic_networks(convert, name):
    convert(onnx.load(LOCAL["resnet50"].with_name(f"light_{name}.onnx")), 13, runs=name == "squeezenet")


@pytest.mark.parametrize(("spelling", "dtype"), [("float16", np.float16), ("double", np.float64)])
def test_bounds_and_padding_have_the_type_of_the_input(convert, spelling, dtype):
    body = "a = Clip<max=0.5>(x) b = Clip<min=-0.25>(a) y = Pad<pads=[1,0], value=3.0>(b)"
    convert(parsed(10, f"({spelling}[9] x) => ({spelling}[10] y) {{ {body} }}"), 13, runs=False)
    x = numbers(9, dtype=dtype)
    np.testing.assert_array_equal(convert.outputs(x=x)[0], [3, *x.clip(-0.25, 0.5)])


@pytest.mark.parametrize("opset", [13, 17])
@pytest.mark.parametrize("axis", [0, 1, -2])
def test_a_softmax_of_an_empty_tensor_runs(convert, opset, axis):
    convert(parsed(11, f"(float[N,C,M] x) => (float[N,C,M] y) {{ y = Softmax<axis={axis}>(x) }}"), opset)
    for shape in [(2, 3, 0), (2, 0, 3), (0, 2, 3), (0, 0, 0), (2, 3, 4)]:
        powers = np.exp(x := numbers(*shape))
        expected = powers / powers.sum(tuple(range(axis % 3, 3)), keepdims=True)
        [found] = convert.outputs(x=x)
        assert found.shape == expected.shape
        np.testing.assert_allclose(found, expected, rtol=1e-5)


TARGET = "s = Constant<value = int64[2] {3, 2}>()"
BRANCH = f"branch () => (int64[2] s) {{ {TARGET} }}"


@pytest.mark.parametrize("ir_version", [3, 8])
@pytest.mark.parametrize(
    "body",
    [
        f"{{ {TARGET} y = Reshape(x, s) }}",
        "{ s = Constant<value_ints = [3, 2]>() y = Reshape(x, s) }",
        "{ y = l.F(x) }" + called(13, f"F(a) => (b) {{ {TARGET} b = Reshape(a, s) }}"),
        f"{{ t = If<then_branch = {BRANCH}, else_branch = {BRANCH}>(c) y = Reshape(x, t) }}",
    ],
    ids=["tensor", "list", "function", "branch"],
)
def test_an_integer_constant_below_opset_9(convert, body, ir_version):
    ir_version = 8 if "l.F" in body else ir_version
    convert(parsed(13, f"(float[2,3] x, bool c) => (float[3,2] y) {body}", ir_version), 8)


@pytest.mark.parametrize("op_type", ["MaxPool", "AveragePool", "LpPool"])
def test_sizes_behind_a_pool_are_restated_for_opset_22(convert, op_type):
    body = f"p = {op_type}<kernel_shape=[1,1], strides=[2,2], ceil_mode=1>(x) y = Relu(p)"
    old = parsed(18, f"(float[N,1,4,5] x) => (float[N,1,3,3] y) <float[N,1,3,3] p> {{ {body} }}")
    dims = convert(old, 22).graph.output[0].type.tensor_type.shape.dim
    assert [dim.dim_param or dim.dim_value for dim in dims] == ["N", 1, 2, 3]


def test_a_pool_whose_windows_all_start_inside_goes_below_opset_22(convert):
    body = "y = MaxPool<kernel_shape=[3], strides=[2], ceil_mode=1>(x)"
    convert(parsed(22, f"(float[1,1,6] x) => (float[1,1,3] y) {{ {body} }}"), 17)


@pytest.mark.parametrize(
    ("body", "attribute", "expected"),
    [("y = Concat<axis=-1>(x, x)", "axis", 1), ("y = ReduceMean<axes=[-2]>(x)", "axes", [0])],
)
def test_axes_count_from_the_front_below_opset_11(convert, body, attribute, expected):
    made = convert(parsed(13, f"(float[2,3] x) => (float[?,?] y) {{ {body} }}"), 10)
    assert onnx.helper.get_node_attr_value(made.graph.node[0], attribute) == expected


@pytest.mark.parametrize("bounds", ["low, high", "high, low", ", low"])
def test_constant_bounds_become_attributes(convert, bounds):
    stored = "<float low = {0.5}, float high = {1.5}>"
    convert(parsed(13, f"(float[9] x) => (float[9] y) {stored} {{ y = Clip(x, {bounds}) }}"), 10)


SYMMETRIC = 'y = Resize<mode="linear", coordinate_transformation_mode="half_pixel_symmetric">(x, , s)'


@pytest.mark.parametrize(
    ("before", "opset", "text", "reason"),
    [
        (19, 18, f"(float[5] x, float[1] s) => (float[?] y) {{ {SYMMETRIC} }}", "half_pixel_symmetric"),
        (11, 13, "(float[2] x) => (bool[2] m) { y, m = Dropout(x) }", "its mask is read"),
        (9, 8, "(int64[2] a, int64[2] b) => (bool[2] y) { y = Less(a, b) }", "its input is int64"),
        (8, 7, "(float[2,3] a, float[3] b) => (float[2,3] y) { y = Max(a, b) }", "need broadcasting"),
        (13, 12, "() => (bfloat16 y) { y = Constant<value = bfloat16 {1}>() }", "cannot hold bfloat16"),
        (7, 6, "(float[1,3,3] x, float[3] s) => (float[1,3,3] y) { y = PRelu(x, s) }", "broadcast"),
    ],
)
def test_what_the_other_opset_cannot_say_is_refused(convert, before, opset, text, reason):
    with pytest.raises(ViewerError, match=reason):
        convert(parsed(before, text), opset, runs=False)
