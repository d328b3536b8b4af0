import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.build import node, tensor
from tests.models import real_model
from tests.tensors.asking import Asker, asker
from viewer.formats.onnx import read

STORED = np.arange(-8, 8).reshape(4, 4)
LINE = np.array([1, 2, 3, 4])
BLOCKS = np.arange(1, 9).reshape(4, 2)


def dequantised(data="w", scale="s", **attributes):
    return node("DequantizeLinear", [data, scale, "z"], f"{data}{scale}_real", **attributes)


def quantised(folder, factors, *nodes):
    tensors = tensor("w", STORED, np.int8), tensor("s", factors / 2), tensor("z", factors, np.int8)
    return asker(folder, *tensors, tensor("other", factors), nodes=nodes)


@pytest.mark.parametrize(
    ("factors", "nodes", "spread"),
    [
        (np.array(3), [node("Gather", "w x", "g"), dequantised("g")], 3),
        (LINE, [dequantised()], LINE),
        (LINE, [dequantised(axis=0)], LINE[:, None]),
        (LINE, [node("Transpose", "w", "t"), dequantised("t")], LINE[:, None]),
        (BLOCKS, [dequantised(block_size=3)], BLOCKS[:, [0, 0, 0, 1]]),
        (LINE, [node("QLinearMatMul", "x x x w s z x x", "y")], LINE),
        (LINE, [node("QLinearConv", "x x x w s z x x", "y")], LINE[:, None]),
    ],
)
def test_real_values(tmp_path, factors, nodes, spread):
    assert np.array_equal(
        quantised(tmp_path, factors, *nodes).array(real=True), (STORED - spread) * spread / 2
    )


@pytest.mark.parametrize(
    "nodes",
    [
        [dequantised(), dequantised(scale="other")],
        [dequantised(scale="x")],
        [node("Gather", "w x", "g"), dequantised("g")],
        [node("MatMulInteger", "x w", "m"), node("Cast", "m", "c", to=1), node("Mul", "c s", "y")],
    ],
)
def test_no_real_values_when_in_doubt(tmp_path, nodes):
    assert quantised(tmp_path, LINE, *nodes)()["real"] is None


def test_every_weight_of_a_quantised_model():
    path = real_model("minilm_q8")
    arrays = {each.name: numpy_helper.to_array(each) for each in onnx.load(path).graph.initializer}
    stems = [name.removesuffix("quantized") for name in arrays if name.endswith("_quantized")]
    ask = Asker(read(path))
    assert len(stems) == 39
    for stem in stems:
        steps = arrays[stem + "quantized"][:9].astype(np.float32) - arrays[stem + "zero_point"]
        assert np.array_equal(
            ask.array(f"v:{stem}quantized", real=True, slice=":9"), steps * arrays[stem + "scale"]
        )


@pytest.mark.parametrize("levels", [5, 129, 190, 256])
def test_evenly_used_levels_make_a_level_histogram(tmp_path, levels):
    tensors = tensor("w", np.arange(levels), np.uint8), tensor("s", 0.013), tensor("z", 3, np.uint8)
    ask = asker(tmp_path, *tensors, nodes=[dequantised()])
    bins = ask("statistics", real=True)["bins"]
    assert set(bins[:-1]) == {str(-(-levels // 64))}
    assert bins == ask("statistics")["bins"]
