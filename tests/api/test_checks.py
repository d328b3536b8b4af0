"""`viewer.check`, `diff`, `info` and `gate`."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest

import viewer
from tests.build import model, node, port, save, tensor
from tests.serving import ROOT, run_viewer


def dense(name="x", columns=50, reads=None):
    nodes = [node("MatMul", [reads or name, "w"], "y", "fc")]
    ports = [port(name, ("batch", 10))], [port("y", ("batch", columns))]
    return model(nodes, *ports, [tensor("w", np.ones((10, columns)))])


def test_check_is_false_for_an_error_and_says_why():
    assert viewer.check(dense())
    result = viewer.check(dense(reads="nowhere").SerializeToString())
    assert any(part.name == "fc" for error in result.errors for part in error.nodes)
    with pytest.raises(AssertionError, match=r"<Check: \d errors?\. error \[.*nowhere"):
        assert result


def test_check_is_false_for_a_target_that_is_only_estimated():
    result = viewer.check(dense(), target="nnapi", dims={"batch": 1})
    assert (result.errors, result.partitions.estimate, result.partitions.nodes) == ([], True, 1)
    assert not result and not result.target


def test_diff_is_true_only_for_models_that_were_shown_to_be_equal(tmp_path):
    assert viewer.diff(dense(), save(dense(), tmp_path))
    unread = viewer.diff(dense(), dense(), weights=False)
    assert not unread and not unread.different
    assert "not known" in repr(unread)
    wider = viewer.diff(dense(), dense(columns=60))
    assert not wider and wider.breaks_callers
    assert [each.name for each in wider.weights_changed] == ["w"]
    assert (wider.growth["parameters"].change, wider.growth["macs"].percent) == (100, 20)


def test_info_gives_what_the_command_gives(tmp_path):
    onnx.save(dense(), path := tmp_path / "m.onnx", save_as_external_data=True, location="data")
    result = viewer.info(path, dims={"batch": 3})
    assert (result.parameters, result.macs, result.inputs[0].shape) == (500, 1500, (3, 10))
    assert result.total_bytes == path.stat().st_size + 2000
    printed = run_viewer("info", path, "--dim", "batch=3", "--json").stdout
    assert json.loads(result.to_json()) == json.loads(printed)


def test_gate_passes_only_what_was_judged_and_holds(tmp_path):
    (rules := tmp_path / "gate.toml").write_text("max = { parameters = 500 }")
    assert viewer.gate(dense(), baseline=dense(), rules=rules)
    renamed = viewer.gate(dense("image"), baseline=dense())
    assert not renamed and repr(renamed).startswith("<Gate: fail. interface:")
    assert "image" in str(renamed) and "image" in renamed.to_markdown()
    unjudged = viewer.gate(dense(), rules={"max_growth_percent": {"file_bytes": 5}})
    assert not unjudged and unjudged.verdict == "unknown"
    with pytest.raises(viewer.ViewerError, match="Did you mean targets"):
        viewer.gate(dense(), rules={"target": []})


def test_the_functions_are_light_and_no_module_hides_them():
    code = """import sys, viewer.cli.gate, viewer
assert all(type(each) is type(lambda: 0) for each in (viewer.check, viewer.diff, viewer.info, viewer.gate))
assert not {"onnx", "numpy"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
