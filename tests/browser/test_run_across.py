"""The Run tab's choice of runtimes."""

import numpy as np
from playwright.sync_api import expect

from tests.browser.test_run import SLOW, open_options, start
from tests.build import model, node, port, save, tensor


def test_one_model_is_compared_in_two_runtimes(driver, server, tmp_path):
    # ONNX Runtime adds and subtracts in float32 on the CPU. In float16, 2048 + 0.25 is 2048.
    nodes = [
        node("Cast", "x", "h", "half", to=10),
        node("Cast", "big", "c", "constant", to=10),
        node("Add", "h c", "a", "add"),
        node("Sub", "a c", "b", "sub"),
        node("Cast", "b", "y", "back", to=1),
    ]
    driver.open_file(
        server, save(model(nodes, [port("x", [2])], initializers=[tensor("big", [2048])]), tmp_path)
    )
    page, found = driver.page, driver.page.get_by_label("What the run found")
    np.save(given := tmp_path / "given.npy", np.array([0.25, 1.5], np.float32))
    driver.drop(given)
    against = page.get_by_label("Runtime to compare against")
    expect(against).to_be_hidden()
    open_options(driver)
    against.select_option("reference", timeout=SLOW)
    expect(page.get_by_role("button", name="Options (1)")).to_be_visible()
    expect(against).not_to_contain_text("Azure")
    start(driver)
    expect(found).to_contain_text("The runtimes first diverge at", timeout=SLOW)
    expect(found).to_contain_text("The untouched model, run whole")
    expect(page.locator(".run-status")).to_contain_text("against ONNX reference evaluator")
    expect(page.get_by_text("A closed box shows the largest")).to_be_attached()

    page.get_by_role("button", name="Values", exact=True).click()
    page.get_by_role("row", name="b ").first.click()
    page.get_by_role("button", name="View reference").click()
    dialog = page.locator("dialog[open]")
    expect(dialog).to_contain_text("from the run in ONNX reference evaluator", timeout=SLOW)
    expect(dialog).not_to_contain_text("0.25")
    page.keyboard.press("Escape")

    open_options(driver)
    against.select_option("")
    expect(page.locator(".run-notice")).to_contain_text("The runtime has changed")
