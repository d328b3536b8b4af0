"""A packed weight is shown as the numbers that it holds, and its scales are not parameters."""

import numpy as np
from playwright.sync_api import expect

from tests.browser.test_answers import sheet, total
from tests.build import model, node, port, save, tensor


def test_an_int4_weight_in_its_box_the_inspector_and_the_overview(driver, page, server, tmp_path):
    product = node("MatMulNBits", "x b s", "y", "it", domain="com.microsoft", K=40, N=8, block_size=32)
    stored = [tensor("b", np.zeros((8, 2, 16)), np.uint8), tensor("s", np.ones(16))]
    made = model([product], [port("x", [1, 40])], "y", stored, opsets={"": 18, "com.microsoft": 1})
    driver.open_file(server, save(made, tmp_path))
    assert "int4 [8, 40]" in str(driver.box("n:it"))
    driver.click("n:it")
    expect(page.get_by_text("packed in uint8[8, 2, 16]")).to_be_visible()
    driver.press("w")
    expect(sheet(page).get_by_role("row", name="int4")).to_contain_text("320")
    expect(total(page, "Parameters")).to_have_text("320")
