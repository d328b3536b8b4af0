"""A converted model against its source, in the comparison's page."""

from playwright.sync_api import expect

from tests.browser.test_compare import arrive
from tests.build import save
from tests.compare.conversion.networks import convert, network
from tests.serving import running_server


def test_sentences_lead_to_nodes_that_name_their_counterparts(driver, new_driver, tmp_path):
    source = save(network(), tmp_path)
    converted = convert(network(changed="d", dropped=["c_relu"]), tmp_path, "tflite")
    page, inspector = driver.page, driver.page.locator("#inspector")
    with running_server(source, converted, "--compare") as served:
        driver.open(served.address)
        arrive(driver, "model.onnx → converted.tflite")
        expect(page.locator(".changes-theme:has(.icon)")).to_have_text(
            ["Relu has no counterpart in the converted model", "1 weight differs from the source"]
        )
        page.get_by_role("button", name="Conv + Relu became CONV_2D, 2 times").click()
        expect(page.locator(".changes-position")).to_have_text("1 of 2")
        expect(inspector).to_contain_text("Came from")
        expect(inspector).to_contain_text("stem_relu")

        page.get_by_role("button", name="1 weight differs").click()
        expect(page.get_by_role("region", name="Old and new")).to_contain_text("differs by up to 0.5")

        page.click("#export-button")
        with page.expect_download() as download:
            page.get_by_role("menuitem", name="SVG").click()
        assert "CONV_2D" in download.value.path().read_text("utf-8")

        page.click("#share-button")
        page.get_by_role("button", name="Create link").click()
        reader = new_driver()
        reader.open(page.get_by_role("textbox", name="Link", exact=True).input_value())
        arrive(reader, "model.onnx → converted.tflite")
        expect(reader.page.locator(".changes-summary")).to_contain_text("Conv + Relu became CONV_2D")
        expect(reader.page.locator(".changes-summary")).not_to_contain_text("differs from the source")
        reader.page.close()
        page.keyboard.press("Escape")

        page.get_by_role("button", name="Swap old and new").click()
        arrive(driver, "converted.tflite → model.onnx")
        page.get_by_role("button", name="Relu has no counterpart").click()
        expect(inspector).to_contain_text("No counterpart was found.")
        assert driver.state["selection"] == "n:c_relu"
        page.close()
