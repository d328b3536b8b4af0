"""A pooling window that is larger than its input, which ONNX Runtime accepts."""

import itertools

import numpy as np
import pytest

from tests.build import model, node, opened, port
from viewer.ir.sizes import Sizes
from viewer.runtimes.onnxruntime import ONNX_RUNTIME
from viewer.shapes import refine_shapes


@pytest.mark.parametrize("op_type", ["MaxPool", "AveragePool", "LpPool"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"ceil_mode": 1}, {"pads": [1, 0, 0, 0]}, {"auto_pad": "VALID"}, {"auto_pad": "SAME_UPPER"}],
)
def test_the_shape_is_that_of_a_real_run(tmp_path, op_type, settings):
    ran = 0
    for stride, height in itertools.product((1, 2, 3), (1, 2, 3)):
        pool = node(op_type, "x", "y", kernel_shape=[4, 1], strides=[stride, 1], **settings)
        proto = model([pool], [port("x", [1, 1, "h", 2])])
        session = ONNX_RUNTIME.session(proto.SerializeToString(), optimise=False)
        try:
            real = session.run(None, {"x": np.ones((1, 1, height, 2), np.float32)})[0].shape
        except Exception:
            real = None
        source = opened(proto, tmp_path)
        shapes = refine_shapes(source, Sizes((("h", height),)))
        assert (None if shapes.failures else shapes.of(source.model.main.outputs[0]).shape) == real
        ran += real is not None
    assert ran
