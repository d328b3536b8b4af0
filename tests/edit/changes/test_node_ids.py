"""`viewer check` calls an unnamed node by its id. An edit that is given the id tells the name that works."""

import pytest

import viewer
from tests.build import model, node, port, save
from viewer.errors import ViewerError

CALLS = [
    lambda path, out, name: viewer.save(path, out, viewer.edits.remove_node(name), verify=False),
    lambda path, out, name: viewer.save(path, out, viewer.edits.rename(name, "new"), verify=False),
    lambda path, out, name: viewer.save(path, out, viewer.edits.add_output(name), verify=False),
    lambda path, out, name: viewer.extract(path, out, nodes=[name], verify=False),
]


@pytest.mark.parametrize("call", CALLS)
def test_the_refusal_gives_a_name_that_works(tmp_path, call):
    nodes = [node("Neg", "x", "a"), node("Neg", "a", "b"), node("Relu", "b", "y")]
    path, out = save(model(nodes, "x", [port("y")]), tmp_path), tmp_path / "out.onnx"
    with pytest.raises(ViewerError, match=r"the Neg node that makes b, write n:@Neg~2$"):
        call(path, out, "n1")
    call(path, out, "n:@Neg~2")
    assert out.exists()
