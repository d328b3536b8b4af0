"""The Target tab."""

import pytest
from playwright.sync_api import expect

from tests.build import model, node, port, save


def test_a_release_a_dropped_file_and_their_link(driver, server, tmp_path):
    nodes = [node("Relu", "x", "t", "relu"), node("Mish", "t", "y", "mish")]
    driver.open_file(server, save(model(nodes, ir_version=8), tmp_path))
    driver.follow("panel=target")
    page, verdict = driver.page, driver.page.get_by_label("Verdict")
    expect(page.get_by_label("Lowest opset")).to_contain_text("Mish 18")
    page.get_by_label("A release of ONNX Runtime").select_option("onnxruntime==1.13")
    expect(verdict).to_contain_text("Mish needs opset 18")
    verdict.locator(".finding-place").click()
    page.wait_for_url("**sel=n:mish**")

    (file := tmp_path / "npu.toml").write_text('operators = ["Mish"]  # private\n')
    driver.drop(file)
    expect(verdict).to_contain_text('npu does not list "Relu"')
    page.wait_for_url("**toml=**")
    assert "private" not in page.url
    page.reload()
    expect(verdict).to_contain_text('npu does not list "Relu"')


def test_a_model_that_loads_but_must_fail_and_a_list_that_has_its_operators(driver, server, tmp_path):
    inputs = [port("x", (1, 5, 6, 6)), port("w", (2, 3, 3, 3))]
    driver.open_file(server, save(model([node("Conv", "x w", "y", "conv")], inputs), tmp_path))
    driver.follow("panel=target&target=onnxruntime")
    verdict = driver.page.get_by_label("Verdict")
    expect(verdict).to_contain_text("every run fails", timeout=60_000)
    expect(verdict).to_have_attribute("data-verdict", "no")
    expect(verdict.locator(".finding-place")).to_contain_text("conv")

    driver.open_file(server, save(model([node("Relu", "x", "y")]), tmp_path, "fine.onnx"))
    (file := tmp_path / "npu.toml").write_text('operators = ["Relu"]')
    driver.drop(file)
    expect(verdict).to_contain_text("Every operator is listed", timeout=60_000)
    expect(verdict).to_have_attribute("data-verdict", "unknown")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_a_target_file_is_read_in_each_encoding(driver, server, tmp_path, encoding):
    driver.open_file(server, save(model([node("Relu", "x", "y")]), tmp_path))
    (file := tmp_path / "npu.toml").write_text('name = "Gerät"\noperators = ["Mish"]', encoding)
    driver.drop(file)
    expect(driver.page.get_by_label("Verdict")).to_contain_text('Gerät does not list "Relu"', timeout=60_000)
