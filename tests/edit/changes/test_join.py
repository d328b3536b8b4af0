"""Join two models, and verify the edits that connect nodes."""

import json

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.build import INT64, function, model, node, port, save, tensor
from tests.edit.changes.editing import CONDITION, X, branching, dims, edited, refusal, run
from viewer import edits
from viewer.edit.changes import join
from viewer.errors import ViewerError
from viewer.queries.editing import edit
from viewer.queries.session import Session

SIZE = 80  # A square matrix of this size stays in its file.


def layer(seed, activation, rows="N", **fields):
    weight = np.random.default_rng(seed).normal(size=(SIZE, SIZE))
    nodes = [node("MatMul", "x w", "h", "product"), node(activation, "h", "y")]
    ports = ([port(name, (rows, SIZE))] for name in "xy")
    return model(nodes, *ports, [tensor("w", weight)], **fields)


def stored(proto, folder, *, external):
    folder.mkdir()
    copy = onnx.ModelProto.FromString(proto.SerializeToString())
    onnx.save(copy, folder / "model.onnx", save_as_external_data=external, location="weights")
    return folder / "model.onnx"


@pytest.mark.parametrize("external", [(False, False), (True, True), (True, False)])
def test_equal_names_and_other_versions(tmp_path, external):
    first, second = layer(0, "Tanh"), layer(1, "Softmax", "batch", opsets={"": 11}, ir_version=6)
    paths = [
        stored(*each, external=out)
        for each, out in zip([(first, tmp_path / "a"), (second, tmp_path / "b")], external, strict=True)
    ]
    made = edited(tmp_path, paths[0], edits.join(paths[1])).proto
    onnx.checker.check_model(made, full_check=True)
    x = np.random.default_rng(2).normal(size=(3, SIZE)).astype(np.float32)
    assert_allclose(run(made, x=x)["y"], run(second, x=run(first, x=x)["y"])["y"], rtol=1e-5)
    assert dims(made.graph.output[0]) == ["N", SIZE]
    assert (tmp_path / "out.onnx.data").exists() == any(external)


def test_functions_branches_and_ports_of_the_same_name(tmp_path):
    def calling(op_type, nodes, inputs, outputs):
        body = function("F", [node(op_type, "a", "b")])
        return model(nodes, inputs, list(map(port, outputs)), opsets={"": 18, "local": 1}, functions=[body])

    first = calling("Neg", [node("F", "x", "y", domain="local"), node("Abs", "x", "t")], "x", "yt")
    choice = branching([node("F", "u", "t", domain="local")], [node("Add", "u x", "t")])
    second = calling("Relu", [choice], ["u", "x", CONDITION], "yu")
    result = edited(tmp_path, first, edits.join(save(second, tmp_path, "b.onnx"), {"u": "y"}))
    onnx.checker.check_model(result.proto, full_check=True)
    assert "Both models have x, so the second's is now x_2." in result.warnings
    for condition, y in (True, np.maximum(-X, 0)), (False, 2 * X):
        found = run(result.proto, x=X, x_2=3 * X, c=condition)
        assert list(found) == ["t", "y", "u"]
        assert_array_equal(list(found.values()), [abs(X), y, -X])


def test_refusals(tmp_path):
    first = save(model([node("Relu", "x", "y")], "x", [port("y")]), tmp_path)

    def reason(inputs, connections=None):
        second = save(model([node("Abs", "a", "b")], inputs), tmp_path, "b.onnx")
        return refusal(tmp_path, first, edits.join(second, connections))

    assert "takes int64" in reason([port("a", dtype=INT64)])
    assert "but the input a takes" in reason([port("a", (2, 4))])
    assert "Say which output" in reason("a c")
    assert "no output named" in reason("a", {"a": "x"})
    second = stored(layer(0, "Tanh"), tmp_path / "b", external=True)
    with pytest.raises(ViewerError, match="never changed"):
        verified(
            second.with_name("weights"), save(layer(1, "Tanh"), tmp_path), edits.join(second), verify=False
        )
    second.with_name("weights").unlink()
    assert "weights is missing" in refusal(tmp_path, layer(1, "Tanh"), edits.join(second))


def verified(output, path, *changes, verify=True):
    request = edit(described=json.dumps(changes), output=str(output), verify=verify)
    return json.loads(request.answer(Session(path, False)))


def test_verification_runs_the_two_in_turn(tmp_path, monkeypatch):
    first, second = save(layer(0, "Tanh"), tmp_path), save(layer(1, "Relu"), tmp_path, "b.onnx")
    report = verified(tmp_path / "out.onnx", first, edits.join(second))
    assert (report["verdict"], report["warnings"]) == ("verified", [])
    assert "matches the models run in turn exactly" in report["verification"][0]
    monkeypatch.setattr(join, "share_weights", lambda *_: None)  # The second then reads the first's weight.
    with pytest.raises(ViewerError, match="The output y differs"):
        verified(tmp_path / "out.onnx", first, edits.join(second))


def test_verification_claims_no_match_for_edits_that_change_results(tmp_path):
    path, output = save(layer(0, "Tanh"), tmp_path), tmp_path / "out.onnx"
    changes = edits.insert_node("h", "Neg"), edits.set_constant("w", 1), edits.rewire("y", 0, "x")
    report = verified(output, path, *changes)
    assert report["verification"][0].endswith("loads in ONNX Runtime and runs on generated inputs.")
    report = verified(output, path, edits.insert_node("h", "Plugin", domain="vendor"))
    assert report["verdict"] == "incomplete"
    assert "ONNX Runtime and runs" not in report["verification"][0]
