"""`viewer run`."""

import json

import numpy as np
import onnx
import pytest

from tests.build import model, node, port, save
from tests.models import real_model
from tests.serving import run_viewer


@pytest.fixture
def logs(tmp_path):
    nodes = [node("Neg", "x", "t", "neg"), node("Log", "t", "y", "log\x1b[2J")]
    return save(model(nodes, [port("x", ["n"])]), tmp_path)


def test_outputs_and_named_values_are_saved(logs, tmp_path):
    np.save(given := tmp_path / "a=b.npy", [-1.0, -np.e])
    result = run_viewer("run", logs, "-i", f"x={given}", "-o", tmp_path / "out.npz", "--value", "t")
    assert (result.returncode, result.stderr) == (0, "")
    assert "converted from float64" in result.stdout
    with np.load(tmp_path / "out.npz") as saved:
        assert saved["y"] == pytest.approx([0, 1], abs=1e-6)
        assert saved["t"] == pytest.approx([1, np.e])


def test_a_nan_gives_status_1_and_names_stay_text(logs):
    result = run_viewer("run", logs, "--dim", "n=4")
    assert result.returncode == 1
    assert "First NaN: log\\x1b[2J (Log)\n  4 of 4 elements are NaN" in result.stdout


def test_a_failed_run_leaves_an_earlier_file(tmp_path):
    (kept := tmp_path / "out.npz").write_bytes(b"earlier")
    path = save(model([node("MatMul", "x x", "y", "product")]), tmp_path)
    result = run_viewer("run", path, "-o", kept, "--json")
    assert (result.returncode, json.loads(result.stdout)["failure"]["node"]["name"]) == (1, "product")
    assert kept.read_bytes() == b"earlier"
    assert sorted(each.name for each in tmp_path.iterdir()) == ["model.onnx", "out.npz"]


def test_minilm_and_its_quantised_twin_part_at_the_word_embeddings():
    old, new = real_model("minilm"), real_model("minilm_q8")
    result = run_viewer("run", new, "--against", old, "--json")
    gaps = json.loads(result.stdout)["comparison"]
    first = gaps["first_apart"]
    assert result.returncode == 1
    assert first["node"]["op_type"] == "DequantizeLinear"
    assert first["name"] == "/embeddings/word_embeddings/Gather_output_0"
    # Rounding to the table's step errs by half a step at most, and among thousands some come close.
    stored = {each.name: each for each in onnx.load(new).graph.initializer}
    step = onnx.numpy_helper.to_array(stored["embeddings.word_embeddings.weight_scale"])
    assert first["max_error"] == pytest.approx(step / 2, rel=0.01)
    assert [gap["verdict"] for gap in gaps["values"] if gap["is_output"]] == ["apart"]
