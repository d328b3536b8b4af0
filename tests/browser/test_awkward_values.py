import math

from playwright.sync_api import expect

from tests.build import model, node, save, tensor
from tests.hostile import NAMES, named_badly


def test_hostile_names_are_shown_as_typed(driver, server, tmp_path):
    driver.page.on("dialog", lambda dialog: driver.errors.append(dialog.message))
    driver.open_file(server, save(named_badly(), tmp_path))
    panel = driver.page.locator("#inspector .ins:not(#selection)")
    boxes = sorted(driver.boxes(kind="node"), key=lambda box: box["y"])
    for box, name in zip(boxes, NAMES, strict=True):
        driver.click(box["key"])
        shown = name[:20].replace("\n", "\\n").replace("\0", "\\u0000")
        expect(panel.locator("[data-section=outputs]")).to_contain_text(shown)
        expect(panel.locator("img, script")).to_have_count(0)
        assert panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth")


def test_extreme_numbers_are_exact(driver, server, tmp_path):
    top = tensor("", [2**64 - 1], "uint64")
    odd = node("Odd", "x", "y", "odd", i=[-1, 2**63 - 1], f=[1e-5, math.nan, math.inf], t=top)
    driver.open_file(server, save(model([odd]), tmp_path))
    driver.click("n:odd")
    for text in ("-1, 9223372036854775807", "18446744073709551615", "1e-05, NaN, Inf"):
        expect(driver.page.locator("[data-section=attributes]")).to_contain_text(text, ignore_case=True)
