"""What a link and a standalone HTML file carry, and what happens when a link ends."""

from playwright.sync_api import expect

from tests.browser.layered import layered_model
from viewer.diagram.view import View
from viewer.formats.onnx import read
from viewer.queries.standalone import build_html

LONG_NOTE = "ж" * 2000


def test_from_a_run_and_a_tensor_to_a_revoked_link(driver, page, new_driver, server, tmp_path):
    driver.open_file(server, layered_model(tmp_path, "revoked.onnx"))
    driver.wait_for_shapes()
    driver.follow("panel=run")
    page.locator(".run-bar .primary").dblclick()
    expect(page.locator(".run")).to_have_attribute("data-run", "done", timeout=90_000)

    page.evaluate("() => viewer.store.push({ tensor: 'v:w' })")
    page.click("#tensor-share")
    dialog = page.locator("#share-dialog")
    expect(dialog).to_contain_text("The run is not shared")
    expect(dialog).to_contain_text("only in a link that includes the weights")
    dialog.locator("textarea").fill(LONG_NOTE)
    with page.expect_request("**/page.html*") as saving, page.expect_download(timeout=90_000) as saved:
        dialog.get_by_text("Save standalone HTML", exact=True).click()
    assert len(saving.value.url) < 200  # gunicorn refuses a request line of more than 4,094 bytes.
    reader = new_driver(signed_in=False)
    saved.value.save_as(tmp_path / "saved.html")
    reader.open((tmp_path / "saved.html").as_uri())
    expect(reader.page.locator("#share-note p")).to_have_text(LONG_NOTE)
    expect(reader.page.locator("#share-note")).to_contain_text("looking at a run, which is not shared")

    dialog.get_by_text("Create link").click()
    reader.open(page.get_by_label("Link", exact=True).input_value())
    reader.wait_for_shapes()
    expect(reader.page.locator("#share-note")).to_contain_text("looking at a run, which is not shared")

    row = dialog.locator("li", has_text="revoked.onnx")
    expect(row).to_contain_text("Created")
    expect(row).to_contain_text(str(page.evaluate("() => new Date().getFullYear()")))
    row.get_by_text("Revoke", exact=True).dblclick()
    assert page.request.get(reader.page.url).ok
    row.get_by_text("Revoke permanently").click()
    expect(row).to_have_count(0)

    reader.page.evaluate("() => viewer.select('v:x')")
    expect(reader.page.locator("#file-note")).to_contain_text("revoked.onnx is no longer shared")
    expect(reader.page.locator("body")).not_to_contain_text("token")
    reader.page.goto("about:blank")
    reader.forgive_refusals()


def test_stepping_in_the_file_shows_the_next_layer(driver, tmp_path):
    """The file opens with all modules open, but holds the other layers only with their modules closed."""
    html = build_html(
        read(layered_model(tmp_path)), view=View(all="open"), fragment="v=1&sel=n:/layers.0/out/Log"
    )
    (tmp_path / "view.html").write_bytes(html)
    driver.open((tmp_path / "view.html").as_uri())
    second = next(box["picker"] for box in driver.scene["boxes"] if "picker" in box)["keys"][1]
    driver.press("]")
    assert driver.in_sight(*driver.title_of(second))
    assert driver.state["selection"] == second
