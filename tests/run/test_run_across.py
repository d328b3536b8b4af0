"""One model in several runtimes, and the whole run beside the observed one."""

import numpy as np
import pytest

from tests.build import save
from tests.run.compared import parsed, run
from viewer.errors import ViewerError
from viewer.run.runtime_steppers import RuntimeStepper, placement_text
from viewer.runtimes.choices import installed_choices
from viewer.runtimes.onnxruntime import ONNX_RUNTIME
from viewer.runtimes.openvino import OPENVINO

CHAIN = "(float[2, 3] x) => (float[2, 3] y) { a = Mul(x, x)  b = Neg(a)  y = Add(b, x) }"
# In float16, x + 2048 is a multiple of 2. In float32 it is exact for these inputs.
PLAIN = "(float[4] x) => (float[4] y) { y = Identity(x) }"
HALF = """(float[4] x) => (float[4] y) <float big = {2048}> {
    h = Cast<to = 10>(x)  c = Cast<to = 10>(big)  a = Add(h, c)  b = Sub(a, c)  y = Cast<to = 1>(b) }"""


@pytest.fixture
def given(tmp_path):
    def save(values):
        np.save(tmp_path / "x.npy", np.array(values, np.float32))
        return [tmp_path / "x.npy"]

    return save


@pytest.mark.parametrize(
    ("runtime", "title"),
    [
        ("onnxruntime:optimized", "(optimised)"),
        ("openvino", "float"),
        ("reference", "reference"),
        ("cpu", "CPU"),
    ],
)
def test_a_model_is_compared_with_itself(tmp_path, given, runtime, title):
    files = given([[1, 2, 3], [4, 5, 6]])
    status, report = run(tmp_path, CHAIN, files=files, runtime=runtime, against_runtime="onnxruntime")
    assert (status, report["comparison"]["verdict"], report["is_one_model"]) == (0, "equal", True)
    assert title in report["runtime"] and report["old"]["runtime"].startswith("ONNX Runtime")
    assert [each["name"] for each in report["comparison"]["values"]] == ["x", "a", "b", "y"]
    assert report["contents"]["y"]["rows"] == [[0, -2, -6], [-12, -20, -30]]


@pytest.fixture
def single_steps(monkeypatch):
    monkeypatch.setattr(RuntimeStepper, "_step_length", lambda _: 1)


def test_rounding_that_only_an_observed_run_does_is_explained(tmp_path, given, single_steps):
    options = {"files": given([0.25, 0.5, 0.75, 0.5])}
    whole = run(tmp_path, HALF, PLAIN, **options)[1]["whole"]
    assert [(each["observed_error"], each["whole_error"]) for each in whole["outputs"]] == [(1, 0)]
    assert "keeps float32" in whole["gap"]
    assert "Error, observed  Error, whole" in run(tmp_path, HALF, PLAIN, form="text", **options)[1]


def test_the_verdict_is_not_equal_if_only_the_whole_run_differs(tmp_path, given, single_steps):
    files = given([0.25, 0.5, 0.75, 1.5])
    status, report = run(tmp_path, HALF, files=files, against_runtime="reference")
    assert report["comparison"]["first_apart"] is None
    assert (status, report["comparison"]["verdict"]) == (1, "different")
    assert "run whole" in report["comparison"]["outputs"][0]["note"]


def test_the_verdict_is_not_equal_if_the_whole_run_fails(tmp_path, monkeypatch):
    def refuse(*_):
        raise RuntimeError("A fusion failed")

    monkeypatch.setattr(RuntimeStepper, "_run_whole", refuse)
    status, report = run(tmp_path, CHAIN, runtime="onnxruntime:optimized", against_runtime="reference")
    assert (status, report["comparison"]["verdict"]) == (1, "incomplete")
    assert "A fusion failed" in report["failure"]["message"]


def test_a_value_that_openvino_cannot_return_is_passed_over(tmp_path, given, single_steps):
    if OPENVINO.version() < "2026":
        pytest.skip("this release of OpenVINO cannot convert sequences")
    text = """(float[2] x) => (float[2] y) <int64 at = {1}> {
        n = Neg(x)  s = SequenceConstruct(x, n)  t = SequenceAt(s, at)  y = Add(t, t) }"""
    status, report = run(tmp_path, text, files=given([1, 2]), runtime="openvino", against_runtime="reference")
    assert (status, report["contents"]["y"]["rows"]) == (0, [[-2], [-4]])
    notes = " ".join(report["whole"]["notes"])
    assert "3 of 4 computed values" in notes and "does not expose 1 value" in notes


def test_the_node_that_openvino_lacks_is_named(tmp_path):
    text = "(float[2, 2] x) => (float y) { n = Neg(x)  y = Det(n) }"
    status, report = run(tmp_path, text, runtime="openvino")
    assert (status, report["failure"]["node"]["op_type"]) == (1, "Det")


@pytest.mark.parametrize(("name", "words"), [("azure", "network service"), ("tpu", "not a runtime")])
def test_a_runtime_that_cannot_be_used_is_refused(tmp_path, name, words):
    with pytest.raises(ViewerError, match=words):
        run(tmp_path, CHAIN, runtime=name)
    assert not any("Azure" in choice.name for choice in installed_choices())


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_falls_back_to_the_cpu_is_refused(tmp_path, monkeypatch):
    library = ONNX_RUNTIME.import_library()
    real = library.InferenceSession
    monkeypatch.setattr(library, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(
        library, "InferenceSession", lambda *args, **_: real(*args, providers=["CPUExecutionProvider"])
    )
    with pytest.raises(ViewerError, match="CUDAExecutionProvider did not start"):
        run(tmp_path, CHAIN, runtime="CUDA")


def test_the_kernels_that_a_provider_left_to_the_cpu_are_counted():
    events = [{"name": name, "args": {"provider": on}} for name, on in (("a", "GPU"), ("b", "CPU"))]
    assert placement_text("GPU", events) == "GPU ran 1 of 2 kernels. The others ran on the CPU."
    with pytest.raises(ViewerError, match="took no node"):
        placement_text("GPU", events[1:])


def test_a_model_that_openvino_loaded_gets_an_input_that_it_renamed(tmp_path):
    text = "(float[2] a, float[2] b) => (float[2] y, float[2] z) { y = Dropout(a)  z = Neg(b) }"
    loaded = OPENVINO.load(str(save(parsed(text), tmp_path)), True)
    made = loaded({"b": np.float32([3, 4]), "a": np.float32([1, 2])})
    assert [made[at].tolist() for at in (0, 1)] == [[1, 2], [-3, -4]]
