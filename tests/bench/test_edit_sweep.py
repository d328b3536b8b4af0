import numpy as np
import onnx
import pytest

from bench import edits
from bench.edit_cases import Case

FEEDS = {"x": np.full(64, 0.5, np.float32)}


def _case(folder, name, body):
    text = f'<ir_version: 10, opset_import: ["": 22]> g (float[64] x) => (float[64] y) {{ {body} }}'
    onnx.save(onnx.parser.parse_model(text), folder / name)
    return Case("plain", name, folder / name, FEEDS)


@pytest.mark.parametrize(
    ("body", "changed"),
    [
        ("y = Bernoulli(x)", "h = Mul(x, x)  y = Bernoulli(h)"),
        (
            "t = Constant<value = bool {1}>()  r = Constant<value = float {0.5}>()  y = Dropout(x, r, t)",
            "t = Constant<value = bool {1}>()  r = Constant<value = float {0.25}>()  y = Dropout(x, r, t)",
        ),
        ("y = Relu(x)", "y = Neg(x)"),
    ],
)
def test_a_model_is_compared_even_if_it_draws_numbers_without_a_seed(tmp_path, body, changed):
    case, other = _case(tmp_path, "a.onnx", body), _case(tmp_path, "b.onnx", changed)
    original = edits._examine(case)
    assert edits.outcome(case, original, "extract", tmp_path / "copy.onnx")[0] == "same"
    assert edits.outcome(other, original, "extract", tmp_path / "copy.onnx")[0] == "DIFFERS"
