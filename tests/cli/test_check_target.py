import json

import numpy as np

from tests.build import model, node, port, save, tensor
from tests.serving import run_viewer


def test_only_what_stops_the_target_is_an_error(tmp_path):
    # ONNX Runtime refuses two nodes of one name. Another target need not.
    nodes = [node("Relu", "x", "t", "same"), node("Abs", "t", "y", "same")]
    path, target = save(model(nodes, outputs=[port("y")]), tmp_path), tmp_path / "npu.toml"
    target.write_text('opset = [7, 18]\r\noperators = ["Relu", "Abs"]', encoding="utf-16")
    fits = run_viewer("check", path, "--target", target, "--json")
    answer = json.loads(fits.stdout)
    assert (fits.returncode, answer["target"]["verdict"]) == (0, "unknown")
    assert answer["lowest_opset"]["opset"] == 7
    assert [(each["rule"], each["severity"]) for each in answer["findings"]] == [
        ("duplicate-node-name", "warning")
    ]
    refused = run_viewer("check", path, "--target", "onnxruntime")
    assert (refused.returncode, "? No." in refused.stdout) == (1, True)
    assert "error: Two nodes with one name" in refused.stdout


def test_what_is_no_target(tmp_path):
    path = save(model([node("Relu", "x", "y")]), tmp_path)
    for target, cause in (("abacus", "is not a target"), (tmp_path / "absent.toml", "cannot be read")):
        result = run_viewer("check", path, "--target", target)
        assert (result.returncode, cause in result.stderr) == (2, True)


def test_a_model_that_loads_but_fails_at_the_given_sizes(tmp_path):
    weights = [tensor("target", [1, 3], np.int64)]
    made = model([node("Reshape", "x target", "y", "head")], [port("x", ("N", 3))], initializers=weights)
    check = ("check", save(made, tmp_path), "--target", "onnxruntime")
    runs, fails = run_viewer(*check), run_viewer(*check, "--dim", "N=2")
    assert (runs.returncode, "? Yes." in runs.stdout, "N=1" in runs.stdout) == (0, True, True)
    assert (fails.returncode, "every run at the given sizes fails" in fails.stdout) == (1, True)
