"""Nodes that fail at every run. ONNX Runtime says which do: it runs each model that gets no error."""

import os

import numpy as np
import onnx
import pytest

from tests.lint.examining import findings_of, one, problems

# Inputs, constants and a node, in which `#` is replaced by a text that fits and by one that does not.
CASES = [
    ("float[1,#,4,4] x, float[#,2,2,2] w", "", "ConvTranspose <group=2> (x, w)", "4", "5"),
    ("float[1,#,4,4] x, float[4,2,2,2] w", "", "ConvTranspose (x, w)", "4", "3"),
    ("float[1,4,4,4] x, float[4,2,2,2] w, float[#] b", "", "ConvTranspose <group=2> (x, w, b)", "4", "2"),
    ("float[1,4,4,4] x, float[#,2,2,2] w", "", "Conv <group=2> (x, w)", "4", "3"),
    ("float[1,4,4,4] x, float[3,4,2,2] w, float[#] b", "", "Conv (x, w, b)", "3", "2"),
    ("float[1,4,4,4] x, float[3,4,2,2] w", "", "Conv <kernel_shape=[#,2]> (x, w)", "2", "3"),
    ("uint8[1,4,4,4] x, uint8[#,2,2,2] w", "", "ConvInteger <group=2> (x, w)", "4", "3"),
    ("float[1,3,2] x, float[#] s", "", "BatchNormalization (x, s, s, s, s)", "3", "2"),
    ("float[1,3,2] x, float[#] s", "", "InstanceNormalization (x, s, s)", "3", "2"),
    ("float[1,6,3] x, float[6] s", "", "GroupNormalization <num_groups=#> (x, s, s)", "3", "4"),
    ("float[2,3] x, float[#] s", "", "LayerNormalization (x, s)", "3", "2"),
    ("float[2,3] x, float[3] s", "", "LayerNormalization <axis=#> (x, s)", "1", "2"),
    ("int8[2,3] x, float[#] s", "", "DequantizeLinear (x, s)", "3", "2"),
    ("int8[2,3] x, float[3] s", "", "DequantizeLinear <axis=#> (x, s)", "-1", "2"),
    ("float[1,#,2,2] x", "", "DepthToSpace <blocksize=2> (x)", "8", "6"),
    ("float[1,1,#,2] x", "", "SpaceToDepth <blocksize=2> (x)", "4", "3"),
    ("float[2,3] x, float[3,4] w, float[#] c", "", "Gemm (x, w, c)", "4", "2"),
    ("float[2,3] x, float[#] s", "", "PRelu (x, s)", "3", "2"),
    ("float[5,1,#] x, float[1,8,3] w, float[1,8,2] r", "", "LSTM <hidden_size=2> (x, w, r)", "3", "4"),
    (
        "float[5,2,3] x, float[1,6,3] w, float[1,6,2] r, float[1,#,2] h",
        "",
        'GRU <hidden_size=2> (x, w, r, "", "", h)',
        "2",
        "1",
    ),
    ("float[4] x, float[#] low", "", "Clip (x, low)", "1", "4"),
    ("float[2,3] x", "", "Softmax <axis=#> (x)", "-2", "2"),
    ("float[2,3] x", "", "LpNormalization <axis=#> (x)", "1", "2"),
    ("float[2,3] x", "", "Flatten <axis=#> (x)", "2", "3"),
    ("float[2,3] x", "", "Transpose <perm=[#,0]> (x)", "1", "0"),
    ("float[2,3] x", "", "MeanVarianceNormalization <axes=[#]> (x)", "1", "2"),
    ("float[2,3] x", "int64 a = {#}", "CumSum (x, a)", "-2", "2"),
    ("float[2,3] x", "int64[2] a = {0,#}", "Unsqueeze (x, a)", "1", "-4"),
    ("float[2,3] x", "int64[2] s = {0,0}, int64[2] a = {0,#}", "Slice (x, s, s, a)", "1", "-2"),
    ("float[4] x", "int64[1] z = {0}, int64[1] t = {#}", "Slice (x, z, z, z, t)", "1", "0"),
    ("float[4] x", "int64[2] i = {0,#}", "GatherElements (x, i)", "-4", "4"),
    ("float[4] x", "int64[2] i = {0,1}", "GatherElements <axis=#> (x, i)", "-1", "1"),
    ("float[2,3] x, int64[#,1] i", "", "GatherElements <axis=1> (x, i)", "2", "3"),
    ("float[4] x, float[2] u", "int64[2] i = {0,#}", "ScatterElements (x, i, u)", "3", "9"),
    ("float[4] x, float[#] u", "int64[2] i = {0,1}", "ScatterElements (x, i, u)", "2", "3"),
    ("float[2,5] x", "int64[2,2] i = {0,4,#,0}", "GatherND (x, i)", "1", "4"),
    ("float[2,5] x", "int64[2,1] i = {4,#}", "GatherND <batch_dims=1> (x, i)", "3", "5"),
    ("float[2,5] x, float[1,5] u", "int64[1,1] i = {#}", "ScatterND (x, i, u)", "-2", "2"),
    ("float[2,5] x, float[1,#] u", "int64[1,1] i = {0}", "ScatterND (x, i, u)", "5", "4"),
    ("float[4] x", "int64[1] k = {#}", "y, z = TopK (x, k)", "4", "5"),
    ("float[4] x", "#", "y, z = Split (x, s)", "int64[2] s = {1,3}", "int64[3] s = {1,1,2}"),
    ("float[1,1,2,2] x", "float[4] s = {1,1,1,#}", 'Resize (x, "", s)', "2", "0"),
    ("float[3,2] x", "int64[2] n = {1,#}", "ReverseSequence (x, n)", "3", "4"),
    ("float x", "float d = {#}", "Range (x, x, d)", "1", "0"),
]


def model_of(inputs, constants, nodes, functions=""):
    nodes = nodes if " = " in nodes else f"y = {nodes}"
    header = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>'
    constants = constants and f"<{constants}>"
    return onnx.parser.parse_model(f"{header} g ({inputs}) => (y) {constants} {{ {nodes} }} {functions}")


def runs(proto, sizes=None, **given):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    feeds = {}
    for each in proto.graph.input:
        kind = each.type.tensor_type
        shape = [sizes[dim.dim_param] if dim.dim_param else dim.dim_value for dim in kind.shape.dim]
        feeds[each.name] = np.full(
            shape, given.get(each.name, 0), onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
        )
    try:
        onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, feeds)
    except Exception:
        return False
    return True


def conflicts(proto, folder):
    found = [each for each in findings_of(proto, folder) if each["rule"] == "shape-conflict"]
    return {node["name"]: each["severity"] for each in found for node in each["nodes"]}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[2])
def test_an_error_just_where_onnx_runtime_fails(case, tmp_path):
    *parts, fitting, failing = case
    good, bad = (model_of(*(part.replace("#", text) for part in parts)) for text in (fitting, failing))
    assert (conflicts(good, tmp_path), conflicts(bad, tmp_path)) == ({}, {"": "error"})
    assert runs(good)
    assert not runs(bad)


def test_groups_that_do_not_divide_are_named(tmp_path):
    proto = model_of("float[1,7,4,4] x, float[7,2,2,2] w", "", "ConvTranspose <group=3> (x, w)")
    message = one(findings_of(proto, tmp_path), "shape-conflict")["message"]
    assert "7 channels do not divide into 3 groups" in message


def branches(first, second, condition="c"):
    return f"""y = If ({condition}) <
        then_branch = t () => (float[?] a) {{ [first] a = {first} }},
        else_branch = e () => (float[?] b) {{ [second] b = {second} }}>"""


INDICES = "int64[2] far = {0,7}, int64[2] near = {0,1}"


def test_faults_in_both_branches_are_errors(tmp_path):
    nodes = branches("Gather (x, far)", "GatherElements <axis=2> (x, near)")
    proto = model_of("float[3] x, bool c", INDICES, nodes)
    assert conflicts(proto, tmp_path) == {"first": "error", "second": "error"}
    assert not runs(proto, c=True)
    assert not runs(proto, c=False)


def test_a_fault_in_one_branch_is_a_warning(tmp_path):
    proto = model_of("float[3] x, bool c", INDICES, branches("Gather (x, far)", "Gather (x, near)"))
    assert conflicts(proto, tmp_path) == {"first": "warning"}
    assert (runs(proto, c=True), runs(proto, c=False)) == (False, True)


@pytest.mark.parametrize(("taken", "expected"), [(1, {"first": "error"}), (0, {})])
def test_only_the_branch_that_a_constant_chooses_counts(taken, expected, tmp_path):
    nodes = branches("GatherElements (x, far)", "Gather (x, near)")
    proto = model_of("float[3] x", f"{INDICES}, bool c = {{{taken}}}", nodes)
    assert conflicts(proto, tmp_path) == expected
    assert runs(proto) == (not expected)


def test_a_branch_behind_a_test_of_sizes_is_not_blamed(tmp_path):
    nodes = "n = Size (v) c = Less (n, zero) " + branches("Gather (x, far)", "Gather (x, near)")
    proto = model_of("float[3] x, float[?] v", f"{INDICES}, int64 zero = {{0}}", nodes)
    assert conflicts(proto, tmp_path) == {}


def test_a_function_is_judged_at_each_call(tmp_path):
    function = """<domain: "local", opset_import: ["" : 21]>
        Pick <along> (p, i) => (q) { [inner] q = GatherElements <axis: int = @along> (p, i) }"""
    nodes = "[fine] a = local.Pick <along=0> (x, near) [broken] y = local.Pick <along=0> (x, far)"
    findings = findings_of(model_of("float[3] x", INDICES, nodes, function), tmp_path)
    (key,) = one(findings, "shape-conflict")["keys"]
    assert "broken" in key
    assert "inner" in key


@pytest.mark.parametrize(("trips", "expected"), [(2, {"inner": "error"}), (0, {})])
def test_a_loop_that_never_runs_is_not_blamed(trips, expected, tmp_path):
    nodes = """y = Loop (n, "") <body = b (int64 i, bool go) => (bool on, float[2] o) {
        on = Identity (go) [inner] o = GatherElements (x, far) }>"""
    proto = model_of("float[3] x", f"{INDICES}, int64 n = {{{trips}}}", nodes)
    assert conflicts(proto, tmp_path) == expected
    assert runs(proto) == (not expected)


PINNED = [
    ("float[N,6] x", "int64[3] t = {1,2,3}", "Reshape (x, t)", "1", {1}),
    ("float[N,6] x", "int64[2] t = {4,3}", "Reshape (x, t)", "2", {2}),
    ("float[N,S,6] x", "int64[3] t = {1,0,6}", "Reshape (x, t)", "1", {1}),
    ("float[N,2] x, float[4,3] w", "int64[2] t = {1,-1}", "r = Reshape (x, t) y = Gemm (r, w)", "2", {2}),
    ("float[N,2] x, float[1,3] token", "", "Concat <axis=1> (token, x)", "1", {1}),
    ("float[N,2] x, float[3,2] table", "", "Add (x, table)", "1 or 3", {1, 3}),
    ("float[N] x", "int64[2] s = {1,3}", "y, z = Split (x, s)", "4", {4}),
    ("float[N,2] x", "int64[1] a = {0}", "Squeeze (x, a)", "1", {1}),
    ("float[N,1] x", "int64[2] t = {4,2}", "Expand (x, t)", "1 or 4", {1, 4}),
    (
        "float[5,N,3] x, float[1,2,3] w, float[1,2,2] r, float[1,1,2] h",
        "",
        'RNN <hidden_size=2> (x, w, r, "", "", h)',
        "1",
        {1},
    ),
    (
        "float[1,1,N] x",
        "int64[1] t = {2}",
        "p = MaxPool <kernel_shape=[2], strides=[2]> (x) y = Reshape (p, t)",
        "4 to 5",
        {4, 5},
    ),
]


@pytest.mark.parametrize("case", PINNED, ids=lambda case: case[2])
def test_a_pinned_dim_is_given_with_the_sizes_that_run(case, tmp_path):
    *parts, words, sizes = case
    proto = model_of(*parts)
    finding = one(findings_of(proto, tmp_path), "falsely-dynamic")
    assert finding["severity"] == "warning"
    assert finding["message"].startswith(f'"N" looks dynamic but can only be {words}, because')
    assert {size for size in range(1, 8) if runs(proto, {"N": size, "S": 2})} == sizes


def test_two_dims_that_are_pinned_together(tmp_path):
    proto = model_of("float[N,S,6] x", "int64[3] t = {1,8,6}", "[head] y = Reshape (x, t)")
    message = one(findings_of(proto, tmp_path), "falsely-dynamic")["message"]
    assert message.endswith('look dynamic but N * S can only be 8, because of the Reshape "head".')


def test_named_channels_are_only_a_note(tmp_path):
    findings = findings_of(model_of("float[N,C,4,4] x, float[2,3,1,1] w", "", "Conv (x, w)"), tmp_path)
    assert '"C" looks dynamic but can only be 3' in one(findings, "falsely-dynamic")["message"]
    assert ("warning", "falsely-dynamic") not in problems(findings)


@pytest.mark.parametrize(
    "parts",
    [
        ("float[N,6] x", "int64[3] t = {-1,2,3}", "Reshape (x, t)"),
        ("float[N,6] x", "int64[3] t = {0,2,3}", "Reshape (x, t)"),
        ("float[N,2] x, float[1,2] bias", "", "Add (x, bias)"),
        ("float[N] x, bool c", "int64[1] t = {2}", branches("Reshape (x, t)", "Relu (x)")),
        (
            "float[N] x",
            "int64[1] z = {0}, int64[1] t = {2}",
            "s = Slice (x, z, t) y = Reshape (s, t)",
        ),
    ],
)
def test_a_dim_that_can_vary_is_not_reported(parts, tmp_path):
    proto = model_of(*parts)
    assert "falsely-dynamic" not in {each["rule"] for each in findings_of(proto, tmp_path)}
    assert all(runs(proto, {"N": size}) for size in (2, 3, 50))
