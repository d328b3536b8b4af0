"""From what is on screen, through the list of edits, to a downloaded file."""

import onnx
import pytest
from playwright.sync_api import expect

from bench.edits import are_same, outputs_of
from tests.build import model, node, port, save


@pytest.fixture
def path(tmp_path):
    nodes = [node("Identity", "x", "i", "idle"), node("Relu", "i", "r", "relu"), node("Neg", "r", "y", "neg")]
    ports = [port("x", ("n", 3))], [port("y", ("n", 3))]
    return save(model(nodes, *ports, value_info=[port("r", (7, 7))], opsets={"": 21}), tmp_path)


def download_after(driver, label, path, name="model.edited.onnx"):
    page = driver.page
    page.locator(".edit-offer:visible", has_text=label).click()
    with page.expect_download(timeout=90_000) as started:
        page.locator("#edits").get_by_role("button", name="Download").click(timeout=60_000)
    assert started.value.suggested_filename == name
    started.value.save_as(copy := path.with_name("copy.onnx"))
    return onnx.load(copy)


def test_from_a_finding_to_a_file(driver, server, path):
    driver.open_file(server, path)
    driver.follow("panel=findings")
    made = download_after(driver, "Remove no-op nodes", path)
    expect(driver.page.locator("#edits li")).to_contain_text("Removed 1 idle node.")
    expect(driver.page.locator("[data-rule=no-op]")).to_have_count(0)
    driver.page.get_by_role("button", name="Compare with the original").click()
    expect(driver.page.get_by_label("The edited copy")).to_contain_text("Removed 1 idle", timeout=60_000)
    expect(driver.page.locator("#changes-removed")).to_contain_text("1 removed")
    assert [each.name for each in made.graph.node] == ["relu", "neg"]
    assert are_same(outputs_of(path), outputs_of(path.with_name("copy.onnx")))

    driver.page.get_by_role("link", name="Open the copy").click()
    driver.wait()
    driver.follow("panel=findings")
    expect(driver.page.locator(".findings-rule")).to_have_attribute("data-rule", "stale-shape")
    download_after(driver, "Store the inferred shapes", path, "model.edited2.onnx")
    driver.page.get_by_role("link", name="Open the copy").click()
    driver.wait()
    driver.follow("panel=findings")
    expect(driver.page.locator(".findings-none")).to_be_visible()
    driver.page.get_by_role("button", name="Export").click()
    with driver.page.expect_download() as started:
        driver.page.get_by_text("The model’s file").click()
    assert onnx.load(started.value.path(), format="protobuf").graph.value_info == [port("r", ("n", 3))]


def test_shape_overrides_and_a_targets_opset(driver, server, path):
    driver.open_file(server, path)
    driver.press("s")
    driver.page.fill("#sizes form .sizes-line", "n=4")
    made = download_after(driver, "Store in a copy", path)
    assert made.graph.output[0] == port("y", (4, 3))
    driver.page.get_by_role("button", name="Discard").click()
    expect(driver.page.locator("#edits")).to_be_hidden()
    driver.follow("panel=target")
    driver.page.get_by_label("A release of ONNX Runtime").select_option("onnxruntime==1.13")
    made = download_after(driver, "Convert to opset 17", path)
    assert (made.opset_import[0].version, made.ir_version) == (17, 8)


def test_links_and_standalone_html_offer_no_edit(driver, server, path):
    driver.open_file(server, path)
    api = f"{server.url}api/models/{driver.page.evaluate('viewer.model.id')}"
    (one_file := path.with_suffix(".html")).write_bytes(driver.page.request.get(f"{api}/page.html").body())
    for url in (driver.page.request.post(f"{api}/shares", data={}).json()["url"], one_file.as_uri()):
        driver.open(url)
        driver.follow("panel=findings")
        expect(driver.page.locator("[data-rule=no-op]")).to_be_visible()
        expect(driver.page.locator(".edit-offer")).to_have_count(0)
