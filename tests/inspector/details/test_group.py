import pytest

from tests.inspector.details.panels import Panels, parsed

MODEL = """
g (float[1, 2] x) => (y) <float[2, 2] v = {1, 2, 3, 4}, float[2, 2] w = {5, 6, 7, 8}> {
  ["/l.0/fc/MatMul"] a = MatMul (x, v)
  ["/l.0/Relu"] b = Relu (a)
  ["/l.1/fc/MatMul"] c = MatMul (b, w)
  ["/l.1/Relu"] y = Relu (c)
}
"""


@pytest.fixture
def panels(tmp_path):
    return Panels.of(parsed(MODEL), tmp_path)


def linked(items):
    return [item["link"]["key"] for item in items if "link" in item]


def test_a_module_tells_its_size_place_border_and_twins(panels):
    key = "m:l.1.fc"
    facts = panels.rows(key, "overview")
    assert [facts[label]["text"] for label in ("class", "nodes", "parameters")] == ["Linear", "1", "4"]
    assert linked(panels.items(key, "overview")) == ["m:l.0-1", "m:l.1"]
    assert linked(panels.items(key, "inputs")) == ["v:b"]
    assert linked(panels.items(key, "outputs")) == ["v:c"]
    assert "float32" in panels.items(key, "outputs")[0]["detail"]
    assert linked(panels.items(key, "twins")) == ["m:l.0.fc"]
    assert panels(key)["root"] == key


def test_a_repeat_group_lists_its_instances_and_only_what_crosses_its_border(panels):
    found = [linked(panels.items("m:l.0-1", section)) for section in ("children", "inputs", "outputs")]
    assert found == [["m:l.0", "m:l.1"], ["v:x"], ["v:y"]]


def test_a_node_links_to_its_module(panels):
    assert panels.rows("n:/l.1/Relu", "overview")["module"]["link"] == {"name": "l.1", "key": "m:l.1"}
