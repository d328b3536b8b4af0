"""0.0 and -0.0 are different weights: a division by them gives opposite infinities."""

import ml_dtypes
import numpy as np
import pytest
from onnx import numpy_helper

from tests.build import model, node
from tests.compare.diff.copies import compared
from viewer.compare.diff.report import comparison_text


def with_weight(last, dtype, count):
    array = np.array([np.nan, *[0.0] * (count - 2), last]).astype(dtype)
    return model([node("Identity", "w", "y")], initializers=[numpy_helper.from_array(array, "w")])


@pytest.mark.parametrize("count", [2, 5000])
@pytest.mark.parametrize(
    "dtype", [np.float32, np.float16, np.complex64, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]
)
def test_in_a_weight(tmp_path, dtype, count):
    found = compared(with_weight(0.0, dtype, count), with_weight(-0.0, dtype, count), tmp_path)
    assert [each.differing for each in found.weights_changed] == [1]
    assert count == 2 or "1 of 5,000 differ, only in the sign of zero" in comparison_text(found)


@pytest.mark.parametrize(
    "made",
    [
        lambda zero: node("Constant", "", "y", value_float=zero),
        lambda zero: node("Constant", "", "y", value_floats=[1.0] * 500 + [zero]),
        lambda zero: node("LeakyRelu", "x", "y", alpha=zero),
    ],
)
def test_in_an_attribute(tmp_path, made):
    assert compared(model([made(-0.0)]), model([made(-0.0)]), tmp_path).is_equal
    assert not compared(model([made(0.0)]), model([made(-0.0)]), tmp_path).is_equal
