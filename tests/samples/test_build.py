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
        each.name: np.ones(
            [dim if isinstance(dim, int) else 8 for dim in each.shape],
            np.float32 if each.type == "tensor(float)" else np.int64,
        )
        if each.shape or each.type == "tensor(float)"
        else np.array(32000 if each.name == "sample_rate" else 2, np.int64)
        for each in session.get_inputs()
    }
    assert all(result.size and np.isfinite(result).all() for result in session.run(None, feeds))


def test_the_decoder_gives_the_same_logits_through_its_cache():
    session = onnxruntime.InferenceSession(build_sample("decoder"))
    names = [each.name for each in session.get_inputs()]
    ids, empty = np.array([[5, 9, 2]]), [np.zeros((1, 4, 0, 16), np.float32)] * 8

    def run(*inputs):
        return session.run(None, dict(zip(names, inputs, strict=True)))

    _, *cache = run(ids[:, :2], *empty)
    np.testing.assert_allclose(run(ids[:, 2:], *cache)[0][:, 0], run(ids, *empty)[0][:, 2], atol=1e-4)
