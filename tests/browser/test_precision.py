"""The Run tab's precision check."""

from playwright.sync_api import expect

from tests.browser.test_run import SLOW, open_options, start
from tests.build import save
from tests.precision.test_precision import overflowing


def test_the_layers_are_listed_and_coloured_and_the_list_is_copied(driver, server, tmp_path):
    driver.open_file(server, save(overflowing(), tmp_path))
    driver.follow("panel=run")
    page, found = driver.page, driver.page.get_by_label("What the check found")
    page.evaluate("() => { navigator.clipboard.writeText = async (text) => { window.copied = text; }; }")
    open_options(driver)
    start(driver, "Lower precision…")
    start(driver, "Check")
    expect(found).to_contain_text("The tolerance of 0.01 was met", timeout=SLOW)
    expect(page.locator("#legend")).to_contain_text("Error in float16")
    page.get_by_role("row", name="square Mul").click()
    page.wait_for_url("**sel=n:square**")
    page.get_by_role("button", name="Copy the list").click()
    assert page.evaluate("window.copied") == '["square","root"]'
    page.get_by_role("button", name="Convert to float16").click()
    expect(page.get_by_label("Nodes to keep in float32")).to_have_value("square\nroot")
    page.keyboard.press("Escape")

    page.get_by_label("Precision", exact=True).select_option("int8")
    expect(page.get_by_label("Tolerance")).to_have_value("0.05")
    start(driver, "Check")
    expect(page.locator(".precision").get_by_role("alert")).to_contain_text(
        "nothing to convert", timeout=SLOW
    )
    start(driver, "Back to the run")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_visible()
