import json
import zipfile

import numpy as np
import pytest
from onnx import TensorProto, helper

from tests.build import BOOL, INT64, graph, model, node, port, save, tensor
from tests.serving import run_viewer
from viewer.queries import exports, usage
from viewer.queries.session import Session

CONFIG = {"id2label": {"1": "dog", "0": "cat"}, "_name_or_path": "/home/someone/secret"}
RELU = model([node("Relu", "x", "y")])


def facts(proto, folder):
    card = usage.usage.function(Session(save(proto, folder), confine=False))
    return {(fact.topic, fact.label): fact.text for fact in card.facts}


def configuration(path, confine=False):
    return usage.configuration.function(Session(path, confine))


def test_layout_normalisation_and_mixed_outputs(tmp_path):
    nodes = [
        node("Sub", "x mean", "centred"),
        node("Div", "centred two", "scaled"),
        node("Transpose", "scaled", "planes", perm=[0, 3, 1, 2]),
        node("Conv", "planes w", "logits"),
        node("Sigmoid", "logits", "scores"),
        node("Concat", "logits scores", "both", axis=1),
        node("Softmax", "logits", "soft", axis=1),
        node("Flatten", "soft", "flat"),
        node("Slice", "both zero zero", "part"),
    ]
    stored = [tensor("mean", [1, 2, 3.5]), tensor("two", 2), tensor("w", np.ones((2, 3, 1, 1)))]
    stored.append(tensor("zero", [0], np.int64))
    found = facts(model(nodes, [port("x", (1, 8, 8, 3))], "logits both flat part", stored), tmp_path)
    assert found["layout", "x"].startswith("NHWC")
    assert found["normalisation", "x"].endswith("(x - [1, 2, 3.5]) / 2")
    assert found["output", "logits"].endswith("logits")
    assert "0 to 1 last passed through no activation, 2 to 3 through Sigmoid" in found["output", "both"]
    assert found["output", "flat"] == "Last passed through Softmax"
    assert "Sigmoid" not in found["output", "part"]


def test_nothing_is_claimed_that_the_graph_does_not_show(tmp_path):
    nodes = [node("Div", "x two", "half"), node("Add", "x half", "y")]
    found = facts(model(nodes, [port("x", (1, 3, 8, 8))], initializers=[tensor("two", 2)]), tmp_path)
    assert found == {("output", "y"): "Last passed through Add"}


def test_metadata(tmp_path):
    proto = model([node("Relu", "x", "y")])
    helper.set_model_props(
        proto, {"names": "{0: 'person', 1: \"it's\"}", "sample_rate": "8000", "std": "f()"}
    )
    found = facts(proto, tmp_path)
    assert (found["labels", "labels"], found["audio", "sample rate"]) == ('"person", "it\'s"', "8000 Hz")
    assert ("deviation", "deviation") not in found


def test_files_beside_the_model_and_in_an_archive(tmp_path):
    for name in ("onnx", "other"):
        (tmp_path / name).mkdir()
    path = save(RELU, tmp_path / "onnx")
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    (tmp_path / "onnx/preprocessor_config.json").write_text('{"image_mean": [0.5')
    found = configuration(path)
    assert [(fact.items, fact.source) for fact in found.facts] == [(["cat", "dog"], "../config.json")]
    assert "preprocessor_config.json was ignored" in found.notes[0]
    assert not configuration(save(RELU, tmp_path / "other")).facts
    (tmp_path / "other/config.json").symlink_to(tmp_path / "config.json")
    assert not configuration(tmp_path / "other/model.onnx", confine=True).facts

    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.write(path, "onnx/model.onnx")
        settings = {"image_mean": [0.5], "do_normalize": False, "sampling_rate": 16000}
        archive.writestr("preprocessor_config.json", json.dumps(settings))
    assert [fact.text for fact in configuration(tmp_path / "model.zip").facts] == ["16000 Hz"]


def test_a_shared_copy_keeps_only_what_the_card_shows(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    copy = tmp_path / "link/model.onnx"
    exports.stripped.function(
        Session(save(RELU, tmp_path), False), path=str(copy), weights=False, traces=False
    )
    assert configuration(copy, confine=True).facts[0].items == ["cat", "dog"]
    assert not any(b"secret" in file.read_bytes() for file in copy.parent.iterdir())
    assert 'path = "model.onnx"' in usage.usage.function(Session(copy, True)).example


@pytest.mark.parametrize("name", ["past.{}.key", '"""\'\n{{oops}}\\ {} \u202e\U0001f600'])
def test_the_script_runs_with_any_names_and_types(name, tmp_path, capsys):
    inputs = [port(name.format(n), ("batch", 2)) for n in range(3)]
    inputs += [
        port("ids\n", (2,), INT64),
        port("text", (), TensorProto.STRING),
        port("on", (), TensorProto.BOOL),
    ]
    inputs.append(helper.make_tensor_sequence_value_info("items", TensorProto.FLOAT, (2,)))
    nodes = [node("Identity", [each.name], f"y{n}") for n, each in enumerate(inputs)]
    path = save(model(nodes, inputs, [f"y{n}" for n in range(len(inputs))]), tmp_path, 'it\'s "a".onnx')
    script = usage.example.function(Session(path, False)).decode("ascii")
    exec(script, {})
    assert "for i in range(3):" in script
    assert capsys.readouterr().out.startswith("y0 (1, 2)\ny1 (1, 2)\ny2 (1, 2)\ny3 (2,)\n")


def test_the_commands_name_the_nearest_sizes(tmp_path):
    stored = [tensor("s", [-1, 8], np.int64)]
    path = save(model([node("Reshape", "x s", "y")], [port("x", ("n",))], initializers=stored), tmp_path)
    for command in (["info"], ["check"], ["run"], ["info", "--example"]):
        result = run_viewer(*command, path, "--dim", "n=20")
        assert "n = 16 or 24 (a multiple of 8)" in result.stdout + result.stderr, command
    summary = json.loads(run_viewer("info", path, "--json").stdout)
    assert summary["size_rules"] == {"n": {"multiple_of": 8, "min": 8}}


def test_placeholders_are_no_labels(tmp_path):
    for labels, is_shown in ({"0": "LABEL_0", "1": "LABEL_1"}, False), ({"0": "LABEL_0", "1": "dog"}, True):
        (tmp_path / "config.json").write_text(json.dumps({"id2label": labels}))
        assert ("LABEL_0" in str(configuration(save(RELU, tmp_path)))) == is_shown


def test_sums_of_probabilities_are_no_logits_and_branches_are_no_parts(tmp_path):
    soft, hard = (graph([node(op_type, "x", op_type)], [], op_type) for op_type in ("Softmax", "Sigmoid"))
    nodes = [
        node("Softmax", "x", "p"),
        node("Transpose", "p", "t"),
        node("MatMul", "t w", "expected"),
        node("If", "c", "either", then_branch=soft, else_branch=hard),
    ]
    inputs = [port("x", (2, 2)), port("c", (), BOOL)]
    found = facts(model(nodes, inputs, "expected either", [tensor("w", np.ones((2, 2)))]), tmp_path)
    assert found["output", "expected"] == "Last passed through Softmax and then MatMul"
    assert found["output", "either"].startswith("Depends on the branch")


@pytest.mark.parametrize("traces", [False, True])
def test_labels_that_are_local_paths_are_shared_only_with_traces(traces, tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text(json.dumps({"labels": ["/home/ada/cats", "C:\\ada\\dogs", "owl"]}))
    session, copy = Session(save(RELU, tmp_path), False), tmp_path / "link/model.onnx"
    exports.stripped.function(session, path=str(copy), weights=False, traces=traces)
    shown = [
        configuration(copy, True),
        exports.remaining_text.function(session, weights=False, traces=traces),
    ]
    monkeypatch.setattr(
        "viewer.queries.standalone._add_responses",
        lambda page, *_: shown.append(usage.configuration.function(page)),
    )
    exports.standalone_html.function(session, traces=traces)
    assert [("owl" in str(each), "ada" in str(each)) for each in shown] == [(True, traces)] * 3
