"""Folders of samples, saved values and top scores."""

import json

import numpy as np
import pytest
from onnx import numpy_helper

from tests.build import save
from tests.run.compared import parsed, run
from viewer.errors import ViewerError
from viewer.queries.run_request import RunRequest
from viewer.queries.running import run_command
from viewer.queries.session import Session

PLAIN = "(float[n, 3] x) => (float[n, 3] logits) { inner = Identity(x)  logits = Neg(inner) }"
CLIPPED = "(float[n, 3] x) => (float[n, 3] logits) { inner = Relu(x)  logits = Neg(inner) }"
TWO = "(float[n] a, float[n] b) => (float[n] y, float[n] z) { y = Sub(a, b)  z = Log(y) }"
X = np.array([[3, 4, 0]], "float32")


def samples(folder, **arrays):
    folder.mkdir()
    for name, rows in arrays.items():
        np.save(folder / name, np.array(rows, "float32"))
    return folder


def against(folder, model, *inputs, form="json", **arrays):
    np.savez(folder / "values.npz", **arrays)
    files = tuple((str(path), path.name, "") for path in (*inputs, folder / "values.npz"))
    asked = run_command(folder=str(folder), request=RunRequest(files=files, saved=len(inputs)), form=form)
    output = json.loads(asked.answer(Session(save(parsed(model), folder), False)))
    return output["is_clean"], json.loads(output["report"]) if form == "json" else output["report"]


def test_a_folder_gives_the_mean_and_the_worst(tmp_path):
    data = samples(tmp_path / "data", s1=[[3, 4, 1]], s2=[[0, -3, 4]], s10=[[-4, 3, 0]])
    (data / "labels.txt").write_text("cat\n")
    status, report = run(tmp_path, CLIPPED, PLAIN, files=[data], npz=tmp_path / "out.npz")
    found = report["samples"]
    assert (status, found["shown"], report["comparison"]["verdict"]) == (1, "data/s10.npy", "different")
    assert [each["error"] for each in found["results"]] == pytest.approx([0, 0.6, 0.8])
    (output,) = found["outputs"]
    assert (output["mean_error"], output["worst_error"]) == pytest.approx((1.4 / 3, 0.8))
    assert (output["worst_sample"], output["top1_agreeing"], output["top1_rows"]) == ("data/s10.npy", 2, 3)
    assert np.load(tmp_path / "out.npz")["logits"].tolist() == [[0, -3, 0]]
    assert "Not used as inputs: data/labels.txt." in report["notes"]
    text = run(tmp_path, CLIPPED, PLAIN, files=[data], form="text")[1]
    assert "3 samples: 2 different." in text
    assert "top 1 agrees in 2 of 3" in text


def test_a_nan_in_one_test_data_set_fails_the_run(tmp_path):
    for number, (a, b) in enumerate([(2, 1), (1, 2), (5, 1)]):
        (folder := tmp_path / "data" / f"test_data_set_{number}").mkdir(parents=True)
        for name, held in {"input_0": a, "input_1": b, "output_0": 0}.items():
            tensor = numpy_helper.from_array(np.array([held], "float32"))
            (folder / f"{name}.pb").write_bytes(tensor.SerializeToString())
    status, report = run(tmp_path, TWO, files=[tmp_path / "data"])
    assert (status, report["samples"]["shown"]) == (1, "data/test_data_set_1")
    assert [bool(each["trouble"]) for each in report["samples"]["results"]] == [False, True, False]
    assert report["samples"]["ranges"][0] == pytest.approx(
        {"name": "y", "min": -1, "max": 4, "mean": 4 / 3, "count": 3}
    )
    status, report = run(tmp_path, TWO, files=[tmp_path / "data" / "test_data_set_2"])
    assert (status, report["samples"], report["outputs"][0]["max"]) == (0, None, 4)
    (tmp_path / "data" / "test_data_set_2" / "input_1.pb").unlink()
    with pytest.raises(ViewerError, match="Every sample must give the same inputs"):
        run(tmp_path, TWO, files=[tmp_path / "data"])


def test_numbered_files_stay_one_sample_if_inputs_are_numbered_from_one(tmp_path):
    model = "(float[n] input_1, float[n] input_2) => (y) { y = Sub(input_1, input_2) }"
    report = run(tmp_path, model, files=[samples(tmp_path / "data", input_0=[5], input_1=[2])])[1]
    assert (report["samples"], report["outputs"][0]["max"]) == (None, 3)


def test_folders_for_two_inputs_are_joined_by_name(tmp_path):
    a, b = samples(tmp_path / "a", p=[5], q=[9]), samples(tmp_path / "b", p=[1], q=[2])
    request = RunRequest(files=((str(a), "a", "a"), (str(b), "b", "b")))
    asked = run_command(folder=str(tmp_path), request=request, form="json")
    session = Session(save(parsed(TWO), tmp_path), False)
    found = json.loads(json.loads(asked.answer(session))["report"])["samples"]["ranges"][0]
    assert (found["min"], found["max"]) == (4, 7)
    (b / "q.npy").unlink()
    np.save(b / "r.npy", np.ones(1, "float32"))
    with pytest.raises(ViewerError, match=r"a/q\.npy has no single match"):
        asked.answer(session)


def test_saved_values_give_the_inputs_and_the_first_wrong_layer(tmp_path):
    is_clean, report = against(tmp_path, PLAIN, x=X, inner=X, logits=-X, extra=X)
    assert (is_clean, report["comparison"]["verdict"]) == (True, "equal")
    assert report["saved"] == {"file": "values.npz", "unmatched": ["extra"]}
    is_clean, report = against(tmp_path, PLAIN, x=X, inner=2 * X, logits=-2 * X)
    first = report["comparison"]["first_apart"]
    assert (is_clean, first["name"], first["relative_error"]) == (False, "inner", pytest.approx(0.5))
    np.save(tmp_path / "x.npy", X + 1)
    with pytest.raises(ViewerError, match="saved with another x"):
        against(tmp_path, PLAIN, tmp_path / "x.npy", x=X, logits=-X)


A, B = np.array([3], "float32"), np.array([2], "float32")


@pytest.mark.parametrize(
    ("model", "arrays", "verdict"),
    [
        (PLAIN, {"x": X, "result": -X}, "equal"),
        (PLAIN, {"x": X, "one": -X, "other": -X}, "incomplete"),
        (PLAIN, {"x": X, "result": X[0, :2]}, "incomplete"),
        (PLAIN, {"x": X}, "incomplete"),
        (PLAIN, {"x": X, "inner": X}, "incomplete"),
        ("(float[1, 3] x) => (y) { y = Sub(x, x) }", {"y": 0 * X}, "incomplete"),
        (TWO, {"a": A, "b": B, "output_1": A - A, "output_0": A - B}, "equal"),
        (TWO, {"a": A, "b": B, "output_0": A - A, "output_1": A - B}, "different"),
        (TWO, {"a": A, "b": B, "p": A - B, "q": A - A}, "incomplete"),
    ],
)
def test_equal_needs_every_output_and_every_input(tmp_path, model, arrays, verdict):
    is_clean, report = against(tmp_path, model, **arrays)
    assert (is_clean, report["comparison"]["verdict"]) == (verdict == "equal", verdict)


def test_only_scores_get_top_classes_and_labels(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"id2label": {"0": "cat", "1": "dog", "2": "owl"}}))
    np.save(file := tmp_path / "x.npy", X)
    top = run(tmp_path, PLAIN, files=[file])[1]["top"]["logits"]
    assert [(each["label"], each["score"]) for each in top] == [("owl", 0), ("cat", -3), ("dog", -4)]
    assert run(tmp_path, PLAIN.replace("logits", "embedding"), files=[file])[1]["top"] == {}
    text = against(tmp_path, PLAIN, form="text", x=X, logits=X)[1]
    assert "Top 1 of logits differs" in text
    assert "1 dog (4)  2 owl" in text
