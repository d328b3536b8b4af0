"""Real models with a fixed batch run at batch 3 after `--dynamic 0=N`, equal to three single runs."""

import math

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from onnx import numpy_helper

from tests.edit.changes.editing import edited
from tests.models import real_model
from viewer.api.edits import make_dynamic


def session(proto, level=onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL, saved=""):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    options.graph_optimization_level, options.optimized_model_filepath = level, saved
    return onnxruntime.InferenceSession(proto.SerializeToString(), options)


def assert_batch_equals_single_runs(folder, old, feeds):
    result, single = edited(folder, old, make_dynamic(0, "N")), session(old)
    assert result.warnings == [] and any("held the old size" in each for each in result.done) == any(
        node.op_type == "Reshape" for node in old.graph.node
    )
    alone = [
        single.run(None, {name: each[at : at + 1] for name, each in feeds.items()})[0] for at in range(3)
    ]
    tolerance = 1e-5 * np.abs(alone).max()
    assert all(np.abs(alone[at] - alone[at - 1]).max() > 100 * tolerance for at in range(3))
    assert_allclose(session(result.proto).run(None, feeds)[0], np.concatenate(alone), atol=tolerance)


def with_seeded_weights(proto, random):
    """The light models fill each weight with one number, which would hide samples that are mixed."""
    graph = proto.graph
    stored = {each.name: each for each in graph.initializer}
    for node in [each for each in graph.node if each.op_type == "ConstantOfShape"]:
        shape = numpy_helper.to_array(stored[node.input[0]]).tolist()
        weight, fan_in = random.random(shape, np.float32), math.prod(shape[1:])
        weight = (weight - 0.5) * (6 / fan_in) ** 0.5 if fan_in > 1 else weight / 2 + 0.5
        graph.initializer.append(numpy_helper.from_array(weight, node.output[0]))
        graph.input.append(onnx.helper.make_tensor_value_info(node.output[0], onnx.TensorProto.FLOAT, shape))
        graph.node.remove(node)
    return proto


@pytest.mark.parametrize("name", ["resnet50", "densenet"])
def test_an_image_classifier(tmp_path, name):
    random = np.random.default_rng(0)
    old = with_seeded_weights(onnx.load(real_model(name)), random)
    (image,) = {each.name for each in old.graph.input} - {each.name for each in old.graph.initializer}
    images = random.standard_normal((3, 3, 224, 224), np.float32) * np.float32([1, 4, 16]).reshape(3, 1, 1, 1)
    assert_batch_equals_single_runs(tmp_path, old, {image: images})


def test_a_transformer(tmp_path):
    """ONNX Runtime folds the shape arithmetic into constants, as an export with fixed dims does."""
    proto, fixed = onnx.load(real_model("minilm")), str(tmp_path / "fixed.onnx")
    for each in proto.graph.input:
        for dim, size in zip(each.type.tensor_type.shape.dim, (1, 12), strict=True):
            dim.dim_value = size
    session(proto, onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC, fixed)
    old, ids = onnx.load(fixed), np.random.default_rng(0).integers(1000, 9000, (3, 12))
    assert "Shape" not in {node.op_type for node in old.graph.node}
    mask = (np.arange(12) < np.array([[12], [9], [5]])).astype(np.int64)
    feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids % 2}
    assert_batch_equals_single_runs(tmp_path, old, feeds)
