"""A KV cache, bundles of edges and long metadata in the page."""

import pytest
from onnx import helper
from playwright.sync_api import expect

from tests import build
from tests.decoders import decoder

_LIT = """reason => {
    const { picture, [reason]: lit } = viewer.stage;
    return [...lit.edges.keys()].map(index => picture.scene.edges[index]);
}"""
_TRACED = "() => viewer.stage.picture.scene.edges.filter((_, at) => !viewer.stage.marked.dim.edges[at])"
PAST = "v:past_key_values.0.key"


def values(edge):
    return edge.get("members", [edge["key"]])


@pytest.fixture
def opened(driver, server, tmp_path):
    proto = decoder()
    helper.set_model_props(proto, {"characters": "\n".join(map(str, range(6000)))})
    driver.open_file(server, build.save(proto, tmp_path))
    driver.follow("grouping=grouped&open=m:layers.0-7")
    driver.wait_for_shapes()
    driver.press()


def test_the_inspector_lists_a_cache_once_and_expands_it(opened, driver, page):
    inputs = page.locator("[data-section=inputs]")
    expect(inputs.locator(".ins-count")).to_have_text("3")
    member = inputs.get_by_role("button", name="past_key_values.5.value")
    expect(member).to_be_hidden()
    inputs.get_by_text("16 tensors").click()
    member.click()
    driver.wait()
    assert driver.state["selection"] == "v:past_key_values.5.value"
    lit = page.evaluate(_LIT, "selected")
    assert lit
    assert all("v:past_key_values.5.value" in values(edge) for edge in lit)
    expect(page.locator("[data-label='returned as']")).to_contain_text("present.5.value")
    driver.click_row("v:present.0.key")
    assert driver.state["selection"] == "v:present.0.key"
    driver.click(PAST)
    assert (driver.state["selection"], len(driver.state["selected"])) == (PAST, 16)


def test_a_click_on_a_bundle_lists_its_values(opened, driver, page):
    driver.click_edge("v:m0")
    assert all("v:m0" in values(edge) for edge in page.evaluate(_LIT, "hovered"))
    bundle = page.locator("[data-section=bundle]")
    expect(bundle.locator(".ins-link")).to_have_text(["m0", "m1", "m2"])
    expect(bundle).to_contain_text("float32[1]")
    bundle.get_by_role("button", name="m2").click()
    driver.wait()
    assert driver.state["selection"] == "v:m2"
    assert page.evaluate(_LIT, "selected")
    thick = next(edge for edge in driver.scene["edges"] if values(edge) == ["v:m0", "v:m1", "v:m2"])
    x0, y0, x1, y1 = thick["points"][:4]
    driver.click_at((x0 + x1) / 2, (y0 + y1) / 2)
    expect(page.locator("#selection .selection-name")).to_have_text(["m0", "m1", "m2"])
    expect(bundle).to_be_hidden()


def test_a_trace_follows_one_value_of_a_bundle(opened, driver, page):
    driver.follow("grouping=grouped&open=m:layers.0-7&sel=v:past_key_values.5.value")
    driver.press("d")
    page.wait_for_function("() => viewer.stage.marked?.dim")
    traced = {key for edge in page.evaluate(_TRACED) if len(values(edge)) < 16 for key in values(edge)}
    assert {"v:past_key_values.5.value", "v:present.5.value", "v:y"} <= traced
    assert not traced & {PAST, "v:present.0.key", "v:m0", "v:x"}


def test_a_long_metadata_value_starts_collapsed(opened, page):
    row = page.locator("[data-label=characters]")
    assert row.locator(".ins-text").text_content() == "0\n1\n2"
    row.get_by_role("button", name="Show more of 6,000 lines").click()
    expect(row.locator(".ins-long")).to_be_visible()
    assert row.locator(".ins-text").text_content().split("\n") == list(map(str, range(6000)))
