import json
import re

import onnx
import pytest
from onnx import TensorProto, helper
from playwright.sync_api import expect

from tests.serving import ROOT
from viewer.diagram import scene as layout

PALETTE = json.loads((ROOT / "templates/palette.json").read_text(encoding="utf-8"))


def lit(driver, reason):
    """Which values are lit, in which tone."""
    pairs = driver.page.evaluate("reason => [...viewer.stage[reason].edges]", reason)
    edges = driver.scene["edges"]
    return {(edges[index]["key"], tone) for index, tone in pairs}


@pytest.fixture
def chain(driver, server, tmp_path):
    """v0 -> relu0 -> v1 ... v200, and `last` adds v1 to that: too far for an edge."""
    nodes = [helper.make_node("Relu", [f"v{i}"], [f"v{i + 1}"], f"relu{i}") for i in range(200)]
    nodes.append(helper.make_node("Add", ["v200", "v1"], ["y"], "last"))
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in ("v0", "y"))
    onnx.save(helper.make_model(helper.make_graph(nodes, "chain", [x], [y])), tmp_path / "chain.onnx")
    driver.open_file(server, tmp_path / "chain.onnx")
    driver.follow("grouping=flat")


def test_clicks_select_a_node_a_row_an_edge_and_nothing(driver, page, server):
    driver.open_sample(server, "conv")
    driver.click("n:stem")
    expect(page.locator("#inspector")).to_contain_text("kernel_shape")
    driver.click_row("v:stem.weight")
    assert driver.state["selection"] == "v:stem.weight"
    driver.click_edge("v:image")
    assert driver.state["selection"] == "v:image"
    page.mouse.click(5, 100)
    expect(page.locator("#inspector")).to_contain_text("IR version")


@pytest.mark.usefixtures("chain")
def test_it_opens_at_the_input_at_a_readable_size(driver):
    assert driver.camera["zoom"] == 1
    assert 42 < driver.on_screen(*driver.title_of("v:v0"))[1] < 200


@pytest.mark.usefixtures("chain")
def test_hover_lights_the_way_in_and_the_way_out(driver):
    driver.point_at(*driver.title_of("n:relu3"))
    assert lit(driver, "hovered") == {("v:v3", "incoming"), ("v:v4", "outgoing")}
    for value, tone in (("v:v3", "incoming"), ("v:v4", "outgoing")):
        x, y = next(edge for edge in driver.scene["edges"] if edge["key"] == value)["points"][-2:]
        assert driver.colour_at(x + 0.5, y - 6) == PALETTE["light"][tone]


@pytest.mark.usefixtures("chain")
def test_a_stub_leads_to_its_other_end(driver):
    near, far = sorted(driver.boxes(kind="stub", key="v:v1"), key=lambda box: box["y"])
    driver.click("n:relu0")
    assert len(driver.page.evaluate("() => [...viewer.stage.selected.connectors]")) == 2
    assert not driver.in_sight(far["x"], far["y"])
    driver.click_at(near["x"] + near["w"] / 2, near["y"] + near["h"] / 2)
    assert driver.in_sight(far["x"], far["y"])


@pytest.mark.usefixtures("chain")
def test_the_wheel_scrolls_and_zooms_and_the_switch_is_remembered(driver, page):
    def turn_wheel(amount):
        before = driver.camera
        page.mouse.move(300, 300)
        page.mouse.wheel(0, amount)
        page.wait_for_function("y => viewer.stage.camera.y !== y", arg=before["y"])
        return driver.camera["y"] - before["y"], driver.camera["zoom"] / before["zoom"]

    assert turn_wheel(300) == (300, 1)
    page.keyboard.down("Control")
    assert turn_wheel(-100)[1] > 1
    page.keyboard.up("Control")
    page.get_by_label("Zoom with the wheel").click()
    page.reload()
    driver.wait()
    assert turn_wheel(100)[1] < 1


@pytest.mark.usefixtures("chain")
def test_a_drag_pans_without_selecting_and_keys_move(driver, page):
    x, y = driver.point_at(*driver.title_of("n:relu5"))
    page.mouse.down()
    page.mouse.move(x + 50, y - 120, steps=4)
    page.mouse.up()
    assert driver.on_screen(*driver.title_of("n:relu5")) == pytest.approx([x + 50, y - 120], abs=1)
    assert driver.state["selection"] == ""
    page.keyboard.press("End")
    assert driver.in_sight(*driver.title_of("v:y"))
    page.keyboard.press("f")
    assert driver.in_sight(*driver.title_of("v:v0"))
    assert driver.on_screen(*driver.title_of("v:y"))[1] < 900


def test_a_pinch_zooms_and_a_dense_screen_gets_all_its_pixels(new_driver, server):
    driver = new_driver(has_touch=True, device_scale_factor=2)
    driver.open_sample(server, "conv")
    assert driver.page.evaluate("() => canvas.width / canvas.clientWidth") == 2
    before = driver.camera["zoom"]
    session = driver.page.context.new_cdp_session(driver.page)
    for step, spread in (("touchStart", 50), ("touchMove", 75), ("touchMove", 100)):
        fingers = [{"x": 500 - spread, "y": 400}, {"x": 500 + spread, "y": 400}]
        session.send("Input.dispatchTouchEvent", {"type": step, "touchPoints": fingers})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    driver.wait()
    assert driver.camera["zoom"] == pytest.approx(2 * before)


def test_the_theme_follows_the_system_until_it_is_chosen(new_driver, server):
    driver = new_driver(color_scheme="dark")
    driver.open_sample(server, "conv")
    box = driver.box("v:image")
    beside = box["x"] - 10, box["y"]
    assert driver.colour_at(*beside) == PALETTE["dark"]["background"]
    driver.page.get_by_label("Switch between light and dark").click()
    driver.page.reload()
    driver.wait()
    assert driver.colour_at(*beside) == PALETTE["light"]["background"]


def test_the_inspector_can_be_resized_and_hidden(driver, page, server):
    driver.open_sample(server, "conv")
    page.mouse.move(page.locator("#divider").bounding_box()["x"], 400)
    page.mouse.down()
    page.mouse.move(900, 400)
    page.mouse.up()
    assert page.locator("#side").bounding_box()["width"] == 500
    page.keyboard.press("i")
    expect(page.locator("#canvas")).to_have_css("width", "1400px")


def test_the_painter_measures_as_the_layout_does():
    script = (ROOT / "static/js/canvas/scene.js").read_text(encoding="utf-8")
    painted = {
        name: float(value) for name, value in re.findall(r"export const ([A-Z_]+) = ([\d.]+);", script)
    }
    assert painted
    assert painted == {name: getattr(layout, name) for name in painted}


def test_the_palette_agrees_with_the_tokens():
    tokens = (ROOT / "static/css/tokens.css").read_text(encoding="utf-8")
    names = {"background": "bg", "selected": "accent", "incoming": "incoming", "outgoing": "outgoing"}
    for colour, token in names.items():
        assert re.findall(rf"--{token}: (#\w+);", tokens) == [
            PALETTE["light"][colour],
            PALETTE["dark"][colour],
        ]
