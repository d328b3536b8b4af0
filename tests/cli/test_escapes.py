"""No name from a model controls the terminal, or changes a command that we suggest."""

import json
import shlex

import numpy as np
import pytest

import viewer
from tests.build import model, node, port, save, tensor
from tests.serving import run_viewer

EVIL = "a\x1b]0;title\x07\x9b2J"


@pytest.fixture
def path(tmp_path):
    nodes = [node("Reshape", [EVIL, "to"], ["r"], EVIL), node(EVIL, "r", "y", domain="my")]
    made = model(
        nodes, [port(EVIL, [EVIL, 3])], "y", [tensor("to", [7, 5], "int64")], opsets={"": 18, "my": 1}
    )
    return save(made, tmp_path)


@pytest.mark.parametrize(
    "command",
    [
        "info --dim q=1",
        "info --json",
        "info --csv nodes",
        "run -i q=MODEL.npy",
        "profile",
        "extract -o OUT --to q",
    ],
)
def test_escape_sequences_are_spelled_out(path, command):
    np.save(f"{path}.npy", np.ones(1))
    first, *flags = command.replace("MODEL", str(path)).replace("OUT", f"{path}.out").split()
    done = run_viewer(first, path, *flags)
    assert (printed := done.stdout + done.stderr)
    assert not set(printed) & set("\x1b\x07\x9b")


def test_a_refusal_to_simplify(tmp_path):
    twice = model([node("Neg", "x", [EVIL]), node("Abs", "x", [EVIL]), node("Relu", [EVIL], "y")])
    done = run_viewer("edit", save(twice, tmp_path), "-o", tmp_path / "out.onnx", "--simplify")
    assert (done.returncode, "\x1b" in done.stderr, "\\x1b" in done.stderr) == (2, False, True)


def test_json_still_holds_the_exact_name(path):
    assert json.loads(run_viewer("info", path, "--json").stdout)["inputs"][0]["name"] == EVIL


def test_an_uncaught_error_is_safe_to_print(path):
    with pytest.raises(viewer.ViewerError) as raised:
        viewer.load(path, dims={"q": 1})
    assert "\\x1b]0;title" in str(raised.value)


def test_a_suggested_flag_is_quoted_for_the_shell(tmp_path):
    name = "a b; $(touch c)"
    made = model(
        [node("Own", "x", [name], domain="my"), node("Shape", [name], "y")], opsets={"": 18, "my": 1}
    )
    done = run_viewer("extract", save(made, tmp_path), "-o", tmp_path / "cut.onnx", "--from", name)
    assert shlex.split(done.stderr.strip().removesuffix(".").rpartition("as in ")[2]) == [
        "--type",
        f"{name}=float32",
    ]
