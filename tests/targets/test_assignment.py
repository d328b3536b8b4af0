"""Our placements against QNN's own, which these tests ask in a process of their own."""

import json
import shlex
import subprocess
import sys
from importlib import util

import numpy as np
import onnx
import pytest

from tests.build import function, model, node, port, save, tensor
from tests.models import real_model
from tests.serving import run_viewer
from viewer.queries.findings import findings_of, judged
from viewer.queries.session import Session
from viewer.queries.variant import DEFAULT_VARIANT

needs_qnn = pytest.mark.skipif(not util.find_spec("onnxruntime_qnn"), reason="needs the extra qnn")

ASK = """
import json, os, sys
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import numpy, onnxruntime as ort, onnxruntime_qnn as qnn
path = sys.argv[1]
if sys.argv[2:]:
    from onnxruntime import quantization as q
    class Reader(q.CalibrationDataReader):
        feeds = iter([{"pixel_values": numpy.random.default_rng(0).random((1, 3, 64, 64), "f")}])
        def get_next(self): return next(self.feeds, None)
    q.quantize_static(sys.argv[2], path, Reader(), activation_type=q.QuantType.QUInt8)
ort.register_execution_provider_library("QNNExecutionProvider", qnn.get_library_path())
options = ort.SessionOptions()
options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
devices = [each for each in ort.get_ep_devices() if each.ep_name == "QNNExecutionProvider"]
options.add_provider_for_devices(devices, {"backend_path": qnn.get_qnn_htp_path()})
groups = ort.InferenceSession(path, options).get_provider_graph_assignment_info()
print("\\n" + json.dumps([[each.ep_name, [n.name for n in each.get_nodes()]] for each in groups]))
"""


def asked(*paths):
    """Returns the provider's partitions, and the names of the nodes on the CPU."""
    done = subprocess.run([sys.executable, "-c", ASK, *paths], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    groups = json.loads(next(line for line in done.stdout.splitlines() if line.startswith("[[")))
    on_cpu = {name for provider, names in groups if provider.startswith("CPU") for name in names}
    return [set(names) for provider, names in groups if provider.startswith("QNN")], on_cpu


def checked(path, target="qnn"):
    session = Session(path, False)
    return judged(session, (target, None), DEFAULT_VARIANT, findings_of(session))[1]


def placed(path):
    return judged(Session(path, False), ("qnn", None), DEFAULT_VARIANT, [], with_fixes=False)[1]["partitions"]


def assert_same(path, partitions, on_cpu):
    ours, own = placed(path), {each.name for each in onnx.load(path).graph.node}
    assert (ours["estimate"], ours["count"]) == (False, len(partitions))
    # The runtime builds the name of a rewritten node from the original one.
    expected = {name.split("_token_")[0].removesuffix("/duplicated") for name in on_cpu} & own
    assert {each["name"] for each in ours["fallback"]} == expected
    for theirs, mine in zip(partitions, ours["on_device"], strict=True):
        assert {f"n:{name}" for name in theirs & own} <= set(mine["nodes"])
    assert expected and any(theirs & own for theirs in partitions)  # Otherwise no name was compared.
    return ours


@needs_qnn
def test_a_quantised_resnet18(tmp_path):
    made, random = onnx.load(real_model("resnet18"), load_external_data=False), np.random.default_rng(0)
    for each in made.graph.initializer:
        each.CopyFrom(tensor(each.name, random.standard_normal(tuple(each.dims), "f") / 20))
    made.graph.input[0].CopyFrom(port("pixel_values", (1, 3, 64, 64)))
    path = tmp_path / "qdq.onnx"
    ours = assert_same(path, *asked(path, save(made, tmp_path)))
    assert ours["nodes"] == len(onnx.load(path).graph.node)
    assert (ours["count"], len(ours["fallback"]), ours["mac_share"]) == (1, 2, 1)
    assert ours["crossing_bytes"] == 3 * 64 * 64 + 1000


@needs_qnn
def test_minilm():
    path = real_model("minilm")
    ours = assert_same(path, *asked(path))
    assert {each["reason"] for each in ours["fallback"]} == {"dynamic shape", "operator"}


@needs_qnn
def test_unnamed_nodes_in_two_calls_of_a_function(tmp_path):
    body = function("F", [node("Relu", "a", "t"), node("Hardmax", "t", "b")])
    calls = [
        node("F", "x", "m", domain="local"),
        node("Identity", "m", "n"),
        node("F", "n", "y", domain="local"),
    ]
    made = model(calls, outputs=[port("y")], functions=[body], opsets={"": 18, "local": 1})
    answer = checked(save(made, tmp_path), "QNNExecutionProvider")
    ours = answer["partitions"]
    assert [each["key"] for each in ours["fallback"]] == ["n:@F>n:@Hardmax", "n:@F~2>n:@Hardmax"]
    assert (answer["target"]["verdict"], ours["count"], ours["crossing_bytes"]) == ("partly", 2, 4 * 24)


@needs_qnn
def test_the_offered_command_gains_what_it_says(tmp_path):
    nodes = [node("Relu", "x", "t"), node("Sigmoid", "t", "y")]
    path = save(model(nodes, [port("x", ("N", 3))], [port("y", ("N", 3))]), tmp_path)
    answer, fixed = checked(path), tmp_path / "fixed.onnx"
    fix = answer["partitions"]["fixes"][0]
    assert (answer["target"]["verdict"], fix["nodes_gained"]) == ("cpu", 2)
    assert fix["command"] == "viewer edit model.onnx -o fixed.onnx --dim N=1"
    assert (
        run_viewer("edit", path, "-o", fixed, "--no-verify", *shlex.split(fix["command"])[5:]).returncode == 0
    )
    assert checked(fixed)["target"]["verdict"] == "yes"


@needs_qnn
def test_fused_and_expanded_nodes_keep_their_names(tmp_path):
    nodes = [node("MatMul", "x w", "t", "product"), node("Add", "t b", "u", "bias")]
    nodes += [node("Hardmax", "u", "v", "odd"), node("Mish", "v", "y", "mish")]
    weights = [tensor("w", np.ones((3, 3))), tensor("b", [1, 2, 3])]
    ours = placed(save(model(nodes, outputs=[port("y")], initializers=weights), tmp_path))
    assert [each["nodes"] for each in ours["on_device"]] == [["n:product", "n:bias"], ["n:mish"]]
    assert [(each["name"], each["reason"]) for each in ours["fallback"]] == [("odd", "operator")]


def test_without_qnn_the_estimate_gives_the_command_that_installs_it(tmp_path, monkeypatch):
    monkeypatch.setattr("viewer.targets.devices.assignment.is_installed", lambda _: False)
    ours = placed(save(model([node("Relu", "x", "y")], outputs=[port("y")]), tmp_path))
    assert ours["estimate"] and "pip install onnxruntime-qnn" in " ".join(ours["notes"])


def test_an_estimate_says_so_and_is_no_error(tmp_path):
    nodes = [node("Relu", "x", "t"), node("Hardmax", "t", "u", "odd"), node("Sigmoid", "u", "y")]
    path = save(model(nodes, [port("x", ("N", 3))], [port("y", ("N", 3))]), tmp_path)
    result = run_viewer("check", path, "--target", "nnapi")
    text = " ".join(result.stdout.split())
    assert result.returncode == 0
    assert "? Unknown. This is an estimate" in text and "is not installed" in text
    assert "1. Fixing the input sizes (N=1) moves 2 nodes to the device, which leaves 2 partitions" in text
    assert "Replacing" not in text  # Whatever replaced the Hardmax would have a dynamic shape too.
