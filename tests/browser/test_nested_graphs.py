import pytest
from playwright.sync_api import expect

IF, LOOP, SCAN, IN_SCAN = "n:maybe_refine", "n:repeat", "n:over_time", "n:activate"


@pytest.fixture(autouse=True)
def nested(driver, server):
    driver.open_sample(server, "nested")


def corner(driver, key):
    box = driver.box(key)
    return driver.on_screen(box["x"], box["y"])


def test_a_scan_is_drawn_inside_a_loop_inside_an_if(driver):
    boxes = driver.scene["boxes"]
    box, around = driver.box(IN_SCAN), []
    while "parent" in box:
        box = boxes[box["parent"]]
        around += [box["title"]] if box["kind"] == "frame" else []
    assert around == ["Scan", "Loop", "If"]
    driver.click(IN_SCAN)
    expect(driver.page.locator("#inspector")).to_contain_text("Tanh")


@pytest.mark.parametrize("key", [IF, LOOP, SCAN])
def test_a_box_stays_in_place_as_it_closes_and_opens(driver, key):
    before = corner(driver, key)
    driver.click_toggle(key)
    assert driver.box(IN_SCAN) is None
    assert corner(driver, key) == pytest.approx(before, abs=1)
    driver.click(key, count=2)
    assert driver.box(IN_SCAN)
    assert corner(driver, key) == pytest.approx(before, abs=1)


def test_a_body_is_shown_alone_and_the_breadcrumb_leads_out(driver, page):
    driver.click(SCAN)
    expect(page.get_by_text("Show alone").filter(visible=True)).to_have_count(1)
    driver.press("i")
    page.locator(".top-bar").get_by_text("Show alone").click()
    driver.wait()
    assert driver.box(IN_SCAN)
    assert driver.box(LOOP) is None
    expect(page.locator(".crumb")).to_have_count(4)
    page.locator(".crumb", has_text="nested.onnx").click()
    driver.wait()
    assert driver.box(IF)


def test_going_to_a_hidden_node_opens_what_hides_it(driver):
    driver.click_toggle(SCAN)
    driver.click_toggle(IF)
    driver.page.evaluate("key => viewer.goTo(key)", IN_SCAN)
    assert driver.state["selection"] == IN_SCAN
    assert driver.in_sight(*driver.title_of(IN_SCAN))


def test_an_outer_value_is_lit_through_every_border(driver):
    driver.click("v:initial_state")
    scene = driver.scene
    lit = driver.page.evaluate("() => [...viewer.stage.selected.edges.keys()]")
    assert "v:state" in {scene["boxes"][scene["edges"][edge]["target"]].get("key") for edge in lit}
