"""The hook, the textconv and the CI job of docs/ci.md, run as the manual gives them in a real repository."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig

import numpy as np
import onnx
import pytest

from tests.build import graph, model, node, opened, port, tensor
from tests.test_docs import FENCED, page
from viewer.export.dump import dump_text

needs_git = pytest.mark.skipif(
    sys.platform == "win32" or not shutil.which("git"), reason="the commands need git and a POSIX shell"
)


def block(text):
    (found,) = (body for _, body in FENCED.findall(page("ci")) if text in body)
    return found


def write(path, *, name="x", alpha=0.25, last=0, reads="a"):
    """The bias is in the model file, and the matrix is in a data file."""
    nodes = [
        node("LeakyRelu", name, "a", "leak", alpha=alpha),
        node("MatMul", [reads, "w"], "b"),
        node("Add", "b bias", "y"),
    ]
    weights = [tensor("w", np.ones((3, 100))), tensor("bias", [0] * 99 + [last])]
    path.parent.mkdir(exist_ok=True)
    path.with_name("data").unlink(missing_ok=True)
    proto = model(nodes, [port(name)], [port("y", (2, 100))], weights)
    onnx.save(proto, path, save_as_external_data=True, location="data")


@pytest.fixture
def shell(tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "PATH": f"{sysconfig.get_path('scripts')}:{env['PATH']}"}

    def run(script, status=0):
        done = subprocess.run(
            ["sh", "-ec", script], cwd=tmp_path, env=env, capture_output=True, encoding="utf-8", timeout=120
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    run("git init -q; git config user.name Test; git config user.email test@example.com")
    return run


@needs_git
def test_git_diff_shows_a_changed_weight_and_attribute_and_nothing_else(shell, tmp_path):
    shell(block("diff.viewer.textconv"))
    write(tmp_path / "model.onnx")
    shell("git add .; git commit -qm first")
    write(tmp_path / "model.onnx", alpha=0.5, last=1e-30)
    changed = [line for line in shell("git diff").splitlines() if re.match(r"[-+] ", line)]
    assert [re.sub(r"hash \w{16}", "hash", line) for line in changed] == [
        "-  weight bias: float32[100] hash",
        "+  weight bias: float32[100] hash",
        "-    alpha = 0.25",
        "+    alpha = 0.5",
    ]


@needs_git
def test_the_hook_judges_what_is_staged(shell, tmp_path):
    (hook := tmp_path / ".git/hooks/pre-commit").write_text(block("#!/bin/sh"))
    hook.chmod(0o755)
    path = tmp_path / "my modèles/a b.onnx"
    write(path)
    assert "Passed" in shell("git add .; git commit -qm first")
    write(path, name="image")
    shell("git add .")
    write(path, alpha=0.5)
    assert re.search("Failed +interface", shell("git commit -qm renamed", status=1))
    assert re.search("Passed +interface", shell("git commit -qam alpha"))


@needs_git
def test_the_commands_of_the_ci_job_and_of_pre_commit(shell, tmp_path):
    write(tmp_path / "baseline/model.onnx")
    write(tmp_path / "model.onnx", reads="nowhere")
    (tmp_path / "gate.toml").write_text("max_growth_percent = { macs = 0 }")
    _, gate, summary = re.findall("- run: (.*)", block("on: pull_request"))
    shell(gate, status=1)
    assert "nowhere" in shell(f"GITHUB_STEP_SUMMARY=summary; {summary}; cat summary")
    assert "nowhere" in shell(re.findall("entry: (.*)", block("repos:"))[0] + " model.onnx", status=1)


def test_the_dump_shows_changes_in_subgraphs_and_long_attributes_on_one_line(tmp_path):
    def dump(last=0, text="a", element=0.0):
        constant = node("Constant", [], "c", value=tensor("", [0.0] * 99 + [element]))
        nodes = [
            node("Odd", "x", "y", "line\nbreak", ids=[0] * 5000 + [last], text="x" * 20_000 + text),
            node("If", "x", "z", then_branch=graph([constant], [], "c")),
        ]
        return dump_text(opened(model(nodes), tmp_path)).splitlines()

    plain = dump()
    assert '  Odd(x) -> y  # "line\\nbreak"' in plain
    assert max(map(len, plain)) < 120
    for other in dump(last=1), dump(text="b"), dump(element=-0.0):
        assert sum(a != b for a, b in zip(plain, other, strict=True)) == 1
