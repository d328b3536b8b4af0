"""A conversion that keeps a model's convolutions and products keeps its MACs and parameters."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.cost.costing import Answers
from tests.models import real_model
from viewer.formats.registry import open_document
from viewer.runtimes.openvino import OPENVINO


def to_ort(source, path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # The highest level pads the channels, by an amount that depends on the processor.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def to_openvino(source, path, shape=None):
    openvino = OPENVINO.import_library()  # This turns its telemetry off.

    model = openvino.Core().read_model(source)
    if shape:
        model.reshape(shape)
    openvino.save_model(model, path)


def to_tflite(source, path):
    from tests.formats.tflite.build import from_onnx

    from_onnx(source, path)


CONVERTERS = {".ort": to_ort, ".xml": to_openvino, ".tflite": to_tflite}


def fixed(name, path, shape):
    """Save a model with fixed input sizes, and with seeded weights in place of absent ones."""
    model, random = onnx.load(real_model(name), load_external_data=False), np.random.default_rng(0)
    for tensor in model.graph.initializer:
        if tensor.external_data:
            tensor.CopyFrom(numpy_helper.from_array(random.random(tuple(tensor.dims), "f"), tensor.name))
    for value in model.graph.input:
        for dim, size in zip(value.type.tensor_type.shape.dim, shape, strict=True):
            dim.dim_value = size
    onnx.save(model, path)
    return path


def overview(source, suffix):
    if (path := source.with_suffix(suffix)) != source:
        CONVERTERS[suffix](source, path)
    return Answers(open_document(path)).overview()


@pytest.fixture(scope="module")
def resnet18(tmp_path_factory):
    return fixed("resnet18", tmp_path_factory.mktemp("resnet18") / "m.onnx", (1, 3, 224, 224))


@pytest.mark.parametrize("suffix", [".onnx", *CONVERTERS])
def test_resnet18_costs_the_same_in_every_format(resnet18, suffix):
    found = overview(resnet18, suffix)
    # torchvision gives 1.814 G. Folding the BatchNorms removes 4,800 of its parameters.
    assert (found.macs.value, found.parameters) == (1_814_073_344, 11_689_512 - 4_800)


def test_a_dynamic_batch_is_counted_as_one_and_kept_apart(resnet18, tmp_path):
    to_openvino(resnet18, tmp_path / "m.xml", [-1, 3, 224, 224])
    found = Answers(open_document(tmp_path / "m.xml")).overview()
    assert (found.macs.value, found.assumed.macs.value) == (None, 1_814_073_344)


@pytest.mark.parametrize("suffix", [".ort", ".xml"])
def test_minilm_costs_the_same_after_conversion(tmp_path, suffix):
    tokens, width = 16, 384
    layer = tokens * (4 * width * width + 2 * width * 4 * width) + 2 * tokens * tokens * width
    assert overview(fixed("minilm", tmp_path / "m.onnx", (1, tokens)), suffix).macs.value == 6 * layer
