"""Commands that are given a folder or an archive with several models."""

import json

import pytest

from tests import build
from tests.forms import zipped
from tests.serving import run_viewer


def linear(rows, width):
    weight = build.tensor("w", [[0.5] * width] * 3)
    ports = [build.port("x", (rows, 3))], [build.port("y", (rows, width))]
    return build.model([build.node("MatMul", "x w", "y")], *ports, [weight]).SerializeToString()


MODELS = {"a.onnx": linear("batch", 4), "b.onnx": linear(2, 5)}


@pytest.fixture
def folder(tmp_path):
    for name, content in MODELS.items():
        (tmp_path / name).write_bytes(content)
    return tmp_path


def test_info_summarises_each_model_with_the_dims_that_it_has(folder):
    models = json.loads(run_viewer("info", folder, "--json", "--dim", "batch=7").stdout)["models"]
    figures = [(each["path"], each["parameters"], each["macs"]) for each in models]
    assert figures == [("a.onnx", 3 * 4, 7 * 3 * 4), ("b.onnx", 3 * 5, 2 * 3 * 5)]
    misspelt = run_viewer("info", folder, "--dim", "btach=7")
    assert misspelt.returncode == 2
    assert "btach" in misspelt.stderr


def test_an_unreadable_model_fails_the_command_but_not_the_other_rows(folder):
    (folder / "c.onnx").write_bytes(MODELS["a.onnx"][:-9])
    done = run_viewer("info", folder)
    assert done.returncode == 2
    assert [line.split()[0] for line in done.stdout.splitlines()[1:3]] == list(MODELS)
    assert "c.onnx" in done.stderr


def test_a_path_can_lead_into_an_archive(tmp_path):
    (archive := tmp_path / "both.zip").write_bytes(zipped(MODELS))
    assert str(archive / "b.onnx") in run_viewer("info", archive).stderr
    assert json.loads(run_viewer("info", archive / "b.onnx", "--json").stdout)["parameters"] == 3 * 5
    assert "holds no file c.onnx" in run_viewer("info", archive / "c.onnx").stderr


def test_an_output_never_replaces_the_archive_that_is_read(tmp_path):
    (archive := tmp_path / "both.json").write_bytes(zipped(MODELS))
    assert run_viewer("export", archive / "b.onnx", "-o", archive).returncode == 2
    assert archive.read_bytes()[:2] == b"PK"
