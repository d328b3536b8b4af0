"""What a window of 1280 x 800 shows before the user does anything, and the switch between branches."""

import re
from itertools import combinations
from urllib.parse import urljoin

import msgspec
import onnx
import pytest
from playwright.sync_api import expect

from tests.diagram.geometry import faults, overlap, stretches
from tests.models import EXPORTS, REAL_MODELS, real_model
from tests.serving import running_server
from viewer.diagram.scene import TITLE_SIZE, Scene

LAYERS = {
    "llama32_dynamo": [32],
    "llama32_script": [32],
    "llama80_script": [80],
    "minilm": [6],
    "minilm_q8": [6],
    "smollm": [30],
    "t5_encoder": [6],
    "t5_merged": [6],
    "wav2vec2": [12],
    "whisper_decoder": [4],
    "whisper_encoder": [4],
    "whisper_merged": [4],
    "whisper_with_past": [4],
    # The stages have 3, 4, 6 and 3 blocks, of which the first has a projection.
    "resnet50": [2, 3, 5, 2],
}
"""The numbers of equal layers, from the models' papers and configuration files."""
WHOLE = ("resnet18", "whisper_encoder")
ELSE = "g:optimum::if@else_branch"


@pytest.fixture
def driver(new_driver):
    return new_driver(viewport={"width": 1280, "height": 800})


def areas(driver, selector):
    """The rectangles of the visible elements, in the Scene's coordinates."""
    (left, top), zoom = driver.on_screen(0, 0), driver.camera["zoom"]
    found = filter(None, (each.bounding_box() for each in driver.page.locator(selector).all()))
    corners = [(at["x"] - left, at["y"] - top, at["width"], at["height"]) for at in found]
    return [(x / zoom, y / zoom, (x + w) / zoom, (y + h) / zoom) for x, y, w, h in corners]


def check_first_screen(driver, layers=None, *, is_whole=False):
    scene = msgspec.convert(driver.scene, Scene)
    assert TITLE_SIZE * driver.camera["zoom"] >= 11
    assert list(faults(scene)) == []

    ((left, top, right, bottom),) = areas(driver, "#canvas")
    boxes = [box for box in scene.boxes if box.kind in ("node", "group", "input", "output")]
    seen = [b for b in boxes if left <= b.x and b.x + b.w <= right and top <= b.y and b.y + b.h <= bottom]
    assert sum(box.kind in ("node", "group") for box in seen) >= 3
    assert any(box.kind == "input" for box in seen)
    assert seen == boxes or not is_whole
    # Where the picture runs off the bottom of the window, the zoom buttons may lie on its last visible row.
    controls = areas(driver, "#minimap, #branches" + ", #zoom-controls" * (seen == boxes))
    for box in boxes:
        assert not any(overlap(area, (box.x, box.y, box.x + box.w, box.y + box.h)) for area in controls), box
    pickers = areas(driver, "#pickers .picker")
    assert not any(overlap(one, other) for one, other in combinations(pickers + controls, 2))
    lines = [stretch for edge in scene.edges for stretch in stretches(edge)]
    lines += [(box.x, box.y, box.x, box.y + box.h) for box in scene.boxes if box.kind == "port"]
    for x0, y0, x1, y1 in pickers:
        assert not any(overlap((x0, y0 + 2, x1, y1 - 2), line) for line in lines)

    keys = {box.key for box in scene.boxes}
    assert all(len(keys.intersection(box.picker.keys)) <= 1 for box in scene.boxes if box.picker)
    if layers:
        repeats = [
            box for box in scene.boxes if box.picker or (box.kind == "group" and box.stacked and box.toggle)
        ]
        assert [int(re.search(r" ×(\d+)", box.title)[1]) for box in repeats] == layers
        assert top <= repeats[0].y <= bottom - 100


@pytest.mark.parametrize("name", [*REAL_MODELS, *EXPORTS])
def test_the_first_screen_shows_the_architecture_in_readable_text(driver, name):
    with running_server(real_model(name)) as server:
        (model,) = driver.page.request.get(f"{server.url}api/models").json()["models"]
        driver.open(urljoin(server.url, model["url"]))
        driver.press()
        driver.wait()
        check_first_screen(driver, LAYERS.get(name), is_whole=name in WHOLE)


@pytest.fixture
def merged(driver, server):
    driver.open_file(server, real_model("whisper_merged"))
    driver.press()
    return driver.page.get_by_role("navigation", name="Graph shown")


def test_the_switch_leads_to_the_other_branch_and_the_main_graph_and_links_keep_them(driver, page, merged):
    expect(merged.get_by_role("button", pressed=True)).to_have_text("else: not use_cache_branch")
    assert {"input_ids", "logits"} <= {box.get("title") for box in driver.scene["boxes"]}
    for name, title in (("then: use_cache_branch", "past_key_values"), ("Main graph", "If")):
        merged.get_by_role("button", name=name).click()
        driver.wait()
        page.evaluate("() => viewer.store.flush()")
        page.reload()
        driver.wait()
        expect(merged.get_by_role("button", pressed=True)).to_have_text(name)
        assert any(box.get("title", "").startswith(title) for box in driver.scene["boxes"])
    driver.press("a")
    assert driver.state["root"] == ELSE


def test_a_selection_in_the_other_branch_switches_to_it(driver, merged):
    (node,) = onnx.load(real_model("whisper_merged"), load_external_data=False).graph.node
    then, other = (onnx.helper.get_node_attr_value(node, f"{side}_branch") for side in ("then", "else"))
    names = {each.name for each in other.node}
    name = next(
        each.name
        for each in then.node
        if each.op_type == "Concat" and each.name not in names and "past" in each.input[0]
    )
    driver.follow(f"sel=n:{name}")
    expect(merged.get_by_role("button", pressed=True)).to_have_text("then: use_cache_branch")
    assert driver.in_sight(*driver.title_of(f"n:{name}"))


def test_links_without_a_root_keep_their_place(driver, page, server, merged):
    driver.follow("at=n:optimum::if,40,10,1")
    assert driver.in_sight(*driver.title_of("n:optimum::if"))
    driver.open_file(server, real_model("llama32_dynamo"))
    key = "m:llm.model.layers.0.mlp"
    assert driver.box(key) is None
    driver.follow(f"at={key},40,10,1")
    assert driver.camera == {"x": driver.box(key)["x"] + 40, "y": driver.box(key)["y"] + 10, "zoom": 1}


def test_an_input_value_shows_its_branch_unless_the_link_names_the_other(driver, page, merged):
    driver.follow("input_value=use_cache_branch=true")
    expect(merged.get_by_role("button", pressed=True)).to_have_text("then: use_cache_branch ✓")
    merged.get_by_role("button", name="else").click()
    driver.wait()
    page.evaluate("() => viewer.store.flush()")
    page.reload()
    expect(merged).to_contain_text("✓")
    driver.wait()
    assert driver.state["root"] == ELSE
