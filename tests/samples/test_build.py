import numpy as np
import onnx
import onnxruntime
import pytest

from viewer.samples import SAMPLES
from viewer.samples.build import build_sample


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_is_valid_and_runs(name):
    data = build_sample(name)
    onnx.checker.check_model(data, full_check=True)
    session = onnxruntime.InferenceSession(data)
    feeds = {
        each.name: np.ones([dim if isinstance(dim, int) else 2 for dim in each.shape], np.float32)
        if each.type == "tensor(float)"
        else np.array(32000 if each.name == "sample_rate" else 2, np.int64)
        for each in session.get_inputs()
    }
    assert all(result.size and np.isfinite(result).all() for result in session.run(None, feeds))
