"""What is said of a copy that is written, and what happens when a check cannot be made."""

import os
import signal
import sys

import numpy as np
import onnx
import pytest

import viewer
from tests.build import BOOL, INT64, function, graph, model, node, port, save, tensor
from tests.serving import run_viewer
from viewer.edit.changes.dims import SetDims
from viewer.edit.verify import verifier
from viewer.errors import ViewerError

STORE_SHAPES = {"edit": "store_shapes"}


def plain(*nodes, stored=(), **options):
    return model(nodes or [node("Relu", "x", "y")], "x", [port("y")], stored, **options)


def said(report):
    return report["verdict"], " ".join(report["verification"] + report["warnings"])


def with_data_file(folder):
    weight = tensor("w", np.arange(60_000).reshape(-1, 2, 3))
    proto = model([node("Add", "x w", "y")], "x", [port("y", weight.dims)], [weight])
    onnx.save(proto, folder / "model.onnx", save_as_external_data=True, location="w.bin")
    return folder / "model.onnx"


def test_the_command_and_the_api_refuse_alike_and_can_skip_it(tmp_path):
    path, out = save(plain(node("Softmax", "x", "y", "soft")), tmp_path), tmp_path / "out.onnx"
    words = ["edit", path, "-o", out, "--set-attribute", "soft", "axis=7"]
    ran = run_viewer(*words)
    assert (ran.returncode, ran.stdout, out.exists()) == (2, "", False)
    assert "fails onnx's full check" in ran.stderr and "axis" in ran.stderr
    with pytest.raises(ViewerError) as raised:
        viewer.save(path, out, viewer.edits.set_attribute("soft", "axis", 7))
    assert raised.value.message in ran.stderr and not out.exists()
    ran = run_viewer(*words, "--no-verify")
    assert ran.returncode == 0 and "Not verified" in ran.stdout and "Size: " in ran.stdout
    assert viewer.extract(path, out, outputs="y", verify=False).verdict == "skipped"


def test_renamed_and_removed_ports_are_followed(edit):
    proto = model([node("Sub", "a b", "y"), node("Neg", "a", "z")], "a b", [port("y"), port("z")])
    swaps = [{"edit": "rename", "old": old, "new": new} for old, new in ("at", "ba", "tb", "yo")]
    verdict, words = said(edit(proto, *swaps, {"edit": "remove_output", "value": "z"}))
    assert verdict == "verified" and "exactly in 1 output" in words


def test_an_edit_that_changes_results_is_run_but_not_said_to_match(edit):
    proto = plain(node("Neg", "x", "a", "neg"), node("Relu", "a", "y"))
    verdict, words = said(edit(proto, {"edit": "remove_node", "node": "neg"}, STORE_SHAPES))
    assert verdict == "verified" and "runs on generated inputs" in words and "matches" not in words


def test_dims_that_cannot_work_are_refused_if_dynamic_and_written_with_a_warning_if_fixed(edit, replacing):
    def product(size):
        return model(
            [node("MatMul", "x w", "y")], [port("x", (2, size))], [port("y")], [tensor("w", np.eye(3))]
        )

    with pytest.raises(ViewerError, match="runs only at the old size"):
        edit(product(3), replacing(product("N"), SetDims))
    assert not edit.out.exists()
    report = edit(product(3), replacing(product(5), SetDims))
    assert report["verdict"] == "faulty" and "onnx's full check" in " ".join(report["warnings"])
    assert edit.out.exists()


def test_an_opset_that_the_runtime_lacks_is_written_with_a_warning(edit):
    report = edit(plain(node("Add", "x x", "y"), opsets={"": 7}), {"edit": "convert_opset", "opset": 6})
    assert report["verdict"] == "faulty" and "does not load in ONNX Runtime" in report["warnings"][-1]


def test_a_cut_of_unknown_rank_is_written_with_a_warning(edit):
    nodes = [node("Reshape", "x s", "a"), node("ReduceSum", "a", "y", keepdims=0)]
    proto = model(nodes, ["x", port("s", ("rank",), INT64)], [port("y", ())])
    report = edit(proto, {"edit": "extract", "outputs": ["a"]})
    assert report["verdict"] == "incomplete" and report["warnings"] and "no known rank" in said(report)[1]


def test_a_cut_from_a_function_is_not_compared_with_namesakes_outside(edit):
    inner = function("F", [node("Neg", "x", "y", "neg"), node("Abs", "y", "z")], "x", "z")
    proto = plain(node("F", "x", "y", domain="local"), functions=[inner], opsets={"": 18, "local": 1})
    verdict, words = said(edit(proto, {"edit": "extract", "nodes": ["neg"]}))
    assert verdict == "incomplete" and "not compared" in words and "runs on generated inputs" in words


def test_a_fault_of_the_original_does_not_block(edit):
    proto = plain(node("Own", "x", "y", domain="mine"), opsets={"": 18, "mine": 1})
    verdict, words = said(edit(proto, STORE_SHAPES))
    assert verdict == "incomplete" and "does not load in ONNX Runtime, but the original" in words


def test_outputs_without_numbers_prove_nothing(edit):
    verdict, words = said(edit(plain(node("Mul", "x w", "y"), stored=[tensor("w", np.nan)]), STORE_SHAPES))
    assert verdict == "incomplete" and "no numbers to compare in y" in words and "matches" not in words


def test_without_onnx_runtime_only_the_check_is_made(edit, monkeypatch):
    monkeypatch.setattr(verifier, "is_installed", lambda name: False)
    verdict, words = said(edit(plain(), STORE_SHAPES))
    assert verdict == "incomplete" and "passes onnx's full check." in words and "needs ONNX Runtime" in words


def test_data_files_are_verified_and_counted_even_when_linked(edit, replacing, tmp_path):
    path = with_data_file(tmp_path)
    os.link(tmp_path / "w.bin", tmp_path / "twin.bin")  # As in the store. onnx refuses such a file.
    report = edit(path, STORE_SHAPES)
    assert report["verdict"] == "verified"
    assert report["bytes_before"] == path.stat().st_size + 240_000
    assert report["bytes_after"] == edit.out.stat().st_size + 240_000
    with pytest.raises(ViewerError, match="full check"):
        edit(path, replacing(plain(node("Relu", "x", "y", alpha=1.0))))


def test_missing_weights_are_not_run(edit, tmp_path):
    path = with_data_file(tmp_path)
    (tmp_path / "w.bin").unlink()
    verdict, words = said(edit(path, STORE_SHAPES))
    assert verdict == "incomplete" and "not loaded or run. Some weights are missing" in words


def test_growth_is_a_warning(edit):
    report = edit(plain(), {"edit": "set_metadata", "key": "k", "value": "v" * 200_000})
    assert report["warnings"] == ["The copy is 200 kB larger than the original."]


def looping(turns):
    ports = [port("i", (), INT64), port("c", (), BOOL), port("v")]
    body = graph([node("Identity", "c", "d"), node("Abs", "v", "w")], ports, [port("d", (), BOOL), port("w")])
    stored = [tensor("turns", turns, np.int64), tensor("go", True, bool)]
    return plain(node("Loop", "turns go x", "y", body=body), stored=stored)


@pytest.fixture
def on_run(shared_process, monkeypatch):
    """Has something done to the child process just before it runs a file of this name."""
    ask = shared_process.ask

    def install(name, act):
        def asked(action, path, *arguments, **options):
            if (action, path.name) == ("run", name):
                options = act(shared_process) or options
            return ask(action, path, *arguments, **options)

        monkeypatch.setattr(shared_process, "ask", asked)

    return install


def test_a_hang_is_a_verdict(edit, refusal, replacing, on_run):
    on_run("out.onnx", lambda _: {"seconds": 0.2})
    assert "did not end within 0.2 s" in refusal(looping(1), replacing(looping(2**62)))
    on_run("model.onnx", lambda _: {"seconds": 0.2})
    verdict, words = said(edit(looping(2**62), replacing(looping(2**62))))
    assert verdict == "incomplete" and "did not end" in words


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a signal.")
def test_a_crash_is_a_verdict(refusal, on_run):
    on_run("out.onnx", lambda process: process._process._child.send_signal(signal.SIGSEGV))
    assert "The process crashed" in refusal(plain(), STORE_SHAPES)
