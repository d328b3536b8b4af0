import json
import math
import subprocess
import sys
import tempfile

import numpy as np
import psutil
import pytest

import viewer
from tests.awkward import WIRING
from tests.build import model, node, port, save, tensor
from tests.serving import ROOT


def linear():
    weight = tensor("w", np.ones((300, 5)))
    nodes = [node("MatMul", "x w", "h", "fc"), node("Concat", "h h", "y", "twice", axis=0)]
    return model(nodes, [port("x", ["batch", 300])], [port("y", None)], [weight])


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_importing_imports_nothing_else():
    code = "import sys; before = set(sys.modules); import viewer; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).split() == [b"viewer"]
    assert all(getattr(viewer, name).__name__.rpartition(".")[2] == name for name in viewer.__all__)
    assert not hasattr(viewer, "nothing")


def test_every_form_gives_the_same_model_and_leaves_nothing(tmp_path, scratch):
    proto, children = linear(), psutil.Process().children()
    content = proto.SerializeToString()
    forms = [viewer.load(each) for each in (save(proto, tmp_path), content, proto)]
    assert len({each.to_json() for each in forms}) == 1
    assert proto.SerializeToString() == content
    assert list(scratch.iterdir()) == []
    assert set(psutil.Process().children()) <= set(children)

    graph = forms[0].graph
    assert graph.value("y").shape == ("2 * batch", 5)
    assert graph.value("h").producer is graph.node("fc")
    assert graph.value("h").consumers == (graph.node("twice"),)
    assert graph.node("fc").inputs[1].initializer == viewer.Tensor("float32", (300, 5), 6000, None)
    assert json.loads(forms[0].to_json())["format"] == 1
    assert repr(forms[0]).splitlines()[1:] == [
        "  input  'x': float32[batch, 300]",
        "  output 'y': float32[2 * batch, 5]>",
    ]
    with pytest.raises(KeyError, match="no node named 'h'"):
        graph.node("h")


def test_sizes():
    assert viewer.load(linear(), dims={"batch": np.int64(4)}).graph.outputs[0].shape == (8, 5)
    assert viewer.load(linear(), shapes={"x": (7, 300)}).graph.outputs[0].shape == (14, 5)
    with pytest.raises(viewer.ViewerError, match="not a size"):
        viewer.load(linear(), dims={"batch": -1})


def test_numbers_are_numbers_where_json_has_strings():
    top, odd = tensor("", [2**64 - 1], np.uint64), tensor("", [complex(1, math.inf)], np.complex64)
    only = node("Odd", "x", "y", i=[2**63 - 1], f=-math.inf, s="NaN", t=top, c=odd, long=[1] * 2000)
    graph = viewer.load(model([only], [port("x", [2**60, "NaN"])])).graph
    found = graph.nodes[0].attributes
    assert [found[name].value for name in "ifs"] == [(2**63 - 1,), -math.inf, "NaN"]
    assert [found[name].value.elements for name in "tc"] == [(2**64 - 1,), (complex(1, math.inf),)]
    assert found["long"].truncated
    assert graph.inputs[0].shape == (2**60, "NaN")


def test_a_branch_is_linked_to_its_node_and_to_outer_values():
    main = viewer.load(WIRING["branch_reads_outer"]()).graph
    [choice] = [each for each in main.nodes if each.op_type == "If"]
    branch = choice.attributes["then_branch"].value
    assert branch.parent is choice
    outer = branch.nodes[0].inputs[0]
    assert outer.graph is main
    assert branch.nodes[0] in outer.consumers


def test_bad_input(scratch):
    with pytest.raises(viewer.ViewerError, match="cut short") as raised:
        viewer.load(linear().SerializeToString()[:500])
    assert raised.value.code == "unreadable"
    assert list(scratch.iterdir()) == []
    with pytest.raises(TypeError, match="GraphProto"):
        viewer.load(linear().graph)
