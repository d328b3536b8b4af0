"""A runtime that is one file and one entry of RUNTIMES works as a target, through the real command."""

import json
import os
import subprocess
import sys

import pytest

from tests.build import model, node, save
from tests.serving import ROOT, run_viewer

LIBRARY = """
__version__ = "3.1"

def compile(path, optimise):
    content = open(path, "rb").read()
    if b"Erf" in content:
        raise RuntimeError("missing: Erf")
    if b"Tanh" in content:  # These are OpenVINO's words, which must mean nothing here.
        raise RuntimeError("No conversion rule found for operations: Tanh")
    if b"Sigmoid" in content and optimise:
        raise RuntimeError("bad fusion")
    return lambda inputs: inputs["x"]
"""
ADAPTER = """
from viewer.runtimes.libraries import RUNTIMES
from viewer.runtimes.runtime import Runtime

class Toy(Runtime):
    name, title = "toy", "Toy"
    without_optimising = "Pass optimise=False."

    def load(self, path, optimise):
        return self.import_library().compile(path, optimise)

    def refused_operators(self, message):
        return dict.fromkeys(message.split("missing: ")[1:])

RUNTIMES["toy"] = Toy()
"""


@pytest.fixture
def with_toy(tmp_path):
    """An environment in which every process registers the runtime as it starts."""
    (tmp_path / "toy.py").write_text(LIBRARY)
    (tmp_path / "sitecustomize.py").write_text(ADAPTER)
    return {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}


@pytest.mark.parametrize(
    ("op_type", "verdict", "errors", "words"),
    [
        ("Abs", "yes", [], "it ran on generated inputs"),
        ("Erf", "no", [("target-operator", ["second"])], "Toy 3.1 has no conversion for"),
        ("Tanh", "no", [("target-refusal", [])], "Toy 3.1 says: No conversion rule"),
        ("Sigmoid", "no", [("target-refusal", ["second"])], "Pass optimise=False."),
    ],
)
def test_it_is_judged(op_type, verdict, errors, words, with_toy, tmp_path):
    path = save(model([node("Relu", "x", "a", "first"), node(op_type, "a", "y", "second")]), tmp_path)
    done = run_viewer("check", path, "--target", "toy", "--json", env=with_toy)
    report = json.loads(done.stdout)
    assert (report["target"]["title"], report["target"]["verdict"]) == ("Toy 3.1", verdict)
    stopping = [each for each in report["findings"] if each["severity"] == "error"]
    assert [(each["rule"], [n["name"] for n in each["nodes"]]) for each in stopping] == errors
    assert words in done.stdout


def test_the_command_line_knows_it_and_imports_no_library(with_toy, tmp_path):
    (tmp_path / "toy").write_text("max_opset = 1")  # A runtime wins over a file of its name.
    code = (
        "import sys; from viewer.cli import arguments; from viewer.queries.target_file import target_of;"
        "print(arguments.build_parser(['check'])[1]['check'].format_help(), target_of('toy'));"
        "print({'toy', 'onnx', 'numpy', 'onnxruntime', 'openvino'} & set(sys.modules))"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | with_toy, text=True, timeout=60
    )
    words = " ".join(printed.split())
    assert "will it run on onnxruntime, onnxruntime==1.16, openvino, toy, qnn," in words
    assert words.endswith("('toy', None) set()")
