import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from playwright.sync_api import expect

from tests.forms import WEIGHTS, external
from tests.serving import running_server
from viewer.samples.build import build_sample


def save_with_data_file(folder):
    folder.mkdir()
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 64]) for name in "xy")
    weight = numpy_helper.from_array(np.ones((64, 64), np.float32), "w")
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["y"], "dense")], "g", [x], [y], [weight]
    )
    onnx.save(
        helper.make_model(graph), folder / "net.onnx", save_as_external_data=True, location="net.onnx.data"
    )
    return folder


def wait_for_model(driver):
    driver.page.wait_for_url("**/m/*")
    driver.wait()


def test_a_dropped_model_is_drawn(driver, server, tmp_path):
    (tmp_path / "mine.onnx").write_bytes(build_sample("conv"))
    driver.open(server.url, "empty")
    driver.drop(tmp_path / "mine.onnx")
    wait_for_model(driver)
    assert driver.box("n:stem")["title"] == "Conv"
    expect(driver.page.locator("#breadcrumb")).to_have_text("mine.onnx")


def test_a_dropped_folder_brings_its_data_file(driver, server, tmp_path):
    driver.open(server.url, "empty")
    driver.drop(save_with_data_file(tmp_path / "export"))
    wait_for_model(driver)
    expect(driver.page.locator("#inspector")).to_contain_text("IR version")
    expect(driver.page.locator("#inspector")).not_to_contain_text("missing", ignore_case=True)


def test_a_data_file_dropped_later_joins_the_open_model(driver, server, tmp_path):
    folder = save_with_data_file(tmp_path / "export")
    driver.open_file(server, folder / "net.onnx")
    address = driver.page.url
    expect(driver.page.locator("#inspector")).to_contain_text("missing", ignore_case=True)
    with driver.page.expect_navigation():
        driver.drop(folder / "net.onnx.data")
    expect(driver.page.locator("#inspector")).to_contain_text("IR version")
    expect(driver.page.locator("#inspector")).not_to_contain_text("missing", ignore_case=True)
    assert driver.page.url == address


def test_a_bad_drop_says_why_and_keeps_the_model(driver, server, tmp_path):
    (tmp_path / "pointer.onnx").write_text(
        "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    )
    driver.open_sample(server, "conv")
    driver.drop(tmp_path / "pointer.onnx")
    expect(driver.page.get_by_role("alert")).to_contain_text("LFS")
    driver.forgive_refusals()
    driver.click("n:pool")
    assert driver.state["selection"] == "n:pool"


def test_a_picked_model_is_listed_until_it_is_removed(driver, page, server, tmp_path):
    (tmp_path / "picked & kept.onnx").write_bytes(build_sample("if"))
    driver.open(server.url, "empty")
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Choose files").click()
    chooser.value.set_files(tmp_path / "picked & kept.onnx")
    wait_for_model(driver)
    page.get_by_alt_text("All models").click()
    row = page.locator(".models li", has_text="picked & kept.onnx")
    page.on("dialog", lambda dialog: dialog.accept())
    row.get_by_role("button").click()
    expect(row).to_have_count(0)


def test_a_sample_opens_from_its_card(driver, server):
    driver.open(server.url, "empty")
    driver.page.click("[data-sample=scan]")
    wait_for_model(driver)
    assert driver.boxes(title="Scan")


def test_the_logo_leads_to_the_start_page_when_one_model_is_served(driver, tmp_path):
    (tmp_path / "only.onnx").write_bytes(build_sample("conv"))
    with running_server(tmp_path / "only.onnx") as server:
        driver.open(server.url)
        driver.page.get_by_alt_text("All models").click()
        expect(driver.page.locator(".models")).to_contain_text("only.onnx")


def test_an_unknown_model_gets_a_message_and_the_start_page(driver, server):
    driver.open(f"{server.url}m/0000000000000000", "error")
    driver.forgive_refusals()
    expect(driver.page.get_by_role("alert")).to_be_visible()
    expect(driver.page.get_by_text("Choose files")).to_be_visible()


def test_a_drop_on_a_model_is_told_apart_by_what_the_model_needs(driver, page, server, tmp_path):
    (model := tmp_path / "net.onnx").write_bytes(external("weights.bin"))
    driver.open_file(server, model)
    address = page.url.partition("#")[0]
    for name, text in {
        "config.json": '{"hidden_size": 384}',
        "pyproject.toml": "[project]\nname = 'a'",
    }.items():
        (tmp_path / name).write_text(text)
        driver.drop(tmp_path / name)
        expect(page.locator("#notices")).to_contain_text(name)
        assert "panel=" not in page.url
    driver.forgive_refusals()
    (tmp_path / "weights.bin").write_bytes(WEIGHTS)
    with page.expect_navigation():
        driver.drop(tmp_path / "weights.bin")
    driver.wait()
    assert page.url.startswith(address)
    driver.follow("sel=v:w")
    expect(page.locator("#inspector")).to_contain_text("2.5")
