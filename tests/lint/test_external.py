"""External data that a runtime refuses, and initializers that are listed as inputs."""

import os
import subprocess
import sys

import onnx
import onnxruntime
import pytest

import viewer
from tests.build import save
from tests.lint.examining import findings_in, one, problems
from tests.serving import run_viewer
from viewer.formats.onnx import read
from viewer.formats.onnx.walk import tensors_in

HEADER = '<ir_version: 9, opset_import: ["" : 18, "local" : 1, "com.microsoft" : 1]>'
FUNCTION = '<domain: "local", opset_import: ["" : 18]> Fold (a, s) => (b) { b = Reshape (a, s) }'
OUTER = """<domain: "local", opset_import: ["" : 18, "local" : 1]>
    Outer (a, s) => (b) { u = Identity (s) b = local.Fold (a, u) }"""
TARGET = "int64[2] t = {2,3}"


def with_external(folder, constants, nodes, inputs="float[6] x", output="float[?,?] y", spare=0, **entries):
    """The tensor named `t` lies in `t.bin`, with `spare` bytes after it."""
    constants = constants and f"<{constants}>"
    functions = FUNCTION + OUTER * ("Outer" in nodes)
    proto = onnx.parser.parse_model(
        f"{HEADER} g ({inputs}) => ({output}) {constants} {{{nodes}}} {functions}"
    )
    (tensor,) = (each for each in tensors_in(proto) if each.name == "t")
    (folder / "t.bin").write_bytes(onnx.numpy_helper.to_array(tensor).tobytes() + bytes(spare))
    tensor.CopyFrom(onnx.TensorProto(name="t", dims=tensor.dims, data_type=tensor.data_type, data_location=1))
    for key, value in {"location": "t.bin", **entries}.items():
        tensor.external_data.add(key=key, value=value)
    return save(proto, folder)


def loads(path):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    try:
        onnxruntime.InferenceSession(path, options)
    except Exception:
        return False
    return True


BRANCHES = """y = If (c) <then_branch = a () => (float[?,?] p) { p = Reshape (x, t) },
    else_branch = b () => (float[?,?] q) { q = Reshape (x, t) }>"""
RANGE = "int64 t = {5}, int64 one = {1}"


@pytest.mark.parametrize(
    ("parts", "is_refused"),
    [
        ((TARGET, "y = Reshape (x, t)"), True),
        ((TARGET, "u = Identity (t) y = Reshape (x, u)"), True),
        ((TARGET, "y = local.Fold (x, t)"), True),
        ((TARGET, "v = Identity (t) y = local.Outer (x, v)"), True),
        ((TARGET, BRANCHES, "float[6] x, bool c"), True),
        (("", "u = Constant <value = int64[2] t {2,3}> () y = Reshape (x, u)"), True),
        (("int64[1] t = {0}", "y = Unsqueeze (x, t)"), True),
        (("int32 t = {0}", "y = com.microsoft.ExpandDims (x, t)"), True),
        (("float[2] t = {1,2}", 'y = Resize (x, "", t)', "float[2,3] x"), True),
        ((RANGE, "y = Range (one, t, one)", "int64 x", "int64[?] y"), True),
        ((RANGE, "y = Range (x, t, one)", "int64 x", "int64[?] y"), False),
        ((TARGET, "y = Reshape (x, t)", "float[6] x, int64[2] t"), False),
        (("int32[2] t = {2,3}", "u = Cast <to=7> (t) y = Reshape (x, u)"), False),
        (("int64[1,2] t = {2,3}", "y = Gather (x, t)"), False),
    ],
)
def test_an_external_operand_is_an_error_just_where_onnx_runtime_refuses_it(parts, is_refused, tmp_path):
    path = with_external(tmp_path, *parts)
    assert problems(findings_in(read(path))) == ({("error", "external-operand")} if is_refused else set())
    assert loads(path) != is_refused


def test_an_operand_from_a_cycle_of_identities_is_not_followed_for_ever(tmp_path):
    path = with_external(tmp_path, TARGET, "u = Identity (v) v = Identity (u) y = Reshape (x, u)")
    assert problems(findings_in(read(path))) == {("error", "cycle")}


def test_a_saved_copy_is_the_fix_for_an_external_operand(tmp_path):
    viewer.save(with_external(tmp_path, TARGET, "y = Reshape (x, t)"), copy := tmp_path / "copy.onnx")
    assert problems(findings_in(read(copy))) == set()
    assert loads(copy)


def adding(folder, **options):
    return with_external(
        folder, "float[2] t = {1,2}", "y = Add (x, t)", "float[2] x", "float[2] y", **options
    )


@pytest.mark.parametrize(
    ("options", "severity", "words"),
    [
        ({"spare": 8, "length": "12"}, "error", "12 bytes, but it needs 8"),
        ({"colour": "red"}, "error", '"colour"'),
        ({"spare": 8}, "warning", "no length"),
    ],
)
def test_a_faulty_reference(options, severity, words, tmp_path):
    path = adding(tmp_path, **options)
    finding = one(findings_in(read(path)), "data-reference")
    assert (finding["severity"], words in finding["message"]) == (severity, True)
    assert loads(path) == (severity == "warning")


def test_a_length_that_fits_is_no_fault(tmp_path):
    assert findings_in(read(adding(tmp_path, spare=8, length="8"))) == []


WITHOUT_ROOTS_RIGHTS = """
import ctypes, os, sys
if os.geteuid() == 0:
    for capability in (1, 2):  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH, dropped by PR_CAPBSET_DROP
        if ctypes.CDLL(None).prctl(24, capability, 0, 0, 0):
            sys.exit(77)
os.execv(sys.executable, [sys.executable, "-m", "viewer", *sys.argv[1:]])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="It drops a capability of Linux.")
@pytest.mark.parametrize("locked", ["data/t.bin", "data"])
def test_a_data_file_that_may_not_be_read_is_an_error(locked, tmp_path):
    path = adding(tmp_path, location="data/t.bin")
    os.renames(tmp_path / "t.bin", tmp_path / "data/t.bin")
    (tmp_path / locked).chmod(0)
    command = [sys.executable, "-c", WITHOUT_ROOTS_RIGHTS, "check", path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    (tmp_path / locked).chmod(0o700)
    if done.returncode == 77:
        pytest.skip("Root cannot give up its right to read every file here.")
    assert done.returncode == 1
    assert "data/t.bin cannot be read: permission denied" in done.stdout


def with_defaults(folder, ir_version=8):
    text = f"""<ir_version: {ir_version}, opset_import: ["" : 8]>
        g (float[2] x, float[2] w, float[N] extra) => (float[?] y)
        <float[2] w = {{1,2}}, float[1] extra = {{7}}>
        {{ m = Mul (x, w) y = Concat <axis=0> (m, extra) }}"""
    return save(onnx.parser.parse_model(text), folder)


def test_initializers_among_the_inputs_are_noted_and_can_be_removed(tmp_path):
    path = with_defaults(tmp_path)
    finding = one(findings_in(read(path)), "initializer-input")
    assert (finding["severity"], [each["name"] for each in finding["values"]]) == ("note", ["w"])
    by_command, by_api = tmp_path / "command.onnx", tmp_path / "api.onnx"
    assert "--remove-initializer-inputs" in finding["fix"]
    assert run_viewer("edit", path, "-o", by_command, "--remove-initializer-inputs").returncode == 0
    viewer.save(path, by_api, viewer.edits.remove_initializer_inputs())
    assert onnx.load(by_command) == onnx.load(by_api)
    assert findings_in(read(by_api)) == []
    session = onnxruntime.InferenceSession(by_api)
    assert [each.name for each in session.get_overridable_initializers()] == ["extra"]
    assert session.run(None, {"x": [3.0, 4.0]})[0].tolist() == [3, 8, 7]


def test_ir_3_must_list_its_initializers(tmp_path):
    path = with_defaults(tmp_path, 3)
    assert findings_in(read(path)) == []
    viewer.save(path, copy := tmp_path / "copy.onnx", viewer.edits.remove_initializer_inputs())
    assert onnx.load(copy) == onnx.load(path)
