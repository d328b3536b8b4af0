import numpy as np
import pytest
from onnx import helper, numpy_helper

from viewer.formats.onnx.elements import decode, shortest_float32


def test_floats_are_as_short_as_numpy_writes_them():
    anything = np.random.default_rng(0).integers(2**32, size=20_000, dtype=np.uint32).view(np.float32)
    edges = np.float32([0, -0.0, 0.1, 1e-5, np.inf, np.finfo(np.float32).min, *(2.0 ** np.arange(-149, 128))])
    numbers = [*anything, *edges]
    assert [repr(shortest_float32(float(x))) for x in numbers] == [repr(float(str(x))) for x in numbers]


@pytest.mark.parametrize(
    ("dtype", "elements"),
    [
        ("float32", [0.1, -3.0]),
        ("float64", [0.1, 1e300]),
        ("int64", [-(2**63), 7]),
        ("int32", [-(2**31), 7]),
        ("int8", [-128, 7]),
        ("uint8", [255, 7]),
        ("bool", [True, False]),
    ],
)
def test_raw_and_typed_data_give_the_same_elements(dtype, elements):
    raw = numpy_helper.from_array(np.array(elements, dtype))
    for tensor in (raw, helper.make_tensor("", raw.data_type, [2], elements)):
        assert repr(decode(tensor, 2)) == repr(elements)
        assert decode(tensor, 3) is None
