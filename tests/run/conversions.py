"""A small CNN, and its conversions with or without a changed weight."""

import numpy as np
import pytest

from tests.build import model, node, port, save, tensor


def cnn(folder, name="source.onnx", change=0.0):
    """Height, width and channels are all 16, so shapes do not reveal a layout."""
    draw, nodes, weights = np.random.default_rng(0), [], []
    for at, (start, end) in enumerate([("x", "r0"), ("r0", "r1"), ("r1", "y")]):
        weight = draw.normal(0, 0.1, (16, 16, 3, 3))
        weight[3, 5] += change * (at == 1)
        weights += [tensor(f"w{at}", weight), tensor(f"b{at}", draw.normal(0, 0.1, 16))]
        window = {"pads": [1] * 4, "kernel_shape": [3, 3], "strides": [1, 1]}
        nodes.append(node("Conv", f"{start} w{at} b{at}", f"c{at}", f"conv{at}", **window))
        nodes.append(node("Relu", f"c{at}", end, f"relu{at}"))
    ports = [[port(each, [1, 16, 16, 16])] for each in "xy"]
    return save(model(nodes, *ports, weights, opsets={"": 17}), folder, name)


def convert(source, suffix):
    path = source.with_suffix(suffix)
    if suffix == ".tflite":
        pytest.importorskip("ai_edge_litert")
        from tests.formats.tflite.build import from_onnx

        from_onnx(source, path)
    elif suffix == ".xml":
        from tests.formats.openvino.conversions import converted

        converted(source, path)
    else:
        from viewer.runtimes.onnxruntime import ONNX_RUNTIME

        ONNX_RUNTIME.session(str(source), optimise=True, optimized_model_filepath=str(path))
    return path
