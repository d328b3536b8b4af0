import sys
from contextlib import closing

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto

from bench.plain_runs import PlainRuns
from bench.targets import Case, assess
from tests.build import BOOL, function, graph, model, node, opened, port, save, tensor
from tests.models import SHARED
from viewer.edit.stripped import write_stripped
from viewer.errors import ViewerError
from viewer.formats.onnx import read
from viewer.ir.sizes import Sizes
from viewer.runtimes import loader
from viewer.shapes import refine_shapes
from viewer.supervisor import parent
from viewer.targets import judge, target_from_toml, target_named
from viewer.targets.limits import limits_of

RELU = [node("Relu", "x", "y", "relu")]


def judged(source, target):
    chosen = target_from_toml(target) if " = " in target else target_named(target)
    return judge(source, refine_shapes(source, Sizes()), chosen)


def blamed(verdict):
    return {(each.rule, part.name) for each in verdict.findings for part in each.nodes}


def causes(verdict):
    return verdict.verdict, {each.rule for each in verdict.findings if not each.nodes}


def with_many_faults():
    branch = graph([node("Own", "x", "o", "nested", domain="my")], [], [port("o")])
    nodes = [
        node("Own", "x", "a", "custom", domain="my"),
        node("Relu", "a", "b", "after"),
        node("Erf", "wide", "c", "erf"),
        node("Erf", "half", "d", "widened"),  # No kernel, but the runtime casts around it.
        node("Mish", "x", "e", "mish"),  # No kernel, but a function body.
        node("If", "flag", "f", "if", then_branch=branch, else_branch=branch),
        node("F", "x", "g", "fine_call", domain="local"),
        node("F", "wide", "h", "call", domain="local"),
    ]
    inputs = ["x", port("wide", dtype=TensorProto.DOUBLE), port("half", dtype=TensorProto.FLOAT16)]
    return model(
        nodes,
        [*inputs, port("flag", (), BOOL)],
        "b c d e f g h",
        opsets={"": 18, "my": 1, "local": 1},
        functions=[function("F", [node("Tan", "a", "b", "tan")])],
    )


def test_every_node_to_blame_is_found_and_no_other(tmp_path):
    verdict = judged(opened(with_many_faults(), tmp_path), "onnxruntime")
    assert verdict.verdict == "no"
    assert blamed(verdict) == {
        ("target-operator", "custom"),
        ("target-operator", "nested"),
        ("target-type", "erf"),
        ("target-type", "tan"),
    }
    assert [call.name for each in verdict.findings for call in each.calls] == ["call"]
    assert any("Erf (version 13) with float64" in each.message for each in verdict.findings)


def test_a_version_without_a_kernel(tmp_path):
    made = model([node("Add", "x x", "y", "add")], opsets={"": 6})
    assert blamed(judged(opened(made, tmp_path), "onnxruntime")) == {("target-version", "add")}


def test_the_installed_release_has_the_version_limits_in_the_table(tmp_path):
    limits = limits_of(onnxruntime.__version__)
    assert limits, "Add this release to releases.py"

    def loads(opset, ml_opset, ir):
        made = model(RELU, opsets={"": opset, "ai.onnx.ml": ml_opset}, ir_version=ir)
        try:
            return bool(onnxruntime.InferenceSession(made.SerializeToString()))
        except Exception:
            return False

    assert loads(*limits)
    for name, highest in limits._asdict().items():
        assert not loads(*limits._replace(**{name: highest + 1}))
    made = model(RELU, opsets={"": limits.opset + 1}, ir_version=limits.ir + 1)
    verdict = judged(opened(made, tmp_path), f"onnxruntime=={onnxruntime.__version__}")
    assert causes(verdict) == ("no", {"target-opset", "target-ir"})
    assert "refused" in verdict.summary


def test_a_release(tmp_path):
    source = opened(model([*RELU, node("Gelu", "y", "z", "gelu")], outputs="z", opsets={"": 20}), tmp_path)
    old = judged(source, "onnxruntime==1.16.3")
    assert causes(old) == ("no", {"target-opset", "target-ir"})
    assert blamed(old) == {("target-version", "gelu")}
    assert causes(judged(source, "onnxruntime==1.17")) == ("no", {"target-ir"})
    for release in ("1.18", "1.99"):
        assert causes(judged(source, f"onnxruntime=={release}")) == ("unknown", set())


def test_broken_wiring_stops_a_target_that_is_not_loaded(tmp_path):
    source = opened(model([node("Relu", "absent", "y", "relu")]), tmp_path)
    verdict = judged(source, 'operators = ["Relu"]')
    assert (verdict.verdict, blamed(verdict)) == ("no", {("undefined-input", "relu")})


def test_a_target_file(tmp_path):
    source = opened(with_many_faults(), tmp_path)
    listed = 'operators = ["my.Own", "Relu", "ai.onnx.Erf", "Mish", "If"'
    assert blamed(judged(source, listed + "]")) == {("target-operator", "tan")}
    verdict = judged(source, listed + ', "local.F"]')
    assert (verdict.verdict, verdict.summary.startswith("Every operator is listed")) == ("unknown", True)
    assert judged(source, "opset = [7, 18]").verdict == "unknown"
    assert blamed(judged(source, "max_opset = 17")) == {("target-version", "mish")}
    assert causes(judged(source, "min_opset = 19\nmax_ir = 9")) == ("no", {"target-opset", "target-ir"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "describes nothing"),
        ("max_opset: 13", "line 1"),
        ("max_opst = 13", "Write max_opset"),
        ("opset = 13", "not a range"),
        ("opset = [13, 7]", "lower first"),
        ("max_opset = true", "whole number"),
        ('operators = ["Conv, Relu"]', "own quotes"),
        ('operators = "Conv"', "not a list"),
    ],
)
def test_a_bad_target_file(text, cause):
    with pytest.raises(ViewerError, match=cause):
        target_from_toml(text)


def test_a_target_survives_its_way_through_a_link():
    target = target_from_toml(
        'name = "É \\"1\\""\nopset = {min = 9, max = 13}\noperators = ["a::B"] # private'
    )
    assert target_from_toml(target.as_toml()) == target
    assert (target.operators, "private" in target.as_toml()) == ({"a.B"}, False)


@pytest.mark.parametrize(("op_type", "expected"), [("Relu", "unknown"), ("Invented", "no")])
def test_a_copy_without_weights(op_type, expected, tmp_path):
    nodes = [node("MatMul", "x w", "t"), node(op_type, "t", "y")]
    source = opened(model(nodes, initializers=[tensor("w", np.ones((3, 4096)))]), tmp_path)
    write_stripped(source, tmp_path / "copy.onnx", weights=False, traces=False)
    assert judged(read(tmp_path / "copy.onnx"), "onnxruntime").verdict == expected


@pytest.mark.parametrize(("reads", "expected"), [("x w", "no"), ("x x", "yes")])
def test_missing_data_stops_it_only_if_a_node_reads_it(reads, expected, tmp_path):
    made, path = model([node("Add", reads, "y")], initializers=[tensor("w", [1, 2, 3])]), tmp_path / "m.onnx"
    onnx.save(made, path, save_as_external_data=True, location="data", size_threshold=0)
    (tmp_path / "data").unlink()
    verdict = judged(read(path), "onnxruntime")
    assert (verdict.verdict, bool(verdict.findings)) == (expected, expected == "no")


@pytest.mark.skipif(sys.platform == "win32", reason="uses signals")
@pytest.mark.parametrize(
    ("trouble", "expected", "words"),
    [("os.abort()", "no", "crashed"), ("time.sleep(60)", "unknown", "stopped")],
)
def test_a_runtime_that_crashes_or_hangs(trouble, expected, words, tmp_path, monkeypatch):
    (tmp_path / "openvino.py").write_text(
        f"import os, time\n__version__ = '1'\ndef __getattr__(name):\n    if name == 'frontend': {trouble}\n"
        "    raise AttributeError(name)\n"
    )
    monkeypatch.setattr(parent, "_BOOT", f"import sys; sys.path.insert(0, {str(tmp_path)!r}); {parent._BOOT}")
    monkeypatch.setenv("VIEWER_WORKER_SECONDS", "3" if expected == "unknown" else "60")
    verdict = judged(opened(model(RELU), tmp_path), "openvino")
    assert (verdict.verdict, words in verdict.summary) == (expected, True)


def test_openvino_for_real_leaves_nothing_in_the_home_folder(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    assert judged(opened(model(RELU), tmp_path), "openvino").verdict == "yes"
    verdict = judged(opened(with_many_faults(), tmp_path), "openvino")
    assert blamed(verdict) == {("target-operator", "custom"), ("target-operator", "nested")}
    assert list(home.iterdir()) == []


def test_a_refusal_of_the_whole_model_gives_its_cause_and_no_path(tmp_path):
    verdict = judged(read(save(model(RELU, opsets={}), tmp_path)), "onnxruntime")
    (finding,) = verdict.findings
    assert "Missing opset" in finding.message
    assert "/" not in finding.message


def test_some_of_the_corpus():
    expected = {
        "NVIDIA+TensorRT/matmul.bf16.onnx": ("refused", "no", ""),
        "ROCm+AMDMIGraphX/int4_const_identity_block_sz_2_qdq_test.onnx": ("never runs", "no", ""),
        "onnx+onnx/test_flexattention_soft_cap.onnx": ("refused", "no", ""),
        "snakers4+silero-vad/silero_vad.onnx": ("runs", "yes", ""),
    }
    if not (corpus := SHARED / "corpus").exists():
        pytest.skip("../shared/corpus is absent")
    with closing(PlainRuns()) as plain, closing(loader.Loader("onnxruntime", 300)) as runtime:
        assert {file: assess(Case("", corpus / file), plain, runtime)[:3] for file in expected} == expected
