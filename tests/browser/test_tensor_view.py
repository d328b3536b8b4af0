import numpy as np
from playwright.sync_api import expect

from tests.build import model, node, save, tensor


def test_a_weight_is_opened_sliced_linked_and_downloaded(driver, page, server, tmp_path):
    stored = (np.arange(600).reshape(200, 3) % 100).astype(np.int8)
    nodes = [node("DequantizeLinear", "w s", "r"), node("Add", "x r", "y")]
    driver.open_file(
        server, save(model(nodes, "x", "y", [tensor("w", stored, np.int8), tensor("s", 0.5)]), tmp_path)
    )
    driver.follow("sel=v:w")
    page.get_by_role("button", name="View values").click()
    sheet = page.locator("dialog.tensor")
    greatest = sheet.locator("[data-figure=max] dd")
    expect(greatest).to_have_text("49.5")
    expect(sheet.locator("td").nth(1).locator("div")).to_have_text(["0.5", "1"])
    expect(sheet.get_by_role("img", name="Heat map")).to_be_visible()
    page.keyboard.press("End")
    expect(sheet.locator("tbody th").last).to_have_text("199")

    sheet.get_by_label("Slice").fill("0, 7")
    page.keyboard.press("Enter")
    expect(sheet.get_by_role("status")).to_contain_text("Index 7 is outside axis 1")
    driver.forgive_refusals()
    sheet.get_by_label("Slice").fill("2:4")
    page.keyboard.press("Enter")
    sheet.get_by_role("button", name="Stored").click()
    page.wait_for_url("**values=stored**")
    page.reload()
    expect(greatest).to_have_text("11")
    with page.expect_download() as download:
        sheet.get_by_role("button", name="Download .npy").click()
    assert np.array_equal(np.load(download.value.path()), stored[2:4])
    page.keyboard.press("Escape")
    expect(sheet).to_be_hidden()
    page.wait_for_url(lambda url: "tensor=" not in url)
    driver.forgive_refusals()
