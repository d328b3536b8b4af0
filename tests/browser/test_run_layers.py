"""From two dropped models to the tensors of the layer that causes their difference."""

import numpy as np
from playwright.sync_api import expect

from tests.browser.test_run import SLOW, open_options, start
from tests.build import model, node, port, save, tensor


def test_two_dropped_models_lead_to_the_guilty_layers_tensors_side_by_side(driver, server, tmp_path):
    nodes = [node("Relu", "x", "t", "relu"), node("Mul", "t w", "u", "guilty"), node("Exp", "u", "y", "exp")]
    old, new = (
        save(model(nodes, [port("x", [2, 3])], initializers=[tensor("w", w)]), tmp_path, f"{w}.onnx")
        for w in (4, 5)
    )
    np.save(given := tmp_path / "x.npy", np.float32([[0.5, 1, 1.5], [2, 2.5, 3]]))
    page = driver.page
    driver.open_file(server, old)
    driver.drop(new)
    page.get_by_role("button", name="Compare with this one").click()
    page.wait_for_selector("#answers-changes[data-state=ready]", timeout=SLOW)
    page.get_by_role("tab", name="Run").click()
    page.wait_for_selector("#answers-run[data-state=ready]", timeout=SLOW)
    driver.drop(given)
    expect(page.locator(".run-file")).to_contain_text("x.npy")
    start(driver, "Run both")

    rows = page.get_by_role("grid", name="layers").get_by_role("rowgroup").get_by_role("row")
    expect(rows.first.get_by_role("gridcell")).to_have_text(["guilty", "Mul", "0.25", "0.25"], timeout=SLOW)
    expect(page.locator("#stage")).to_contain_text("Own error")
    open_options(driver)
    page.get_by_role("button", name="Colour by accumulated error").click()
    expect(page.locator("#stage")).to_contain_text("Accumulated error")
    page.get_by_role("button", name="Accumulated", exact=True).click()
    expect(rows.first.get_by_role("gridcell")).to_contain_text(["exp", "Exp", "0"])

    rows.filter(has_text="guilty").click()
    page.get_by_role("button", name="View tensors").click()
    sides = [page.get_by_role("group", name=name, exact=True) for name in ("Old", "New", "Difference")]
    for side, first in zip(sides, ("2", "2.5", "0.5"), strict=True):
        expect(side.locator("tbody td").first).to_have_text(first, timeout=SLOW)
    for side in sides[:2]:
        expect(side.locator(".tensor-axis span")).to_have_text(["2", "15"])
    assert len({side.bounding_box()["y"] for side in sides}) == 1

    page.get_by_label("Slice").fill("1, 1:")
    page.keyboard.press("Enter")
    for side, cells in zip(sides, (["10", "12"], ["12.5", "15"], ["2.5", "3"]), strict=True):
        expect(side.locator("tbody td")).to_have_text(cells)
    page.keyboard.press("Escape")
    expect(page.locator("dialog[open]")).to_have_count(0)
