"""Refined shapes, "Try a size", and what the inspector says of types."""

import pytest
from playwright.sync_api import expect

from tests import build
from tests.build import node, port


@pytest.fixture
def doubling(tmp_path):
    nodes = [node("Concat", "x x", "twice", "join", axis=1), node("Relu", "twice", "y", "relu")]
    return build.save(build.model(nodes, [port("x", ("batch", "n"))]), tmp_path)


def label(driver, key):
    scene = driver.scene
    [lines] = [lines for _, _, lines, edge, _ in scene["labels"] if scene["edges"][edge]["key"] == key]
    return "".join(lines).replace(" ", "")


def try_size(driver, text):
    driver.page.click("#sizes-button")
    driver.page.fill("#sizes form .sizes-line", text)
    driver.page.keyboard.press("Enter")


def test_the_first_picture_has_the_refined_shapes(driver, server, doubling):
    held = []
    driver.page.route("**/shapes?*", lambda route: held.append(route))
    driver.open_file(server, doubling)
    expect(driver.page.locator("#shapes-status")).to_have_text("Refining shapes")
    driver.press("+")
    driver.click_edge("v:twice")
    expect(driver.page.locator("[data-label=type]")).to_contain_text("float32[batch, 2 * n]")
    before = driver.camera, driver.scene["boxes"]
    held[0].continue_()
    driver.wait_for_shapes()
    assert label(driver, "v:twice") == "f32[batch,2*n]"
    expect(driver.page.locator("[data-label=type]")).not_to_contain_text("?")
    assert (driver.camera, driver.scene["boxes"]) == before


def test_a_failure_leaves_the_first_shapes_and_says_so(driver, server, doubling):
    error = {"error": {"code": "timed_out", "message": "It took too long."}}
    driver.page.route("**/shapes?*", lambda route: route.fulfill(status=422, json=error), times=1)
    driver.open_file(server, doubling)
    driver.wait_for_shapes("failed")
    driver.forgive_refusals()
    expect(driver.page.locator("#shapes-status")).to_contain_text("It took too long.")
    assert label(driver, "v:twice") == "f32[batch,2*n]"
    driver.page.get_by_role("button", name="Try again").click()
    driver.wait_for_shapes()


def test_sizes_reach_edges_inspector_search_and_link_of_one_person_only(new_driver, server, doubling):
    driver, other = new_driver(), new_driver()
    driver.open_file(server, doubling)
    other.open(driver.page.url)
    try_size(driver, "batch = 3, n = 64")
    expect(driver.page.locator("#sizes")).to_be_hidden(timeout=60_000)
    try_size(other, "x = 5,7")
    expect(other.page.locator("#sizes")).to_be_hidden(timeout=60_000)
    assert (label(driver, "v:twice"), label(other, "v:twice")) == ("f32[3,128]", "f32[5,14]")
    driver.click_edge("v:twice")
    expect(driver.page.locator("[data-label=type]")).to_contain_text("float32[3, 128]")
    driver.page.wait_for_function("() => JSON.stringify(viewer.finder.index).includes('3, 128')")
    assert "dim=batch=3,n=64" in driver.page.url

    linked = new_driver()
    linked.open(other.page.url)
    linked.wait_for_shapes()
    assert label(linked, "v:twice") == "f32[5,14]"
    expect(linked.page.locator("#sizes-button")).to_have_text("x = [5, 7]")
    other.page.go_back()
    expect(other.page.locator("#sizes-button")).to_have_text("Try a size", timeout=60_000)
    assert "batch" in label(other, "v:twice")


def test_wrong_sizes_are_explained_and_never_shown_as_applied(driver, server, doubling):
    driver.open_file(server, doubling)
    driver.wait_for_shapes()
    try_size(driver, "bach = 1")
    error = driver.page.locator(".sizes-error")
    expect(error).to_contain_text("no symbol or input called “bach”. Its symbols are batch, n.")
    for text, message in (("n = -1", "one whole number"), ("n = 1,2", "one whole"), ("x = 1,2,3", "not 3")):
        driver.page.fill(".sizes-line", text)
        driver.page.keyboard.press("Enter")
        expect(error).to_be_visible(timeout=60_000)
        expect(error).to_contain_text(message)
    driver.page.get_by_label("batch").fill("2")
    expect(driver.page.locator(".sizes-line")).to_have_value("batch = 2, x = 1,2,3")
    driver.page.keyboard.press("Escape")
    driver.follow("dim=gone=1")
    expect(driver.page.locator("#shapes-status")).to_contain_text("Could not apply gone = 1", timeout=60_000)
    expect(driver.page.locator("#sizes-button")).to_have_text("Try a size")
    assert driver.state["dims"] == []
    driver.forgive_refusals()


def test_input_names_may_hold_anything(driver, server, tmp_path):
    inputs = [port("a=b:0, c"), port("0")]
    nodes = [node("Concat", ["a=b:0, c", "0"], "both", axis=0), node("Relu", "both", "y")]
    driver.open_file(server, build.save(build.model(nodes, inputs), tmp_path))
    try_size(driver, "a=b:0, c = 1,9, 0 = [4, 9]")
    expect(driver.page.locator("#sizes")).to_be_hidden(timeout=60_000)
    driver.page.reload()
    driver.wait_for_shapes()
    assert label(driver, "v:both") == "f32[5,9]"


def test_sizes_that_do_not_fit_lead_to_the_node(driver, server, tmp_path):
    model = build.model([node("Add", "x z", "y", "sum")], "x z")
    driver.open_file(server, build.save(model, tmp_path))
    try_size(driver, "x = 2,4")
    driver.page.get_by_role("button", name="Show which").click()
    driver.page.locator("[data-section=failures]").get_by_text("sum").click()
    assert driver.state["selection"] == "n:sum"


def test_the_inspector_shows_conflicts_and_where_a_size_became_unknown(driver, server, tmp_path):
    nodes = [node("Relu", "x", "stale"), node("NonZero", "stale", "found", "find"), node("Neg", "found", "y")]
    driver.open_file(server, build.save(build.model(nodes, value_info=[port("stale", (9, 9))]), tmp_path))
    driver.wait_for_shapes()
    driver.click_edge("v:stale")
    expect(driver.page.locator("[data-label=type]")).to_contain_text("float32[2, 3]")
    expect(driver.page.locator("[data-label='in the file']")).to_contain_text("float32[9, 9]conflict")
    driver.click_edge("v:y")
    since = driver.page.locator("[data-label='unknown since']")
    expect(since).to_contain_text("depends on the data")
    since.get_by_text("find").click()
    assert driver.state["selection"] == "n:find"


def test_an_unnamed_dim_is_set_by_its_generated_symbol(driver, server, tmp_path):
    proto = build.model([node("Concat", "x x", "y", "join", axis=1)], [port("x", (2, None))])
    driver.open_file(server, build.save(proto, tmp_path))
    driver.wait_for_shapes()
    assert label(driver, "v:y") == "f32[2,2*n0]"
    try_size(driver, "n0 = 5")
    driver.click_edge("v:y")
    expect(driver.page.locator("[data-label=type]")).to_contain_text("float32[2, 10]")
