"""Modules, runs and the ways of moving among them."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from playwright.sync_api import expect

from tests.models import real_model
from tests.serving import ROOT
from viewer.diagram import scene as layout
from viewer.diagram.view import OPTIONS

PALETTE = json.loads((ROOT / "templates/palette.json").read_text(encoding="utf-8"))["light"]
RUN = "m:layers.0-19"
STEPS = ("MatMul", "Relu", "Softmax", "Neg", "Abs", "Exp", "Tanh", "Floor")


def node(layer, module, operator):
    return f"n:/layers.{layer}/{module}/{operator}"


def place(driver, key):
    box = driver.box(key)
    return driver.on_screen(box["x"], box["y"])


def go_to(driver, key):
    driver.page.evaluate("key => viewer.goTo(key)", key)
    driver.wait()


@pytest.fixture
def layers(driver, server, tmp_path):
    """Twenty layers alike, each of two modules of eight nodes."""
    nodes, weights, value = [], [], "x"
    for layer in range(20):
        for module, steps in (("attn", STEPS), ("mlp", STEPS[::-1])):
            scope = f"/layers.{layer}/{module}"
            weights.append(numpy_helper.from_array(np.ones((4, 4), np.float32), f"{scope}/W"))
            for step in steps:
                inputs = [value, f"{scope}/W"] if step == "MatMul" else [value]
                value = f"{scope}/{step}_out"
                nodes.append(helper.make_node(step, inputs, [value], f"{scope}/{step}"))
    nodes.append(helper.make_node("Sign", [value], ["y"], "/Sign"))
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 4]) for name in "xy")
    onnx.save(helper.make_model(helper.make_graph(nodes, "layers", [x], [y], weights)), tmp_path / "m.onnx")
    driver.open_file(server, tmp_path / "m.onnx")
    driver.press()


def test_three_actions_lead_from_a_llamas_first_screen_to_the_softmax_of_layer_17(driver, page, server):
    driver.open_file(server, real_model("llama32_dynamo"))
    assert all(driver.in_sight(box["x"], box["y"]) for box in driver.boxes(kind="group"))
    page.locator("#pickers select").select_option(label="layers.17")
    driver.wait()
    driver.click_toggle("m:llm.model.layers.17.self_attn")
    (softmax,) = driver.boxes(title="Softmax")
    driver.click(softmax["key"])
    graph = onnx.load(real_model("llama32_dynamo")).graph
    name = [node.name for node in graph.node if node.op_type == "Softmax"][17]
    assert driver.state["selection"] == f"n:{name}"


@pytest.mark.usefixtures("layers")
def test_picking_carries_the_selection_and_the_camera_to_the_counterpart(driver, page):
    go_to(driver, node(0, "attn", "Softmax"))
    before = place(driver, node(0, "attn", "Softmax"))
    driver.press("]", "]", "]", "[")
    assert driver.state["selection"] == node(2, "attn", "Softmax")
    assert place(driver, node(2, "attn", "Softmax")) == pytest.approx(before, abs=1)
    expect(page.locator("#inspector")).to_contain_text("/layers.2/attn/Softmax")
    for name in ("W", "Relu_out"):
        go_to(driver, f"v:/layers.2/attn/{name}")
        driver.press("]")
        assert driver.state["selection"] == f"v:/layers.3/attn/{name}"


@pytest.mark.usefixtures("layers")
def test_the_picker_stays_under_the_mouse_and_unrolls(driver, page):
    button = page.get_by_label("Next instance")
    before = button.bounding_box()
    button.click()
    driver.wait()
    assert driver.box("m:layers.1")["kind"] == "frame"
    assert button.bounding_box() == pytest.approx(before, abs=1)
    page.get_by_role("button", name="All", exact=True).click()
    driver.wait()
    assert all(driver.box(f"m:layers.{layer}") for layer in range(20))
    go_to(driver, "m:layers.7")
    driver.press("r")
    assert driver.box(RUN)["picker"]["current"] == 7


@pytest.mark.usefixtures("layers")
def test_opening_and_closing_keep_the_box_where_it_was(driver):
    key = "m:layers.0.mlp"
    before = place(driver, key)
    for kind in ("frame", "group"):
        driver.click_toggle(key)
        assert driver.box(key)["kind"] == kind
        assert place(driver, key) == pytest.approx(before, abs=1)


@pytest.mark.usefixtures("layers")
def test_open_all_close_all_and_one_alone(driver):
    driver.press("e")
    assert {box.get("toggle") for box in driver.scene["boxes"]} == {"close", None}
    go_to(driver, node(0, "mlp", "Relu"))
    driver.press("c")
    assert driver.boxes(kind="frame") == []
    assert driver.in_sight(*driver.title_of(RUN))
    driver.press("a")
    driver.click("m:layers.0.attn")
    driver.press("Shift+Enter")
    assert [box["title"] for box in driver.boxes(kind="node")] == list(STEPS)


@pytest.mark.usefixtures("layers")
def test_the_flat_view_and_back_keep_what_is_looked_at(driver):
    key = node(12, "mlp", "Neg")
    go_to(driver, key)
    driver.press("Escape", "g")
    assert len(driver.boxes(kind="node")) == 321
    assert driver.in_sight(*driver.title_of(key))
    driver.press("g")
    assert driver.box(RUN)["picker"]["current"] == 12
    assert driver.in_sight(*driver.title_of(key))
    go_to(driver, "m:layers.12.attn")
    driver.press("g")
    assert driver.in_sight(*driver.title_of(node(12, "attn", "MatMul")))


@pytest.mark.usefixtures("layers")
def test_the_path_names_the_frames_out_of_sight_and_closes_one(driver, page):
    expect(page.locator("#path")).to_be_hidden()
    go_to(driver, node(5, "attn", "Tanh"))
    driver.press("+", "+")
    expect(page.locator("#path .crumb")).to_have_text(["layers.0-19 ×20", "layers.5", "attn"])
    page.get_by_label("Close attn").click()
    driver.wait()
    assert driver.box("m:layers.5.attn")["kind"] == "group"
    assert driver.in_sight(*driver.title_of("m:layers.5.attn"))


@pytest.mark.usefixtures("layers")
def test_left_to_right_edges_and_a_button_at_the_windows_edge_can_be_clicked(driver, page):
    driver.press("e")
    go_to(driver, node(0, "mlp", "Neg"))
    driver.press("h")
    assert driver.in_sight(*driver.title_of(node(0, "mlp", "Neg")))
    edge = next(edge for edge in driver.scene["edges"] if edge["key"] == "v:/layers.0/mlp/Neg_out")
    x, y = edge["points"][-2:]
    assert driver.colour_at(x - 6, y - 1) == driver.colour_at(x - 6, y + 1) == PALETTE["outgoing"]
    driver.click_at(x - 8, y)
    assert driver.state["selection"] == edge["key"]
    left, top = place(driver, "m:layers.0")
    assert left < 0
    page.mouse.click(layout.TOGGLE_WIDTH / 2, top + layout.HEADER_HEIGHT / 2)
    driver.wait()
    assert driver.box("m:layers.0")["kind"] == "group"
    assert driver.in_sight(*driver.title_of("m:layers.0"))


@pytest.mark.usefixtures("layers")
def test_the_menu_has_every_option_and_the_link_keeps_them(driver, page):
    driver.press("]", "v")
    switches = page.get_by_role("menuitemcheckbox")
    for index in range(1, switches.count()):
        before = switches.nth(index).is_checked()
        switches.nth(index).click()
        driver.wait()
        assert switches.nth(index).is_checked() != before
    scene = driver.scene
    assert set(scene["view"]["options"]) == set(OPTIONS)
    page.evaluate("() => viewer.store.flush()")
    asked = []
    page.on("request", lambda request: request.url.endswith("/scene") and asked.append(request))
    page.reload()
    driver.wait()
    assert driver.scene["boxes"] == scene["boxes"]
    assert driver.state["minimap"] == "off"
    assert len(asked) == 1


@pytest.mark.usefixtures("layers")
def test_the_minimap_shows_while_needed_and_is_dragged(driver, page):
    minimap = page.locator("#minimap")
    expect(minimap).to_be_hidden()
    driver.press("g")
    area = minimap.bounding_box()
    page.mouse.move(area["x"] + 20, area["y"] + 20)
    page.mouse.down()
    page.mouse.move(area["x"] + 20, area["y"] + area["height"] / 2)
    page.mouse.up()
    assert driver.in_sight(*driver.title_of(node(10, "attn", "MatMul")))
    driver.press("m")
    expect(minimap).to_be_hidden()


@pytest.mark.usefixtures("layers")
def test_marks_ring_hits_and_dim_the_rest(driver, page):
    hit, other = driver.box("m:layers.0.attn"), driver.box("m:layers.0.mlp")
    header = other["x"] + other["w"] / 2 - 20, other["y"] + 3
    assert driver.colour_at(*header) == PALETTE["families"]["group"]["fill"]
    page.evaluate(
        """key => viewer.stage.mark({
            boxes: box => Number(box.key === key), dim: { box: box => box.key !== key, edge: () => true },
        })""",
        hit["key"],
    )
    driver.wait()
    assert PALETTE["hit"] in {driver.colour_at(hit["x"] - out, hit["y"] + 12) for out in (0.5, 1, 2)}
    assert driver.colour_at(*header) != PALETTE["families"]["group"]["fill"]


@pytest.mark.usefixtures("layers")
def test_a_link_pasted_into_the_open_page_leads_to_its_selection(driver):
    key = node(9, "mlp", "Exp")
    driver.follow(f"sel={key}")
    assert driver.in_sight(*driver.title_of(key))


def test_an_open_ifs_condition_ends_in_an_arrowhead(driver, server, tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        main (bool c, float[2] x) => (float[2] y) {
            y = If(c) <then_branch = a () => (float[2] p) { p = Relu(x) },
                       else_branch = b () => (float[2] q) { q = Neg(x) }>
        }""")
    onnx.save(model, tmp_path / "if.onnx")
    driver.open_file(server, tmp_path / "if.onnx")
    driver.press("+", "+")
    (edge,) = (edge for edge in driver.scene["edges"] if edge["key"] == "v:c")
    assert driver.scene["boxes"][edge["target"]]["kind"] == "port"
    x, y = edge["points"][-2:]
    driver.point_at(x + 40, y - 20)
    assert driver.colour_at(x - 1, y - 5) == driver.colour_at(x + 2, y - 5) == PALETTE["edge"]


def test_the_question_mark_lists_the_keys(driver, page, server):
    driver.open_sample(server, "conv")
    driver.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Next instance")
    driver.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
