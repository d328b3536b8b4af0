import re

import onnx
from playwright.sync_api import expect

from tests.browser.finding import open_model
from tests.build import model, node, tensor


def layers():
    nodes = [node("Neg", "x", "t0", "neg")]
    for at in range(2):
        nodes += [
            node("Mul", f"t{at} w{at}", f"m{at}", f"/layer{at}/Mul"),
            node("Relu", f"m{at}", f"r{at}", f"/layer{at}/Relu"),
            node("Sqrt", f"r{at}", f"t{at + 1}", f"/layer{at}/Sqrt"),
        ]
    return model(nodes, "x", "t2", [tensor("w0", 2), tensor("w1", 3)])


def cut_and_download(page, place):
    page.locator(place).get_by_role("button", name="Cut out").click()
    result = page.get_by_role("region", name="The edited copy")
    expect(result).to_contain_text("Cut out", timeout=60_000)
    with page.expect_download() as waiting:
        result.get_by_role("link", name="Download").click()
    assert re.fullmatch(r"model\.cut-[0-9a-f]{6}\.onnx", waiting.value.suggested_filename)
    cut = onnx.load_from_string(waiting.value.path().read_bytes())
    onnx.checker.check_model(cut, full_check=True)
    return [each.name for each in (*cut.graph.node, *cut.graph.initializer)]


def test_a_group_and_then_a_node_of_it_is_cut_out(driver, server, page, tmp_path):
    open_model(driver, server, layers(), tmp_path)
    expect(page.get_by_role("button", name="Cut out")).to_have_count(0)
    driver.follow("sel=m:layer1")
    assert cut_and_download(page, "#inspector") == ["/layer1/Mul", "/layer1/Relu", "/layer1/Sqrt", "w1"]
    driver.follow("sel=n:/layer1/Relu")
    page.locator("#inspector .ins-title", has_text="Relu").wait_for()
    page.locator("#inspector").get_by_role("button", name="Cut out").click()
    expect(page.locator("#edit-result")).to_contain_text("Cut out 1 node, from m1 to r1.", timeout=60_000)


def test_the_paths_between_two_parts_are_cut_out(driver, server, page, tmp_path):
    open_model(driver, server, layers(), tmp_path)
    driver.follow("trace=between,v:r0,v:m1")
    assert cut_and_download(page, "#trace-bar") == ["/layer0/Sqrt", "/layer1/Mul", "w1"]
