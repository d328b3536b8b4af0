"""The legend of short names, links from generated symbols, and QDQ pairs on edges."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.build import model, node, port, save, tensor


@pytest.fixture
def symbolic(driver, server, tmp_path):
    nodes = [node("Relu", "x", "a", "relu"), node("NonZero", "a", "b", "find"), node("Abs", "b", "y", "abs")]
    driver.open_file(server, save(model(nodes, [port("x", ["batch_size", None])]), tmp_path))
    driver.wait_for_shapes()
    return driver


def test_the_legend_is_beside_the_graph_and_leads_to_where_symbols_arise(symbolic):
    page = symbolic.page
    legend = page.locator("#symbols")
    expect(legend).to_contain_text("batch_size")
    canvas = page.locator("#canvas").bounding_box()
    assert legend.bounding_box()["x"] >= canvas["x"] + canvas["width"]
    expect(legend.get_by_role("button")).to_have_count(2)
    for place, key, reason in ((0, "v:x", "does not name this dim"), (1, "n:find", "depends on the data")):
        legend.get_by_role("button").nth(place).click()
        expect(page.locator("#inspector")).to_contain_text(reason)
        assert symbolic.state["selection"] == key


def test_a_symbol_in_the_inspector_leads_to_where_it_arises(symbolic):
    symbolic.click("n:abs")
    expect(symbolic.page.locator("#inspector .ins-title")).to_have_text("Abs")
    symbolic.page.locator("#inspector [data-section=outputs] .ins-symbol").click()
    expect(symbolic.page.locator("#inspector")).to_contain_text("arises here. The size depends on the data.")
    assert symbolic.state["selection"] == "n:find"


def test_a_folded_pair_stays_reachable(driver, server, tmp_path):
    nodes = [
        node("Relu", "x", "a"),
        node("QuantizeLinear", "a s z", "q", "quantise"),
        node("DequantizeLinear", "q s z", "b", "dequantise"),
        node("Neg", "b", "y"),
    ]
    driver.open_file(
        server, save(model(nodes, "x", "y", [tensor("s", 0.5), tensor("z", 3, np.int8)]), tmp_path)
    )
    page = driver.page
    driver.click_edge("v:a")
    section = page.locator("#inspector [data-section=qdq]")
    expect(section).to_contain_text("= 0.5")
    section.locator(".ins-link[title=quantise]").click()
    expect(page.locator("#inspector .ins-title")).to_have_text("QuantizeLinear")
    assert driver.box("n:quantise") is None
    lit = page.evaluate("() => [...viewer.stage.selected.edges.keys()]")
    assert [driver.scene["edges"][index]["key"] for index in lit] == ["v:a"]
    driver.press("v")
    expect(page.locator("#symbols")).to_be_hidden()
    page.get_by_text("Fold QDQ pairs").click()
    driver.wait()
    assert driver.box("n:quantise")["title"] == "QuantizeLinear"
