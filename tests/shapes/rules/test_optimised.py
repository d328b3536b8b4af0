"""Files that ONNX Runtime's optimiser writes, against runs of them and against their sources."""

import numpy as np
import onnx
import pytest

from bench.shapes import ours, runtime
from tests.build import save, tensor
from tests.cost.costing import Answers, answers
from tests.models import real_model
from viewer.formats.onnx import read

SOURCE = """<ir_version: 9, opset_import: ["": 13]> g (float[n, 16, h, w] x) => (float[n, 32, 1, 1] y) {
    a = Conv<pads = [1, 1, 1, 1]>(x, first)
    b = Relu(a)
    c = Conv<strides = [2, 2]>(b, second)
    d = AveragePool<kernel_shape = [2, 2], pads = [0, 0, 1, 1]>(c)
    twice = Constant<value = float[4] {1, 1, 2, 2}>()
    e = Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">(d, , twice)
    y = GlobalMaxPool(e)
}"""


def optimised(source, folder):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(path := folder / "optimised.onnx")
    options.log_severity_level = 3
    onnxruntime.InferenceSession(str(source), options, ["CPUExecutionProvider"])
    if not any(node.domain == "com.microsoft.nchwc" for node in onnx.load(path).graph.node):
        pytest.skip("ONNX Runtime does not use the NCHWc layout on this processor")
    return path


def small(folder):
    proto = onnx.parser.parse_model(SOURCE)
    stored = tensor("first", np.ones((28, 16, 3, 3))), tensor("second", np.ones((32, 28, 1, 1)))
    proto.graph.initializer.extend(stored)
    return proto, save(proto, folder)


@pytest.mark.parametrize("name", ["small", "yolov8n"])
def test_shapes_are_those_of_a_run(tmp_path, name):
    path = optimised(small(tmp_path)[1] if name == "small" else real_model(name), tmp_path)
    scores = ours.score(path, runtime.observe(path, f"{name}.onnx").runs)
    for score in scores.given, scores.formulas:
        assert score.values
        assert score.wrong == {}
        assert not score.incomplete


def test_padded_channels_count(tmp_path):
    """28 channels are padded to 32, whether a block has 8 or 16."""
    proto, path = small(tmp_path)
    sizes = {"n": 1, "h": 8, "w": 8}
    assert answers(proto, tmp_path, **sizes).overview().macs.value == 64 * 28 * 16 * 9 + 16 * 32 * 28
    padded = Answers(read(optimised(path, tmp_path)), **sizes).overview()
    assert padded.macs.value == 64 * 32 * 16 * 9 + 16 * 32 * 32
