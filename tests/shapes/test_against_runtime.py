"""The quick part of `python -m bench.shapes`."""

import pytest

from bench.shapes import ours, runtime
from bench.shapes.child import Child
from bench.shapes.references import References
from tests.models import real_model


@pytest.mark.parametrize("name", ["resnet50", "minilm_q8", "llama32_dynamo"])
def test_every_shape_of_a_real_model_is_complete_and_true(name):
    path = real_model(name).resolve()
    scores = ours.score(path, runtime.observe(path, name).runs)
    for score in scores.given, scores.formulas:
        assert len(score.values) > 100
        assert (score.wrong, score.incomplete) == ({}, {})


def test_no_shape_is_wrong_inside_nested_graphs():
    path = real_model("silero_vad")
    scores = ours.score(path, runtime.observe(path, "silero_vad").runs)
    assert scores.nested_given.complete > 20
    assert [score.wrong for score in scores.parts().values()] == [{}] * 4


def test_no_shape_is_wrong_in_onnx_s_operator_cases(tmp_path_factory, pytestconfig):
    # onnx takes many seconds to make its cases, so they are kept between runs.
    kept = getattr(pytestconfig, "cache", None)
    folder = kept.mkdir("shapes") if kept else tmp_path_factory.mktemp("shapes")
    cases = References(folder, Child(0)).operator_cases()
    scores = {
        f"{path.parent.name}/{path.stem}": ours.score_formulas(path, [run]).formulas
        for path, run in cases.items()
        if path.parent.name == "plain" or "expanded" not in path.stem
    }
    assert {name: score.wrong for name, score in scores.items() if score.wrong} == {}
    assert sum(score.complete for score in scores.values()) > 0.8 * len(scores) > 1000
