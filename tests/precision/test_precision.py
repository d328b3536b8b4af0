"""`viewer precision`. The expected errors come from ONNX Runtime's converters, applied to the whole model."""

import json
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from tests.build import model, node, opened, port, save, tensor
from tests.serving import run_viewer
from viewer.errors import ViewerError
from viewer.ir import Keys
from viewer.precision.analysis import analyse
from viewer.precision.half import Halving
from viewer.precision.reference import NAMING, staged
from viewer.run.feeds import make_feeds
from viewer.runtimes.float16 import to_float16
from viewer.runtimes.onnxruntime import ONNX_RUNTIME


def analysed(proto, folder, to, tolerance=None, samples=1):
    source = opened(proto, folder)
    feeds = [make_feeds(source, seed=seed) for seed in range(samples)]
    found = analyse(source, Keys(source.model), feeds, to, tolerance=tolerance)
    return found, [each.values for each in feeds]


def error_between(old, new, feeds):
    sessions = [ONNX_RUNTIME.session(str(path), optimise=False) for path in (old, new)]
    pairs = ([session.run(None, feed)[0] for session in sessions] for feed in feeds)
    return max(np.linalg.norm(a - b) / np.linalg.norm(a) for a, b in pairs)


def residual():
    """An outlier in a column that the model drops makes the middle layer the hardest to quantise."""
    weights = np.random.default_rng(0).normal(0, 0.2, (3, 32, 32))
    weights[1, :, 0] *= 30
    nodes = [
        node("MatMul", "x w0", "a", "first"),
        node("Relu", "a", "b", "relu"),
        node("MatMul", "b w1", "c", "middle"),
        node("Mul", "c drop", "d", "drop"),
        node("Add", "d b", "e", "skip"),
        node("MatMul", "e w2", "y", "last"),
    ]
    stored = [*(tensor(f"w{at}", each) for at, each in enumerate(weights)), tensor("drop", np.arange(32) > 0)]
    return model(nodes, [port("x", [4, 32])], [port("y", [4, 32])], stored)


def overflowing(names=("scale", "square", "root", "back", "relu")):
    nodes = [
        node("Mul", "x thousand", "a", names[0]),
        node("Mul", "a a", "b", names[1]),
        node("Sqrt", "b", "c", names[2]),
        node("Div", "c thousand", "d", names[3]),
        node("Relu", "d", "y", names[4]),
    ]
    return model(nodes, [port("x", [4, 8])], [port("y", [4, 8])], [tensor("thousand", 1000)])


def test_int8_errors_are_those_of_the_quantiser_one_layer_at_a_time(tmp_path):
    found, feeds = analysed(residual(), tmp_path, "int8", tolerance=0.04, samples=2)
    from onnxruntime.quantization import quantize_static

    def error(**choice):
        remaining, old, new = iter(feeds), tmp_path / "model.onnx", tmp_path / "new.onnx"
        reader = SimpleNamespace(get_next=lambda: next(remaining, None))
        quantize_static(old, new, reader, op_types_to_quantize=["MatMul"], **choice)
        return error_between(old, new, feeds)

    expected = {name: error(nodes_to_quantize=[name]) for name in ("first", "middle", "last")}
    assert [layer.name for layer in found.layers] == sorted(expected, key=expected.get, reverse=True)
    assert {layer.name: layer.error for layer in found.layers} == pytest.approx(expected, rel=1e-3)
    assert (found.exclude, found.tolerance_met) == (["middle"], True)
    assert found.check.error == pytest.approx(error(nodes_to_exclude=["middle"]), rel=1e-3)


def test_int4_errors_are_those_of_the_quantiser_and_keeping_everything_is_said(tmp_path):
    found, feeds = analysed(residual(), tmp_path, "int4", tolerance=1e-4)
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    for layer in found.layers:
        others = {"first", "middle", "last"} - {layer.name}
        quantiser = MatMulNBitsQuantizer(residual(), nodes_to_exclude=others)
        quantiser.process()
        new = save(quantiser.model.model, tmp_path, "new.onnx")
        assert layer.error == pytest.approx(error_between(tmp_path / "model.onnx", new, feeds), rel=1e-3)
    assert len(found.exclude) == 3
    assert "only by keeping every layer" in found.verdict


@pytest.mark.parametrize("is_named", [True, False])
def test_a_float16_conversion_with_the_list_has_no_overflow(tmp_path, is_named):
    proto = overflowing() if is_named else overflowing([""] * 5)
    found, [feed] = analysed(proto, tmp_path, "float16")
    assert [(each.name, each.kind) for each in found.overflow] == [("b", "activation")]
    assert found.exclude == (["square", "root"] if is_named else ["Mul:b", "Sqrt:c"])
    assert (found.tolerance_met, found.check.overflows) == (True, [])
    assert any(NAMING in note for note in found.notes) is not is_named
    exec(NAMING, {"model": proto})
    converted = to_float16(proto, found.exclude)
    onnx.checker.check_model(converted, full_check=True)
    # onnx's evaluator computes in float16 itself.
    assert ReferenceEvaluator(converted).run(None, feed)[0] == pytest.approx(abs(feed["x"]), rel=0.01)


def test_the_check_sees_an_overflow_that_the_cpu_provider_hides(tmp_path):
    source = opened(overflowing(), tmp_path)
    feeds = make_feeds(source)
    with staged(source, [feeds], 0) as reference:
        method = Halving(reference, Keys(source.model))
        method.rank(lambda *_: None, lambda *_: None)
        method.required = []
        found = method._check([])
        assert (found.overflows[0], found.error) == ("b", None)
        assert method.check([]).meets(0.01)
        assert method.required == ["square", "root"]


def test_weights_that_overflow_or_vanish_and_a_mask(tmp_path):
    nodes = [
        node("Mul", "x tiny", "a", "shrink"),
        node("Mul", "a huge", "b", "grow"),
        node("Less", "b mask", "below", "less"),
        node("Where", "below x b", "y", "where"),
    ]
    stored = [tensor("tiny", 1e-9), tensor("huge", 1e9), tensor("mask", -3e38)]
    found, _ = analysed(model(nodes, "x", [port("y")], stored), tmp_path, "float16")
    assert [(each.name, each.kind) for each in found.overflow] == [("huge", "weight"), ("mask", "mask")]
    assert {each.name for each in found.vanish} == {"tiny", "a"}
    assert (set(found.exclude), found.tolerance_met) == ({"shrink", "grow"}, True)


def test_a_model_without_such_layers_is_refused(tmp_path):
    with pytest.raises(ViewerError, match="nothing to convert to int8"):
        analysed(overflowing(), tmp_path, "int8")


def test_the_command_takes_a_folder_of_samples(tmp_path):
    (folder := tmp_path / "samples").mkdir()
    for name, size in {"calm": 0.01, "loud": 3}.items():
        np.save(folder / f"{name}.npy", np.full((4, 8), size, np.float32))
    result = run_viewer("precision", save(overflowing(), tmp_path), "--to", "float16", "-i", folder, "--json")
    assert (result.returncode, result.stderr) == (0, "")
    report = json.loads(result.stdout)
    assert (report["samples"], report["exclude"]) == (2, ["square", "root"])
    assert report["overflow"][0]["largest"] == 9e6
    assert {"name": "square", "op_type": "Mul", "error": 1}.items() <= report["layers"][0].items()


def test_a_tolerance_that_no_list_meets_gives_status_1(tmp_path):
    body = onnx.helper.make_graph(overflowing().graph.node, "body", [], [port("y", [4, 8])])
    nodes = [
        node("Neg", "given", "x", "neg"),
        node("If", "yes", "z", "if", then_branch=body, else_branch=body),
    ]
    stored = [tensor("thousand", 1000), tensor("yes", True, bool)]
    proto = model(nodes, [port("given", [4, 8])], [port("z", [4, 8])], stored)
    result = run_viewer("precision", save(proto, tmp_path), "--to", "float16")
    assert (result.returncode, result.stderr) == (1, "")
    assert result.stdout.startswith("The tolerance of 0.01 was not met.")
    assert "inside subgraphs and functions are not ranked" in result.stdout


@pytest.mark.parametrize("to", ["float16", "int8"])
def test_an_output_that_is_nan_already_meets_no_tolerance(tmp_path, to):
    nodes = [node("Exp", "x", "e"), node("MatMul", "e w", "a"), node("Log", "a", "y")]
    proto = model(nodes, [port("x", [1, 2])], [port("y", [1, 2])], [tensor("w", -np.ones((2, 2)))])
    with pytest.raises(ViewerError, match="y is all NaN"):
        analysed(proto, tmp_path, to)
