import json

from bench.disguise import disguised
from tests.build import model, node, save, tensor
from tests.serving import run_viewer


def version(alpha, bias, last):
    nodes = [
        node("Elu", "x", "a", "elu", alpha=alpha),
        node("Add", "a w", "b", "add"),
        node(last, "b", "y", "end"),
    ]
    return model(nodes, initializers=[tensor("w", bias)])


def test_differences_give_status_1(tmp_path):
    old = save(version(1.0, [1, 2], "Relu"), tmp_path, "old.onnx")
    new = save(version(0.5, [1, 5], "Tanh"), tmp_path, "new.onnx")
    result = run_viewer("diff", old, new, "--json")
    found = json.loads(result.stdout)
    assert result.returncode == 1
    assert found["added"] == [{"id": "n2", "name": "end", "op_type": "Tanh", "key": "n:end"}]
    assert [each["op_type"] for each in found["removed"] + found["changed"]] == ["Relu", "Elu"]
    [weight] = found["weights_changed"]
    assert (weight["name"], weight["max_difference"], weight["mean_difference"]) == ("w", 3, 1.5)
    text = run_viewer("diff", old, new, env={"PYTHONIOENCODING": "utf-8"})
    assert text.returncode == 1
    assert "~ Elu elu: alpha: 1.0 → 0.5" in text.stdout


def test_renames_give_status_0(tmp_path):
    proto = version(1.0, [1, 2], "Relu")
    result = run_viewer("diff", save(proto, tmp_path), save(disguised(proto), tmp_path, "new.onnx"))
    assert (result.returncode, result.stdout.splitlines()[0]) == (0, "No differences.")


def test_an_unreadable_side_is_named(tmp_path):
    (tmp_path / "broken.onnx").touch()
    result = run_viewer("diff", tmp_path / "broken.onnx", save(version(1.0, [1], "Relu"), tmp_path))
    assert (result.returncode, result.stdout) == (2, "")
    assert "broken.onnx" in result.stderr
