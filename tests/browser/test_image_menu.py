import re
import struct
import xml.etree.ElementTree as ET
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.build import model, node, port, save

FIRST_PIXEL = """async () => {
  const [item] = await navigator.clipboard.read();
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  context.drawImage(await createImageBitmap(await item.getType("image/png")), 0, 0);
  return [...context.getImageData(0, 0, 1, 1).data];
}"""


def choose(page, *labels):
    page.click("#export-button")
    for label in labels:
        page.locator("#export-menu").get_by_text(label, exact=True).click()


def test_saving_and_copying(new_driver, server, tmp_path):
    driver = new_driver(permissions=["clipboard-read", "clipboard-write"])
    page = driver.page
    names = ["x", *(f"v{at}" for at in range(700)), "y"]
    driver.open_file(server, save(model([node("Relu", a, b) for a, b in pairwise(names)]), tmp_path))
    driver.follow("grouping=flat")
    driver.wait()

    choose(page, "PNG")
    assert page.get_by_role("button", name="PNG at scale 0.").inner_text()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save as SVG").click()
    assert re.fullmatch(r"model-[0-9a-f]{6}\.svg", saved.value.suggested_filename)
    assert saved.value.path().read_text(encoding="utf-8").count(">Relu<") == 701
    driver.forgive_refusals()
    whole = saved.value.suggested_filename

    with page.expect_download() as saved:
        choose(page, "Only what is on screen", "PNG")
    size = page.evaluate("viewer.stage.size")
    assert struct.unpack(">II", saved.value.path().read_bytes()[16:24]) == (
        2 * size["width"],
        2 * size["height"],
    )
    with page.expect_download() as saved:
        choose(page, "SVG")
    assert saved.value.suggested_filename != whole

    for labels, pixel in (((), [0xF6, 0xF7, 0xF9, 255]), (("Transparent background",), [0, 0, 0, 0])):
        page.evaluate("document.getElementById('notices').replaceChildren()")
        choose(page, *labels, "Copy as PNG")
        page.get_by_text("Copied the picture").wait_for()
        assert page.evaluate(FIRST_PIXEL) == pixel


def test_a_figure_is_previewed_and_carries_the_marks(driver, server, tmp_path):
    page = driver.page
    names = ["x", *(f"v{at}" for at in range(40))]
    nodes = [node("Relu", a, b, f"relu_{b}") for a, b in pairwise(names)]
    nodes += [node("Sub", [names[-1]] * 2, "zero"), node("Div", ["zero", "zero"], "y")]
    driver.open_file(server, save(model(nodes, [port("x", (3,))], [port("y", (3,))]), tmp_path))
    page.click("#export-button")
    switch = page.get_by_role("menuitemcheckbox", name="Show the selection")
    expect(switch).to_be_disabled()
    expect(switch.locator(".switch")).to_be_visible()
    driver.press("Escape")
    driver.follow("grouping=flat&sel=n:relu_v3&panel=run")
    page.get_by_role("button", name="Run", exact=True).click()
    page.wait_for_selector("#run-note")

    def shape():
        page.wait_for_selector(".figure-preview[aria-busy=false] img")
        return page.locator(".figure-preview img").evaluate("img => img.naturalWidth / img.naturalHeight")

    choose(page, "Show the selection", "Figure…")
    assert shape() == pytest.approx(16 / 9, rel=0.25)
    page.get_by_label("1:1").check()
    assert (previewed := shape()) == pytest.approx(1, rel=0.25)
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save SVG").click()
    image = saved.value.path().read_text(encoding="utf-8")
    root = ET.fromstring(image)
    assert int(root.get("width")) / int(root.get("height")) == previewed
    assert ">× First NaN<" in image
    assert image.count('stroke="#2f58cf"') == 1

    with page.expect_download() as saved:
        choose(page, "PDF")
    assert saved.value.suggested_filename.endswith(".pdf")
    assert saved.value.path().read_bytes().startswith(b"%PDF-")
