"""Models whose true shapes are not the ones that a plain reading of the file gives."""

import onnx
import pytest

from bench.shapes import ours, runtime
from tests.models import SHARED


def saved(tmp_path, text):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> {text}'), tmp_path / "m.onnx")
    return tmp_path / "m.onnx"


def assert_complete_and_true(path):
    score = ours.score(path, runtime.observe(path, "m").runs).formulas
    assert score.values
    assert (score.wrong, score.incomplete) == ({}, {})


def test_a_constant_that_is_stored_twice_is_read_as_the_last(tmp_path):
    text = """g (float[n, 12] x) => (float[] y) {
        target = Constant<value = int64[2] {-1, 3}>()
        y = Reshape(x, target)
        target = Constant<value = int64[2] {-1, 4}>()
    }"""
    assert_complete_and_true(saved(tmp_path, text))


def test_the_body_of_a_beam_search_has_a_batch_of_its_own():
    path = SHARED / "corpus/onnxruntime+onnxruntime-qnn/dummy_t5.onnx"
    if not path.exists():
        pytest.skip("../shared/corpus is absent")
    scores = ours.score(path, runtime.observe(path, path.name).runs)
    assert scores.nested_given.true_dims
    assert [score.wrong for score in scores.parts().values()] == [{}] * 4


@pytest.mark.parametrize(
    ("equation", "a", "b"),
    [
        ("bij,bjk->bik", "1, n, 3", "5, 3, m"),
        ("...ij, ...jk", "batch, 1, n, 3", "1, 4, 3, m"),
        ("jb,ja", "3, n", "3, m"),
        ("ii,k->ik", "n, n", "m"),
        ("i...,i...->...", "3, n, 1", "3, 1, m"),
    ],
)
def test_einsum_broadcasts_each_letter(tmp_path, equation, a, b):
    text = f'g (float[{a}] a, float[{b}] b) => (float[] y) {{ y = Einsum<equation = "{equation}">(a, b) }}'
    assert_complete_and_true(saved(tmp_path, text))
