"""A model in another format is dropped, shared and exported from the page."""

import pytest
from playwright.sync_api import expect

from tests.formats.marked import SUFFIXES, marked_model


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_it_is_dropped_shared_and_exported(suffix, server, driver, new_driver, tmp_path):
    path, page = marked_model(suffix, tmp_path), driver.page
    driver.open(server.url + "?start", "empty")
    driver.drop(path)
    page.wait_for_url("**/m/*")
    driver.wait_for_shapes()
    if (weights := path.with_suffix(".bin")).exists():
        expect(page.locator("#side")).to_contain_text("missing")
        driver.drop(weights)
        expect(page.locator("#side")).not_to_contain_text("missing")
        driver.wait_for_shapes()
    assert driver.boxes(title="Scaler")

    driver.follow("panel=findings")
    page.evaluate("() => viewer.extras")
    expect(page.get_by_role("tab")).to_have_text(["Overview", "Size", "Nodes", "Weights"])
    expect(page.locator("#findings-count, .edit-offer")).to_have_count(0)
    expect(page.locator("#sizes-button")).to_have_count(int(suffix == ".ort"))

    page.click("#export-button")
    with page.expect_download() as image:
        page.get_by_role("menuitem", name="SVG").first.click()
    assert image.value.suggested_filename.startswith(path.name)
    assert "Scaler" in image.value.path().read_text()

    page.click("#share-button")
    with page.expect_download() as html:
        page.get_by_role("button", name="Save standalone HTML").click()
    html.value.save_as(saved := tmp_path / html.value.suggested_filename)
    page.click("text=Create link")
    reader = new_driver()
    for address in page.get_by_label("Link", exact=True).input_value(), saved.as_uri():
        reader.open(address)
        reader.follow("sel=n:scaler")
        expect(reader.page.locator("#side")).to_contain_text("left out of this copy")
        expect(reader.page.locator("#findings-count")).to_have_count(0)
