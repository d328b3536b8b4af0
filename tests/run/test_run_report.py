"""What a report shows of the outputs, and what it says of the sizes."""

import numpy as np
import pytest

from tests.build import save
from tests.run.compared import parsed, run
from viewer.errors import ViewerError
from viewer.queries.profiling import profile_here
from viewer.queries.run_request import RunRequest
from viewer.queries.session import Session

CLASSIFIER = """(float[n, 2] x) => (string[n] label, float[n, 2] scores, named) {
    label, scores = ai.onnx.ml.LinearClassifier<coefficients=[1.0, 0.0, 0.0, 2.0], intercepts=[0.0, 0.0],
        classlabels_strings=["cat", "dog"]>(x)
    named = ai.onnx.ml.ZipMap<classlabels_strings=["cat", "dog"]>(scores)
}"""
MISFIT = """(float[n] x) => (y) <float far = {90000}> {
    moved = Add(x, far)  at = Cast<to=7>(moved)  y = Gather(x, at) }"""


def test_a_classifier_shows_its_scores_under_their_labels(tmp_path):
    (rows := tmp_path / "rows.csv").write_text("a,b\n0.5,1\n20240102,0.125\n")
    contents = run(tmp_path, CLASSIFIER, files=[rows])[1]["contents"]
    assert contents["label"]["rows"] == [["dog"], ["cat"]]
    for name in ("scores", "named"):
        assert (contents[name]["labels"], contents[name]["rows"]) == (
            ["cat", "dog"],
            [[0.5, 2], [20240102, 0.25]],
        )
    text = run(tmp_path, CLASSIFIER, form="text", files=[rows])[1]
    lines = [line.split() for line in text.splitlines()]
    assert lines.count(["cat", "dog"]) == lines.count(["20240102", "0.25"]) == 2
    assert "e+" not in text


def test_a_long_output_gives_its_first_rows_and_a_sequence_its_items(tmp_path):
    np.save(given := tmp_path / "x.npy", np.arange(600, dtype=np.float32).reshape(300, 2))
    report = run(tmp_path, "(float[n, 2] x) => (y, s) { y = Neg(x)  s = SplitToSequence(x) }", files=[given])[
        1
    ]
    assert [
        (each["rows"][1], len(each["rows"]), each["total_rows"]) for each in map(report["contents"].get, "ys")
    ] == [
        ([-2, -3], 128, 300),
        ([2, 3], 128, 300),
    ]


def test_a_failure_blames_guessed_sizes_only_if_they_could_matter(tmp_path):
    status, text = run(tmp_path, MISFIT, form="text")
    assert (status, text.splitlines()[1][:26]) == (1, "The sizes were guessed (n=")
    assert "guessed" not in run(tmp_path, MISFIT, form="text", dims=(("n", 5),))[1]
    unknown = run(tmp_path, "(float[n] x) => (y) { y = com.microsoft.Unheard(x) }", form="text")[1]
    assert "Failed" in unknown
    assert "guessed" not in unknown


def test_a_file_that_overrules_a_size_says_so(tmp_path):
    np.save(given := tmp_path / "x.npy", np.ones(5, np.float32))
    report = run(tmp_path, "(float[n] x) => (y) { y = Neg(x) }", dims=(("n", 3),), files=[given])[1]
    assert report["notes"] == ["x has the shape [5] of x.npy, and not n=3 as set."]


def test_two_models_with_different_fixed_sizes(tmp_path):
    new, old = (f"(float[1, {size}] x) => (y) {{ y = Neg(x) }}" for size in (4, 8))
    with pytest.raises(
        ViewerError, match=r"different fixed sizes: x is \[1, 8\] in the old .* \[1, 4\] in the new"
    ):
        run(tmp_path, new, old)


def test_a_kv_cache_is_one_row(tmp_path):
    text = """(float[1, 2, 4] past_key, float[1, 2, 4] past_value) => (present_key, present_value) {
        present_key = Neg(past_key)  present_value = Neg(past_value) }"""
    assert run(tmp_path, text, form="text")[1].count("KV cache, 2 tensors") == 2
    assert "KV cache" not in run(tmp_path, text, form="all")[1]


def test_a_profile_that_fails_at_guessed_sizes_says_so_first(tmp_path):
    request = profile_here(folder=str(tmp_path), request=RunRequest())
    with pytest.raises(ViewerError, match=r"^The sizes were guessed \(n=\d+\).*cannot run"):
        request.answer(Session(save(parsed(MISFIT), tmp_path), False))
