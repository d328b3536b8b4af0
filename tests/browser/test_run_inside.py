"""The Run tab on a model with a Loop in an If in a function."""

from playwright.sync_api import expect

from tests.browser.test_run import SLOW, start
from tests.build import save
from tests.run.nested import planted


def test_an_inner_nan_its_shapes_and_another_iteration(driver, server, tmp_path):
    driver.open_file(server, save(planted(), tmp_path))
    driver.follow("panel=run")
    page, found = driver.page, driver.page.get_by_label("What the run found")
    start(driver)
    expect(found).to_contain_text("In block › choose (then_branch) › repeat (iteration 4)", timeout=SLOW)
    expect(found).to_contain_text("else_branch was not taken")
    page.wait_for_url("**n:planted**")

    iteration = page.get_by_label("Iteration of repeat")
    iteration.fill("2")
    iteration.press("Enter")
    row = page.get_by_role("row", name="left float32")
    expect(row).to_contain_text("1.5", timeout=SLOW)
    assert "[16]" in str(driver.scene["labels"])
    row.click()
    driver.view_values()
    expect(page.locator("dialog[open]")).to_contain_text("iteration 2", timeout=SLOW)
    expect(page.locator("dialog[open]")).to_contain_text("1.5")
