from playwright.sync_api import expect

from tests.browser.finding import open_model
from tests.build import model, node, port, tensor


def edited(page, *edits):
    """The answer to an edit of the open model."""
    address = page.url.partition("#")[0].replace("/m/", "/api/models/") + "/edits"
    return page.request.post(address, data={"edits": list(edits)}, timeout=120_000).json()


def test_any_tab_shows_the_verdict_and_only_a_verified_copy_is_green(
    driver, new_driver, server, page, tmp_path
):
    nodes = [node("Neg", "x", "a"), node("Add", "a w", "y")]
    proto = model(nodes, "x", [port("y")], [tensor("w", 1), tensor("unused", 2)], opsets={"": 7})
    open_model(driver, server, proto, tmp_path)
    good, bad = edited(page, {"edit": "remove_waste"}), edited(page, {"edit": "convert_opset", "opset": 6})
    other = new_driver().page
    bar = other.get_by_role("region", name="The edited copy")
    other.goto(good["url"])
    expect(bar).to_contain_text("Verified. The copy passes onnx's full check", timeout=60_000)
    expect(bar).to_contain_text("smaller")
    expect(bar).to_have_class("edit-check")
    other.goto(bad["model"]["url"])
    expect(bar).to_contain_text("does not load in ONNX Runtime", timeout=60_000)
    expect(bar).to_have_class("edit-warning")
