"""OpenVINO's counters are matched to the nodes of the ONNX file."""

import json

import pytest

from tests.build import model, node, opened, tensor
from tests.run.conversions import cnn
from viewer.errors import ViewerError
from viewer.profile.counters import match_counters
from viewer.profile.events import KernelTimes
from viewer.queries.profiling import profile_here
from viewer.queries.run_request import RunRequest
from viewer.queries.session import Session


def test_openvino_times_each_convolution(tmp_path):
    def profile(runtime):
        asked = profile_here(folder=str(tmp_path), request=RunRequest(runtime=runtime), runs=3)
        return json.loads(asked.answer(Session(cnn(tmp_path), False)))

    found = profile("openvino")
    assert (found["runs"], found["providers"]) == (3, ["OpenVINO CPU"])
    assert {each["name"] for each in found["nodes"]} == {"conv0", "conv1", "conv2"}
    timed = sum(each["own_us"] for each in found["nodes"])
    assert timed + found["unmatched_us"] == pytest.approx(found["total_us"])
    with pytest.raises(ViewerError, match="no profiler"):
        profile("reference")


def test_layers_are_matched_by_node_or_value_and_never_guessed(tmp_path):
    nodes = [node("MatMul", "x w", "p", "fc"), node("Add", "p b", "s", "bias"), node("Relu", "s", "y")]
    source = opened(model(nodes, initializers=[tensor("w", [[1] * 3] * 3), tensor("b", [1] * 3)]), tmp_path)
    layers = {
        "fc/WithoutBiases": "MatMul",
        "bias": "FullyConnected",
        "y": "Relu",
        "fc/Other": "Add",
        "s": "Reorder",
    }
    matched = match_counters(source.model, [KernelTimes(*each, None) for each in layers.items()], {})
    found = {kernel.name: instance.node.op_type for kernel, instance in matched.items()}
    assert found == {"fc/WithoutBiases": "MatMul", "bias": "MatMul", "y": "Relu"}
