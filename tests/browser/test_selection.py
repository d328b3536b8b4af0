"""Selecting several parts, copying their names, and cutting the model there."""

import numpy as np
import onnx
import onnxruntime
from playwright.sync_api import expect

from tests.browser.finding import open_model, search, wait_for_index
from tests.browser.test_cut import layers
from tests.models import real_model

HEADS = [f"/model.22/cv{branch}.{level}/cv{branch}.{level}.2/Conv" for level in range(3) for branch in (2, 3)]
_AS_OVER_PLAIN_HTTP = "delete Navigator.prototype.clipboard"
_SELECTED_COLOUR = "() => viewer.stage.palette.selected"


def copied(page, button=None):
    """Copies with a button or else Ctrl+C. Without the Clipboard API that is done at once."""
    if button:
        page.get_by_role("button", name=button).locator("visible=true").click()
    else:
        page.keyboard.press("Control+c")
    return pasted(page)


def pasted(page):
    page.evaluate("() => document.body.appendChild(document.createElement('textarea')).focus()")
    page.keyboard.press("Control+v")
    text = page.evaluate("() => document.activeElement.value")
    page.evaluate("() => { document.activeElement.remove(); viewer.stage.canvas.focus(); }")
    return text.split("\n")


def shift_click(driver, click, key):
    driver.page.keyboard.down("Shift")
    click(key)
    driver.page.keyboard.up("Shift")


def test_yolo_ends_at_its_six_head_convs_at_the_tried_size(driver, server, page):
    path = real_model("yolov8n")
    driver.open_file(server, path)
    driver.follow("shape=images=1x3x64x96")
    wait_for_index(driver)
    assert len(search(driver, r"op:Conv /cv[23]\.\d\.2.Conv/")) == 6
    page.get_by_role("button", name="Select all 6").click()
    selection = page.get_by_role("region", name="Selection")
    expect(selection).to_contain_text("A cut is made at images = [1, 3, 64, 96].")
    page.keyboard.press("Control+c")
    expect(page.locator("#notices")).to_have_text("Copied 6 tensor names")
    names = pasted(page)
    assert sorted(names) == sorted(f"{head}_output_0" for head in HEADS)
    selection.get_by_role("button", name="End the model here").click()
    with page.expect_download(timeout=120_000) as waiting:
        page.locator("#edits").get_by_role("button", name="Download").click(timeout=120_000)
    expect(page.locator("#edits")).to_contain_text("Verified.")

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    cut = onnxruntime.InferenceSession(waiting.value.path().read_bytes(), options)
    assert [(each.name, each.shape) for each in cut.get_inputs()] == [("images", [1, 3, 64, 96])]
    assert [each.name for each in cut.get_outputs()] == names
    whole = onnx.load(path)
    whole.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    feed = {"images": np.random.default_rng(0).random((1, 3, 64, 96), np.float32)}
    expected = onnxruntime.InferenceSession(whole.SerializeToString(), options).run(names, feed)
    for port, found, wanted in zip(cut.get_outputs(), cut.run(None, feed), expected, strict=True):
        assert port.shape == list(wanted.shape)
        np.testing.assert_array_equal(found, wanted)


def test_several_parts_are_selected_copied_linked_and_marked(driver, server, page, tmp_path):
    page.add_init_script(_AS_OVER_PLAIN_HTTP)
    open_model(driver, server, layers(), tmp_path)
    driver.follow("grouping=flat&sel=n:/layer1/Relu")
    driver.press()
    assert copied(page) == ["r1"]
    shift_click(driver, driver.click, "n:neg")
    shift_click(driver, driver.click_edge, "v:m0")
    selection = page.get_by_role("region", name="Selection")
    expect(selection.get_by_role("heading")).to_have_text("2 nodes, 1 value")
    assert copied(page) == copied(page, "Copy tensor names") == ["r1", "t0", "m0"]
    assert copied(page, "Copy node names") == ["/layer1/Relu", "neg", "/layer0/Mul"]
    selection.get_by_role("heading").select_text()
    assert copied(page) == ["2 nodes, 1 value"]

    shift_click(driver, driver.click, "n:neg")
    assert page.url.count("selected=n:/layer1/Relu,v:m0") == 1
    page.reload()
    expect(selection.locator(".selection-name")).to_have_text(["/layer1/Relu", "m0"])
    driver.click("n:/layer1/Relu")
    expect(selection).to_be_hidden()
    page.go_back()
    selection.get_by_role("button", name="Remove m0").click()
    assert (driver.state["selection"], driver.state["selected"]) == ("n:/layer1/Relu", [])

    driver.press("Escape", "f")
    first, last, camera = driver.box("n:/layer0/Mul"), driver.box("n:/layer0/Sqrt"), driver.camera
    page.keyboard.down("Shift")
    page.mouse.move(*driver.point_at(first["x"] - 20, first["y"] - 4))
    page.mouse.down()
    page.mouse.move(*driver.on_screen(last["x"] + last["w"] + 20, last["y"] + 8), steps=3)
    expect(page.locator(".marquee")).to_be_visible()
    page.mouse.up()
    page.keyboard.up("Shift")
    assert driver.state["selected"] == ["n:/layer0/Mul", "n:/layer0/Relu", "n:/layer0/Sqrt"]
    assert driver.camera == camera

    driver.follow("grouping=grouped&all=closed&sel=n:neg&selected=n:neg,n:/layer1/Relu,v:m1")
    (group,) = [box for box in driver.boxes(kind="group") if box["key"] != "m:layer0"]
    ring = [driver.colour_at(group["x"] + along, group["y"] - 4) for along in range(10, 30)]
    assert page.evaluate(_SELECTED_COLOUR) in ring
    driver.follow("grouping=grouped&sel=m:layer0&selected=m:layer0,m:layer1")
    assert copied(page) == ["t1", "t2"]
    driver.follow("grouping=flat&sel=n:/layer1/Relu")
    expect(page.locator("#inspector .ins-title")).to_have_text("Relu")
    page.get_by_role("button", name="Start it here").click()
    expect(page.locator("#edits")).to_contain_text("Cut out 2 nodes, from m1 to t2.", timeout=60_000)
