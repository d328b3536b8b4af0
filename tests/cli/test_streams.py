"""The exit status and the text do not depend on where the output goes."""

import os
import subprocess

import pytest

from tests.build import model, node, port, save
from tests.serving import ROOT, VIEWER, run_viewer
from tests.small_models import chain


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("check bad.onnx --all", 1),
        ("check bad.onnx --json", 1),
        ("diff a.onnx b.onnx", 1),
        ("run a.onnx --against b.onnx", 1),
        ("info a.onnx", 0),
        ("info absent.onnx", 2),
    ],
)
def test_a_closed_pipe_leaves_the_exit_status(tmp_path, command, status):
    chain(tmp_path / "a.onnx", "Relu")
    chain(tmp_path / "b.onnx", "Exp")
    save(model([node("Relu", "undefined", "y")]), tmp_path, "bad.onnx")
    words = [str(tmp_path / word) if word.endswith(".onnx") else word for word in command.split()]
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        done = subprocess.run([*VIEWER, *words], cwd=ROOT, stdout=pipe, stderr=pipe, timeout=120)
    assert done.returncode == status


def test_redirected_text_is_utf8_whatever_the_code_page(tmp_path):
    path = save(model([node("Relu", "输入", "y")], [port("输入")]), tmp_path, "m.onnx")
    windows = {"PYTHONIOENCODING": "cp1252"}
    assert "输入" in run_viewer("info", path, env=windows).stdout
    assert "模型.onnx" in run_viewer("info", tmp_path / "模型.onnx", env=windows).stderr
