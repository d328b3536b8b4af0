"""An error's next step must work as typed."""

import subprocess
import sys
from pathlib import Path

from tests.build import model, node, save
from viewer import errors


def test_dim_on_a_model_without_symbols_names_shape(tmp_path):
    path = save(model([node("Relu", "x", "y")]), tmp_path)
    command = [sys.executable, "-m", "viewer", "info", path, "--dim", "batch=1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "--shape INPUT=N,N. Its inputs are x." in done.stderr


def test_an_extra_is_installed_where_the_viewer_runs(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "prefix", str(Path(errors.__file__).parents[1] / ".venv"))
    assert errors.install_command("onnxslim").startswith(".venv/")
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    assert errors.install_command("onnxslim") == "pip install onnxslim"
