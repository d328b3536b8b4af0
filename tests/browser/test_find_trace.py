import random

import pytest
from playwright.sync_api import expect

from tests.browser.finding import marks, open_model, press, wait_for_index
from tests.build import model, node, tensor
from tests.diagram.random_models import random_model
from tests.ir.wired import bordered
from viewer.formats.onnx import read
from viewer.grouping import Structure
from viewer.inspector.trace import traced_instances
from viewer.ir import Keys

_TRACES = """async (traces) => {
    const { traced } = await import("viewer/find/trace"), { index } = viewer.finder;
    return traces.map((trace) => traced(index, trace)?.passed)
        .map((passed) => passed ? index.keys.filter((_, entry) => passed[entry]).sort() : null);
}"""


@pytest.mark.parametrize("seed", [None, *range(4)])
def test_the_page_and_the_server_trace_alike(driver, server, tmp_path, page, seed):
    open_model(driver, server, bordered() if seed is None else random_model(seed), tmp_path)
    loaded = read(tmp_path / "model.onnx").model
    keys = Keys(loaded)
    structure = Structure(loaded, keys)
    listed = page.evaluate("() => viewer.finder.index.keys")
    assert {keys.of(part) for part in (*loaded.nodes, *loaded.values)} <= set(listed)
    assert all(keys.find(key) or structure.find(key) for key in listed)

    pick = random.Random(seed or 0).choice
    traces = [(way, pick(listed)) for way in ("up", "down") * 15]
    traces += [("between", pick(listed), pick(listed)) for _ in range(15)]
    spots = [traced_instances(loaded, keys, structure, trace) for trace in traces]
    expected = [found and sorted(keys.of(*spot) for spot in found) for found in spots]
    assert page.evaluate(_TRACES, [list(trace) for trace in traces]) == expected


def diamond():
    nodes = [
        node("Relu", "x", "a", "top"),
        node("Neg", "a", "b", "one"),
        node("Transpose", "w", "wt", "turn"),
        node("Mul", "a wt", "c", "two"),
        node("Add", "b c", "y", "bottom"),
    ]
    return model(nodes, initializers=[tensor("w", [[1, 2]] * 3)])


def test_tracing_by_buttons(driver, new_driver, server, tmp_path, page):
    open_model(driver, server, diamond(), tmp_path)
    driver.click("n:one")
    page.get_by_role("button", name="Upstream").click()
    lit = marks(driver)
    assert (set(lit["boxes"]), sorted(lit["edges"])) == ({"v:x", "n:top", "n:one"}, ["v:a", "v:x"])

    page.get_by_role("button", name="Only this").click()
    driver.wait()
    assert driver.box("n:top") and not driver.box("n:two")
    page.evaluate("() => viewer.store.flush()")
    other = new_driver()
    other.open(page.url)
    expect(other.page.locator("#trace-bar")).to_contain_text("Upstream of one · 2 nodes")
    assert not other.box("n:two")

    page.get_by_role("button", name="End the trace").click()
    driver.wait()
    page.get_by_role("button", name="Paths to").click()
    driver.click("n:bottom")
    assert set(marks(driver)["boxes"]) == {"n:one", "n:bottom"}
    assert press(driver, "Escape") == "n:bottom"
    assert "n:two" in marks(driver)["boxes"]


def test_only_what_lies_downstream_of_a_value(driver, server, tmp_path):
    open_model(driver, server, diamond(), tmp_path)
    driver.click_edge("v:b")
    press(driver, "d", "x")
    assert driver.state["only"] == ["down", "v:b"]
    assert driver.box("n:bottom") and not driver.box("n:two")


def test_a_trace_is_lit_through_borders(driver, server, tmp_path, page):
    open_model(driver, server, bordered(), tmp_path)
    driver.open(page.url.split("#")[0] + "#v=1&all=open&trace=up,n:aside")
    lit = marks(driver)
    nodes = {key for key in lit["boxes"] if "v:" not in key}
    assert nodes == {"n:right", "n:twice", "n:twice>n:second", "n:aside"}
    assert {"v:z", "v:r", "v:q"} <= set(lit["edges"]) <= {"v:z", "v:r", "v:q", "n:twice>v:b", "n:twice>v:d"}


@pytest.mark.parametrize(
    ("options", "ways"), [("", "Down Up Left Right"), ("horizontal", "Right Left Up Down")]
)
def test_arrows_walk(driver, server, tmp_path, page, options, ways):
    on, back, *sideways = (f"Arrow{way}" for way in ways.split())
    open_model(driver, server, diamond(), tmp_path)
    driver.open(page.url.split("#")[0] + f"#v=1&options={options}&sel=v:x")
    assert press(driver, on) == "n:top"
    assert press(driver, on) in ("n:one", "n:two")
    first, second = (press(driver, way) for way in sideways)
    assert {first, second} == {"n:one", "n:two"}
    assert press(driver, on) == "n:bottom"
    assert press(driver, back) == second
    assert press(driver, on, on, on) == "v:y"
    page.evaluate("() => viewer.select('n:turn')")
    assert press(driver, on) == "n:two"


def test_arrows_cross_borders_and_pan_without_a_selection(driver, server, tmp_path, page):
    open_model(driver, server, bordered(), tmp_path)
    driver.open(page.url.split("#")[0] + "#v=1&all=open&sel=n:aside")
    page.reload()
    wait_for_index(driver)
    way = ["n:twice>v:d", "n:twice>n:second", "n:twice>v:b", "n:right"]
    assert [press(driver, "ArrowUp") for _ in way] == way
    before = driver.camera
    assert press(driver, "Escape", "ArrowDown") == ""
    assert driver.camera["y"] > before["y"]
