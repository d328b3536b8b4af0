"""Input values in "Try a size", in links and in copies."""

import pytest
from onnx import TensorProto as T
from playwright.sync_api import expect

from tests import build
from tests.browser.test_sizes import label, try_size
from tests.build import graph, node, port


@pytest.fixture
def switched(tmp_path):
    then = graph([node("Concat", "x x", "t", axis=0)], [], [port("t", None)])
    otherwise = graph([node("Neg", "x", "t")], [], [port("t", None)])
    nodes = [
        node("If", "flag", "chosen", "choose", then_branch=then, else_branch=otherwise),
        node("Mul", "chosen gain", "scaled"),
        node("Tile", "scaled times", "tiled"),
        node("Relu", "tiled", "rectified"),
        node("Abs", "rectified", "y"),
    ]
    inputs = [port("x"), port("gain", ()), port("flag", (1,), T.BOOL), port("times", (2,), T.INT64)]
    return build.save(build.model(nodes, inputs, [port("y", (None, None))]), tmp_path)


def test_values_are_chosen_in_the_form_and_kept_in_the_link(new_driver, server, switched):
    driver, linked = new_driver(), new_driver()
    driver.open_file(server, switched)
    driver.page.click("#sizes-button")
    rows = driver.page.locator(".sizes-inputValues")
    expect(rows.locator("span")).to_have_text(["flag", "times"])
    rows.locator("select").select_option("true")
    rows.locator("input").fill("1,5")
    expect(driver.page.locator(".sizes-line")).to_have_value("flag = true, times = 1,5")
    driver.page.keyboard.press("Enter")
    expect(driver.page.locator("#sizes")).to_be_hidden(timeout=60_000)
    assert label(driver, "v:tiled") == "f32[4,15]"
    assert "input_value=flag=true,times=1%2C5" in driver.page.url

    linked.open(driver.page.url)
    linked.wait_for_shapes()
    assert label(linked, "v:tiled") == "f32[4,15]"
    try_size(linked, "flag = false, times = [2, 1]")
    expect(linked.page.locator("#sizes")).to_be_hidden(timeout=60_000)
    assert label(linked, "v:tiled") == "f32[4,3]"
    try_size(linked, "times = 1.5, 2")
    expect(linked.page.locator(".sizes-error")).to_contain_text("give a whole number", timeout=60_000)
    linked.forgive_refusals()


def test_a_value_from_a_link_can_be_stored_in_a_copy(driver, server, switched):
    driver.open_file(server, switched)
    driver.follow("input_value=flag=true,gain=0.5")
    expect(driver.page.locator("#sizes-button")).to_have_text("flag = true, gain = 0.5", timeout=60_000)
    driver.page.click("#sizes-button")
    expect(driver.page.locator(".sizes-inputValues").get_by_label("gain")).to_have_value("0.5")
    with driver.page.expect_request("**/drafts", timeout=60_000) as sent:
        driver.page.get_by_role("button", name="Store in a copy").click()
    edit = {"edit": "set_input_values", "values": {"flag": "true", "gain": "0.5"}}
    assert sent.value.post_data_json == {"edits": [edit]}
    expect(driver.page.locator("#edits li")).to_have_count(1, timeout=60_000)
    expect(driver.page.locator("#sizes-button")).to_have_text("Try a size")


def test_a_share_link_keeps_the_values(new_driver, server, switched):
    sender, guest = new_driver(), new_driver(signed_in=False)
    sender.open_file(server, switched)
    try_size(sender, "flag = true, times = 1,5")
    expect(sender.page.locator("#sizes")).to_be_hidden(timeout=60_000)
    sender.page.click("#share-button")
    sender.page.click("text=Create link")
    guest.open(sender.page.get_by_label("Link", exact=True).input_value())
    guest.wait_for_shapes()
    assert label(guest, "v:tiled") == "f32[4,15]"
