import math
from random import Random

import numpy as np
import pytest

from viewer.shapes.standard.elements import Array, concatenated, converted


def ours(array):
    return Array(array.shape, tuple(array.ravel().tolist()))


def test_small_arrays_agree_with_numpy():
    draw = Random(0)
    for _ in range(300):
        shape = [draw.randint(0, 3) for _ in range(draw.randint(1, 3))]
        array = np.array([draw.randint(0, 5) for _ in range(math.prod(shape))], int).reshape(shape)
        held, axis, order = (
            ours(array),
            draw.randrange(array.ndim),
            draw.sample(range(array.ndim), array.ndim),
        )
        indices = draw.choices(range(-shape[axis], shape[axis]), k=2) if shape[axis] else []
        taken = array.take(np.array(indices, int), axis)
        repeats = [draw.randint(0, 2) for _ in shape]
        larger = (2, *(draw.randint(0, 3) if dim == 1 else dim for dim in shape))
        assert held.take(indices, axis) == ours(taken)
        assert held.transpose(order) == ours(array.transpose(order))
        assert held.tile(repeats) == ours(np.tile(array, repeats))
        assert held.broadcast_to(larger) == ours(np.broadcast_to(array, larger))
        assert held.nonzero() == [row.tolist() for row in array.nonzero()]
        assert concatenated([held, ours(taken)], axis) == ours(np.concatenate([array, taken], axis)).flat


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_are_rounded_as_numpy_rounds_them(dtype):
    for number in (0.1, 1e-8, 1e-46, 2049, 65519, 65520, 2**24 + 1, 3.4028235e38, -1e39, math.inf):
        with np.errstate(over="ignore"):
            assert converted(number, dtype) == float(np.dtype(dtype).type(number))
