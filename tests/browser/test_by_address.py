import re

from playwright.sync_api import expect

from tests.addressed import LISTED, heavy
from tests.serving import running_server

_PASTE = """text => {
    const event = new ClipboardEvent("paste", { clipboardData: new DataTransfer(), bubbles: true });
    event.clipboardData.setData("text", text);
    document.body.dispatchEvent(event);
}"""


def test_an_address_opens_from_the_start_page(driver, page, hub):
    (hub.folder / "big.onnx").write_bytes(heavy(8))
    with running_server() as server:
        driver.open(server.url, "empty")
        field, transfer = page.locator("#address"), page.locator("#transfer")
        field.fill(f"{hub.url}/absent.onnx")
        field.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("does not exist")

        hub.ranges, hub.bytes_per_second = False, 200_000
        page.evaluate(_PASTE, f"{hub.url}/big.onnx")
        expect(transfer).to_contain_text("of 8.00 MB")
        with page.expect_response("**/files") as reading:
            transfer.get_by_role("button", name="Cancel").click()
        assert reading.value.json()["error"]["code"] == "cancelled"

        hub.ranges, hub.bytes_per_second = True, 0
        page.evaluate(_PASTE, "hf://org/net")
        rows = page.locator("#choose-dialog li")
        expect(rows).to_have_text([f"{model['path']}{model['size']} B" for model in LISTED])
        (hub.folder / "big.onnx").rename(hub.folder / "org/net/onnx/m.onnx")
        rows.last.click()
        page.wait_for_url("**/m/*")
        driver.wait()
        assert driver.box("n:add")["title"] == "Add"

        hub.bytes_per_second = 200_000
        driver.follow("sel=v:w")
        page.get_by_label("View values").click()
        with page.expect_response(lambda response: "/tensor" in response.url and not response.ok) as reading:
            transfer.get_by_role("button", name="Cancel").click()
        assert reading.value.json()["error"]["code"] == "cancelled"
        hub.bytes_per_second = 0
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("[data-figure=max] dd")).to_have_text(re.compile(r"^1,?999,?999$"))
        page.close()
    driver.forgive_refusals()
