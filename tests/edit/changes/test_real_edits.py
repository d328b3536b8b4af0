"""All the edits together, on exported models."""

import numpy as np
import onnx
from numpy.testing import assert_allclose

from tests.edit.changes.editing import dims, edited, run
from tests.models import real_model
from viewer.api import edits


def test_silero_vad(tmp_path):
    path, sound = real_model("silero_vad"), np.random.default_rng(0).normal(size=(1, 512)).astype(np.float32)
    state = np.zeros((2, 1, 128), np.float32)
    result = edited(
        tmp_path,
        path,
        edits.rename("input", "sound"),
        edits.set_dims(shapes={"sound": (1, "samples"), "state": (2, 1, 128)}),
        edits.remove_node("Introduce_0_id0"),
        edits.store_shapes(),
    )
    expected = run(onnx.load(path), input=sound, state=state, sr=16000)
    assert_allclose(run(result.proto, sound=sound, state=state, sr=16000)["output"], expected["output"], 1e-4)


def test_dims_that_settle_a_branch_get_a_warning(tmp_path):
    """ONNX Runtime refuses this model for its other sample rate's branch, however the dims are set."""
    result = edited(tmp_path, real_model("silero_vad"), edits.set_dims(shapes={"input": (1, 512)}))
    assert "may refuse the model" in result.warnings[0]


def test_llama_from_dynamic_to_fixed_and_back(tmp_path):
    path, tokens = real_model("llama32_dynamo"), np.arange(10).reshape(2, 5)
    freed = dict.fromkeys(("input_ids", "attention_mask"), ("rows", "length"))
    fixing = edits.set_dims({"batch": 1, "sequence": 8})
    result = edited(tmp_path, path, fixing, edits.set_dims(shapes=freed))
    assert (dims(result.proto.graph.output[0]), result.warnings) == (["rows", "length", 256], [])
    feeds = {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
    assert_allclose(run(result.proto, **feeds)["logits"], run(onnx.load(path), **feeds)["logits"], atol=1e-5)
