import json

import pytest

from tests.serving import run_viewer
from tests.small_models import chain, operators_in, with_external_weight
from viewer.cli.arguments import parse


def test_info(tmp_path):
    model = with_external_weight(tmp_path / "模型 1.onnx", "w.bin")
    summary = json.loads(run_viewer("info", model, "--json").stdout)
    assert (summary["nodes"], summary["parameters"], summary["weight_bytes"]) == (1, 64 * 64, 64 * 64 * 4)
    text = run_viewer("info", tmp_path, env={"PYTHONIOENCODING": "ascii"})
    assert (text.returncode, text.stderr) == (0, "")
    assert "MatMul" in text.stdout


def test_export_to_a_file_and_to_stdout(tmp_path):
    model, output = chain(tmp_path / "m.onnx", "Relu", "Abs"), tmp_path / "m.JSON"
    assert run_viewer("export", model, "-o", output).returncode == 0
    written = json.loads(output.read_bytes())
    assert operators_in(written) == ["Relu", "Abs"]
    assert json.loads(run_viewer("export", model, "-o", "-").stdout) == written
    assert sorted(tmp_path.iterdir()) == sorted([model, output])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("info {}/absent.onnx", "does not exist"),
        ("info {}/empty.onnx", "empty"),
        ("info {}/none", "no model"),
        ("check {}", "Name one"),
        ("info", "MODEL"),
        ("inof {}/m.onnx", "neither a file nor a command"),
        ("export {}/m.onnx -o {}/m.xyz", ".json"),
        ("export {}/m.onnx -o {}/absent/m.json", "cannot be written"),
        ("export {}/kept.json -o {}/kept.json", "the model itself"),
        ("export {}/m.onnx -o {}/build.py --dim n=1", "viewer edit"),
        ("export {}/empty.onnx -o {}/kept.json", "empty"),
        ("serve --port 70000", "65535"),
        ("{}/empty.onnx --port 0 --no-browser --data-dir {}/data", "empty"),
        ("serve --port 0 --no-browser --data-dir {}/m.onnx", "--data-dir"),
    ],
)
def test_a_failure_is_one_plain_message_and_status_2(tmp_path, words, cause):
    chain(tmp_path / "m.onnx", "Relu")
    (tmp_path / "empty.onnx").touch()
    (tmp_path / "none").mkdir()
    (tmp_path / "kept.json").write_text("kept")
    result = run_viewer(*(word.format(tmp_path) for word in words.split()))
    assert (result.returncode, result.stdout) == (2, "")
    [message] = result.stderr.splitlines()
    assert cause in message.replace("empty.onnx", "")
    assert (tmp_path / "kept.json").read_text() == "kept"


def test_a_bad_setting_is_named():
    result = run_viewer("info", "m.onnx", env={"VIEWER_OPEN_MODELS": "many"})
    assert result.returncode == 2
    assert "VIEWER_OPEN_MODELS" in result.stderr


def test_a_model_alone_is_short_for_serve():
    assert parse(["a.onnx", "--no-browser", "b.onnx"]) == parse(["serve", "--no-browser", "a.onnx", "b.onnx"])
