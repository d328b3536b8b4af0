"""`viewer reduce`. Each saved model is tried in the runtime itself."""

import json
import os
import shlex

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.models import real_model
from tests.serving import ROOT, run_viewer
from viewer.runtimes.libraries import import_runtime

CRASHING = """
import os
from viewer.runtimes.onnxruntime import OnnxRuntime

session = OnnxRuntime.session

def crashing(self, model, **options):
    content = open(model, "rb").read()
    return os._exit(139) if b"Tanh" in content and b"Erf" in content else session(self, model, **options)

OnnxRuntime.session = crashing
"""


def chain(tmp_path, *steps):
    """Saves a chain of steps. A step is an operator, or an operator with its attributes or a constant."""
    nodes, constants = [], []
    for at, step in enumerate(steps):
        op_type, extra = (step, {}) if isinstance(step, str) else step
        inputs = [f"v{at}"]
        if not isinstance(extra, dict):
            constants.append(numpy_helper.from_array(np.asarray(extra), f"c{at}"))
            inputs, extra = [*inputs, f"c{at}"], {}
        nodes.append(helper.make_node(op_type, inputs, [f"v{at + 1}"], f"n{at}", **extra))
    ports = ([helper.make_tensor_value_info(f"v{at}", TensorProto.FLOAT, [2, 8])] for at in (0, len(steps)))
    graph = helper.make_graph(nodes, "chain", *ports, constants)
    path = tmp_path / "chain.onnx"
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def reduced(path, *flags, **options):
    done = run_viewer("reduce", path, "-o", path.with_name("small.onnx"), "--json", *flags, **options)
    assert done.returncode == 0, done.stderr + done.stdout
    report = json.loads(done.stdout)
    return report, [node["op_type"] for node in report["nodes"]]


def run_saved(folder):
    session = import_runtime("onnxruntime").InferenceSession(folder / "small.onnx")
    return session.run(None, dict(np.load(folder / "small.inputs.npz")))


def test_a_fault_in_minilm_is_reduced_to_a_few_nodes(tmp_path):
    model = onnx.load(real_model("minilm"))
    reshape = next(
        node for node in model.graph.node if node.name.endswith("layer.3/attention/self/Reshape_1")
    )
    reshape.input[1] = "planted"
    model.graph.initializer.append(numpy_helper.from_array(np.array([0, 0, 12, 31]), "planted"))
    onnx.save(model, path := tmp_path / "minilm.onnx")
    report, operators = reduced(path)
    assert report["symptom"]["kind"] == "error" and len(operators) <= 5
    assert reshape.name in [node["name"] for node in report["nodes"]]
    with pytest.raises(Exception, match="Reshape_1"):
        run_saved(tmp_path)


def test_a_nan_is_reduced_to_the_node_that_makes_it_on_its_real_input(tmp_path):
    _, operators = reduced(chain(tmp_path, "Relu", "Exp", "Neg", "Sqrt", "Abs", "Tanh"))
    assert operators == ["Sqrt"] and np.isnan(run_saved(tmp_path)[0]).all()
    assert (np.load(tmp_path / "small.inputs.npz")["v3"] <= -1).all()
    onnx.checker.check_model(tmp_path / "small.onnx", full_check=True)


def test_a_crash_that_needs_two_distant_nodes_keeps_both(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(CRASHING)
    path = chain(tmp_path, "Abs", "Tanh", "Relu", "Neg", "Erf", "Abs")
    report, operators = reduced(path, env={"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])})
    assert (report["symptom"]["kind"], operators) == ("crash", ["Tanh", "Erf"])


def test_a_wrong_result_is_reduced_and_the_printed_command_shows_it(tmp_path):
    # OpenVINO computes int64 in 32 bits.
    to_int, to_float = ("Cast", {"to": TensorProto.INT64}), ("Cast", {"to": TensorProto.FLOAT})
    path = chain(tmp_path, "Exp", to_int, ("Mul", np.int64(1 << 40)), to_float, "Abs", "Sqrt")
    done = run_viewer("reduce", path, "-o", tmp_path / "small.onnx", "--runtime", "openvino")
    assert done.returncode == 0 and "Mul n2" in done.stdout and "Reduced 6 nodes to 1" in done.stdout
    again = run_viewer(*shlex.split(done.stdout.splitlines()[-1])[1:], "--json")
    assert json.loads(again.stdout)["comparison"]["verdict"] == "different"


def test_a_model_that_works_writes_nothing(tmp_path):
    (old := tmp_path / "small.onnx").write_text("earlier")
    done = run_viewer(
        "reduce", chain(tmp_path, "Relu", "RandomUniformLike"), "-o", old, "--runtime", "reference"
    )
    assert done.returncode == 1 and "Not every output was compared" in done.stdout
    assert old.read_text() == "earlier" and not (tmp_path / "small.inputs.npz").exists()


def test_the_original_is_never_replaced(tmp_path):
    before = (path := chain(tmp_path, "Neg", "Sqrt")).read_bytes()
    done = run_viewer("reduce", path, "-o", path)
    assert done.returncode == 2 and "is the model itself" in done.stderr and path.read_bytes() == before
