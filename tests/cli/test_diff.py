import json
import os

import numpy as np
import onnx
import pytest

from bench.disguise import disguised
from tests.build import model, node, save, tensor
from tests.serving import run_viewer
from viewer.compare.diff import contents
from viewer.errors import ViewerError
from viewer.queries.diff import diff
from viewer.queries.session import Session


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


def test_renames_inside_give_status_0(tmp_path):
    proto = version(1.0, [1, 2], "Relu")
    result = run_viewer("diff", save(proto, tmp_path), save(disguised(proto), tmp_path, "new.onnx"))
    assert (result.returncode, result.stdout.splitlines()[0]) == (0, "No differences.")


def test_an_unreadable_side_is_named(tmp_path):
    (tmp_path / "broken.onnx").touch()
    result = run_viewer("diff", tmp_path / "broken.onnx", save(version(1.0, [1], "Relu"), tmp_path))
    assert (result.returncode, result.stdout) == (2, "")
    assert "broken.onnx" in result.stderr


def test_a_renamed_input_or_output_breaks_callers(tmp_path):
    old = save(model([node("Relu", "x", "y")]), tmp_path)
    new = save(model([node("Relu", "image", "y")], "image"), tmp_path, "new.onnx")
    result = run_viewer("diff", old, new, env={"PYTHONIOENCODING": "utf-8"})
    assert result.returncode == 1
    assert result.stdout.splitlines()[0] == "Callers break: 1 input was renamed (x → image)."


def with_data_file(folder, name):
    proto = version(1.0, np.arange(100), "Relu")
    onnx.save(
        proto, folder / f"{name}.onnx", save_as_external_data=True, location=f"{name}.data", size_threshold=0
    )
    return folder / f"{name}.onnx", folder / f"{name}.data"


@pytest.mark.parametrize("damage", ["missing", "short", "unreadable"])
def test_data_that_cannot_be_read_gives_status_2(tmp_path, damage):
    (old, _), (new, data) = with_data_file(tmp_path, "old"), with_data_file(tmp_path, "new")
    {"missing": data.unlink, "short": lambda: os.truncate(data, 399), "unreadable": lambda: data.chmod(0)}[
        damage
    ]()
    if damage == "unreadable" and os.access(data, os.R_OK):
        pytest.skip("This user may read any file.")
    result = run_viewer("diff", old, new, "--json")
    assert (result.returncode, json.loads(result.stdout)["equal"]) == (2, False)
    assert "new.data" in result.stderr
    if damage == "missing":
        assert run_viewer("diff", old, new, "--no-weights").returncode == 0
        assert run_viewer("diff", save(version(0.5, np.arange(100), "Relu"), tmp_path), new).returncode == 1


@pytest.mark.parametrize("victim", ["old.onnx", "old.data", "new.onnx", "new.data"])
@pytest.mark.parametrize("reads_before", [0, 1])
def test_a_file_overwritten_meanwhile_is_an_error(tmp_path, monkeypatch, victim, reads_before):
    (old, _), (new, _) = with_data_file(tmp_path, "old"), with_data_file(tmp_path, "new")
    digest, reads = contents._digest, []

    def digest_then_overwrite(*arguments):
        reads.append(digest(*arguments))
        if len(reads) == reads_before + 1:
            (tmp_path / victim).write_bytes(bytes(500))
        return reads[-1]

    monkeypatch.setattr(contents, "_digest", digest_then_overwrite)
    with pytest.raises(ViewerError, match="changed during the comparison"):
        diff(old_path=str(old), as_json=False, everything=False, weights=True).answer(Session(new, False))
