"""Converted models run in their own runtimes, against their ONNX source."""

import sys

import numpy as np
import pytest

from tests.build import model, node, port, save
from tests.run.conversions import cnn, convert
from viewer.errors import ViewerError
from viewer.queries.comparison import ComparisonSession
from viewer.queries.converted_runs import converted_run
from viewer.queries.run_request import RunRequest
from viewer.queries.session import Session
from viewer.runtimes.onnxruntime import ONNX_RUNTIME

FORMATS = pytest.mark.parametrize("suffix", [".xml", ".tflite", ".ort"])


def report(*paths, files=(), **options):
    sides = [Session(path, False) for path in paths]
    session = ComparisonSession(*sides) if sides[1:] else sides[0]
    request = RunRequest(files=tuple((str(file), file.name, "") for file in files))
    return converted_run(session, str(paths[0].parent), request, **options)[1]


@FORMATS
def test_a_clean_conversion_is_equal_in_every_layer(suffix, tmp_path):
    source = cnn(tmp_path)
    found = report(source, convert(source, suffix))
    comparison = found.comparison
    assert found.is_clean and comparison.input_sets == 2 and comparison.first_apart is None
    assert {"r0", "r1", "y"} <= {each.old_name for each in comparison.values if each.verdict == "close"}
    assert found.whole.outputs[0].whole_error < comparison.tolerance
    is_rounded = suffix == ".xml"
    assert ("float16" in " ".join(comparison.limits), comparison.tolerance > 1e-4) == (is_rounded,) * 2


@FORMATS
@pytest.mark.parametrize("order", [1, -1])
def test_a_changed_weight_is_traced_to_its_layer_in_the_source(suffix, order, tmp_path):
    paths = cnn(tmp_path), convert(cnn(tmp_path, "changed.onnx", 0.5), suffix)
    comparison = report(*paths[::order]).comparison
    first = comparison.first_apart
    assert comparison.verdict == "different"
    assert (first.old_name if order == 1 else first.name) in ("c1", "r1")
    assert "the first difference is at conv1 (Conv)" in comparison.limits[0]


def test_a_model_alone_saves_what_its_source_gives(tmp_path):
    source, x = cnn(tmp_path), np.random.default_rng(1).normal(size=(1, 16, 16, 16)).astype("f")
    np.save(given := tmp_path / "given.npy", x.transpose(0, 2, 3, 1))
    assert report(convert(source, ".tflite"), files=[given], npz=str(tmp_path / "out.npz")).is_clean
    [expected] = ONNX_RUNTIME.session(str(source), optimise=False).run(None, {"x": x})
    [saved] = np.load(tmp_path / "out.npz").values()
    np.testing.assert_allclose(saved.transpose(0, 3, 1, 2), expected, atol=1e-4)


def test_a_conversion_runs_on_samples_and_against_saved_values(tmp_path):
    source, x = cnn(tmp_path), np.random.default_rng(1).normal(size=(1, 16, 16, 16)).astype("f")
    converted = convert(source, ".ort")
    (data := tmp_path / "data").mkdir()
    for name, array in {"a": x, "b": -x}.items():
        np.save(data / name, array)
    found = report(source, converted, files=[data])
    assert [each.verdict for each in found.samples.results] == ["equal", "equal"]
    [y] = ONNX_RUNTIME.session(str(source), optimise=False).run(None, {"x": x})
    for expected, verdict in ((y, "equal"), (2 * y, "different")):
        np.savez(file := tmp_path / "values.npz", x=x, y=expected)
        request = RunRequest(files=((str(file), file.name, ""),), saved=0)
        _, found = converted_run(Session(converted, False), str(tmp_path), request)
        assert found.comparison.verdict == verdict


def test_quantised_inputs_and_outputs_are_compared_as_real_numbers(tmp_path):
    pytest.importorskip("ai_edge_litert")
    from tests.formats.tflite.build import File, schema

    file, scales = File(), schema.QuantizationParametersT(scale=[0.25], zeroPoint=[-3])
    x, y = (file.main.tensor(name, [1, 4], "int8", quantization=scales) for name in "xy")
    file.main.table.inputs = [x]
    file.main.operator("RELU", [x], y)
    file.main.output(y)
    source = save(model([node("Relu", "x", "y")], [port("x", [1, 4])], [port("y", [1, 4])]), tmp_path)
    np.save(given := tmp_path / "x.npy", np.float32([[-1, 0.25, 2, 7.6]]))
    found = report(source, file.save(tmp_path / "q.tflite"), files=[given])
    assert found.comparison.outputs[0].max_error == pytest.approx(0.1, abs=1e-5)  # 7.6 is stored as 7.5.


def test_a_nan_is_followed_back_to_the_layer_that_made_it(tmp_path):
    nodes = [node("Neg", "x", "n", "neg"), node("Sqrt", "n", "s", "root"), node("Add", "s x", "y", "add")]
    found = report(convert(save(model(nodes), tmp_path), ".ort"))
    assert found.first_nan.node.name == "root" and not found.is_clean


def test_what_is_missing_is_named(tmp_path, monkeypatch):
    source = cnn(tmp_path)
    ir, tflite = convert(source, ".xml"), convert(source, ".tflite")
    with pytest.raises(ViewerError, match="Neither model is ONNX"):
        report(ir, tflite)
    ir.with_suffix(".bin").unlink()
    with pytest.raises(ViewerError, match=r"cannot run without source\.bin"):
        report(source, ir)
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    with pytest.raises(ViewerError, match="install ai-edge-litert"):
        report(source, tflite)


def test_the_tolerance_for_float16_does_not_make_a_small_fault_equal(tmp_path):
    paths = cnn(tmp_path), convert(cnn(tmp_path, "changed.onnx", 0.002), ".xml")
    found = report(*paths)
    [output] = found.comparison.outputs
    assert output.relative_error < found.comparison.tolerance
    assert found.comparison.verdict == "incomplete" and not found.is_clean
    assert "a weight changed" in output.note and "differ from w1" in found.comparison.limits[0]
    assert report(*paths, tolerance=0.05).is_clean
