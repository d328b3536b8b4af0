from playwright.sync_api import expect

from tests.forms import zipped
from tests.serving import running_server
from tests.web.test_several import EXPORT, SIZES, written


def test_a_dropped_folder_offers_its_models_and_each_leads_to_the_other(driver, server, page, tmp_path):
    driver.open(server.url, "empty")
    driver.drop(written(tmp_path, EXPORT) / "export")
    rows = page.locator("#choose-dialog a")
    expect(rows.locator(".model-name")).to_have_text(sorted(SIZES))
    expect(rows.locator(".model-size")).to_have_text([f"{SIZES[name]} B" for name in sorted(SIZES)])
    rows.last.click()
    expect(page.locator("#breadcrumb")).to_have_text("encoder.onnx")
    page.click("#related-button")
    page.locator("#related-models a", has_text="decoder.onnx").click()
    expect(page.locator("#breadcrumb")).to_have_text("decoder.onnx")
    driver.wait()


def test_a_served_archive_lists_its_models(driver, page, tmp_path):
    (tmp_path / "export.zip").write_bytes(zipped(EXPORT))
    with running_server(tmp_path / "export.zip") as server:
        driver.open(server.url, "empty")
        expect(page.locator(".model-size")).to_have_text([f"{SIZES[name]} B" for name in sorted(SIZES)])
        expect(page.locator(".model-name")).to_have_text(sorted(SIZES))
