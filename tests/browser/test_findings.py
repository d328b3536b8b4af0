"""Findings in the page: badges, the count, the selection's own, and the tab."""

import numpy as np
import pytest
from onnx import TensorProto
from playwright.sync_api import expect

from tests import build
from tests.build import node, port, tensor

BADGED = """async () => {
    const { badgesShown } = await import("viewer/overlay/badges");
    const { boxes } = viewer.stage.picture.scene;
    return [...badgesShown(viewer)].map(([at, [{ tone }]]) => [boxes[at].key, tone]);
}"""


@pytest.fixture
def faulty(tmp_path):
    nodes = [node("Add", "x w", "p", "add"), node("Relu", "p", "y", "<b>relu</b>", alpha=1.0)]
    made = build.model(nodes, [port("x", ("n",))], [port("y", ("m",))], [tensor("w", [np.nan, 1, 2])])
    return build.save(made, tmp_path)


def test_findings_come_unasked_and_hold_nothing_up(driver, server, faulty):
    page, held = driver.page, []
    page.route("**/answers/findings?*", lambda route: held.append(route))
    with page.expect_request("**/answers/findings?*"):
        driver.open_file(server, faulty)
    relu = driver.boxes(title="Relu")[0]["key"]
    driver.click(relu)
    expect(page.locator("#inspector")).to_contain_text("alpha")
    held[0].continue_()
    expect(page.locator("#findings-count [role=img]")).to_have_attribute("aria-label", "1 error")
    expect(page.locator("#findings-here")).to_contain_text('no attribute "alpha"')
    driver.wait()
    assert page.evaluate(BADGED) == [[relu, "error"]]
    driver.click("n:add")
    expect(page.locator("#findings-here")).to_contain_text('"n" looks dynamic but can only be 1 or 3')
    expect(page.locator("#findings-here")).not_to_contain_text("alpha")


def test_the_tab_leads_to_nodes_searches_weights_and_follows_sizes(driver, server, faulty):
    page = driver.page
    driver.open_file(server, faulty)
    page.click("#answers-button")
    page.get_by_role("tab", name="Findings").click()
    expect(page.locator("[data-rule=invalid-node] .finding-place")).to_contain_text("<b>relu</b>")
    page.get_by_role("button", name="Search the weights").click()
    page.click("[data-rule=nan-weight] .finding-place")
    expect(page.locator("#findings-here")).to_contain_text("1 of 3 values is NaN")
    assert driver.state["selection"] == "n:add"
    page.click("#sizes-button")
    page.fill("#sizes form .sizes-line", "n=4")
    page.keyboard.press("Enter")
    expect(page.locator("[data-rule=shape-conflict]")).to_contain_text("A is float32[4], B is float32[3]")
    expect(page.locator("#side").get_by_text("do not broadcast").filter(visible=True)).to_have_count(1)
    expect(page.locator(".findings-bar")).to_contain_text("2 errors, 1 warning")


def test_a_link_shows_that_the_originals_data_is_missing(driver, server, tmp_path):
    weight = TensorProto(name="w", data_type=build.FLOAT, dims=[3], data_location=TensorProto.EXTERNAL)
    weight.external_data.add(key="location", value="absent.bin")
    made = build.model([node("Add", "x w", "y")], outputs=[port("y")], initializers=[weight])
    page = driver.page
    driver.open_file(server, build.save(made, tmp_path))
    link = page.request.post(f"{server.url}api/models/{page.evaluate('viewer.model.id')}/shares", data={})
    driver.open(link.json()["url"])
    driver.follow("panel=findings")
    page.wait_for_selector(".findings-bar")
    expect(page.locator("[data-rule=missing-data]")).to_contain_text("absent.bin is missing")
    expect(page.locator(".findings-none")).to_have_count(0)


def test_a_button_takes_initializers_off_the_inputs(driver, server, tmp_path):
    made = build.model(
        [node("Add", "x w", "y")], ["x", port("w", (3,))], [port("y")], [tensor("w", [1, 2, 3])]
    )
    page = driver.page
    driver.open_file(server, build.save(made, tmp_path))
    driver.follow("panel=findings")
    page.get_by_role("button", name="Remove them from the inputs").click()
    expect(page.get_by_role("button", name="Download")).to_be_visible()
    expect(page.locator(".findings-none")).to_be_visible()
