"""Two models in one drawing: the ways there, the marks, and the Changes tab."""

import numpy as np
import onnx
from playwright.sync_api import expect

from tests.compared import hollow_pair, layers_pair, save_weighted, small_pair
from tests.serving import run_viewer, running_server

_MARKS = """async () => {
    const { badgesShown } = await import("viewer/overlay/badges");
    viewer.stage.paintNow();
    const { boxes } = viewer.stage.picture.scene;
    return Object.fromEntries([...badgesShown(viewer)].map(([at, all]) => [boxes[at].key, all[0].tone]));
}"""


def arrive(driver, name):
    expect(driver.page.locator("#breadcrumb")).to_have_text(name, timeout=60_000)
    driver.page.wait_for_selector("#answers-changes[data-state=ready]", timeout=60_000)
    driver.page.wait_for_function("() => viewer.finder?.index")
    driver.wait()


def test_drop_compare_step_swap_and_share(driver, new_driver, server, tmp_path):
    old, new = small_pair(tmp_path)
    page = driver.page
    driver.open_file(server, old)
    driver.drop(new)
    page.get_by_role("button", name="Compare with this one").click()
    arrive(driver, "a.onnx → b.onnx")
    assert page.evaluate(_MARKS) == {
        "v:x": "changed",
        "n:leak": "changed",
        "n:cut": "removed",
        "n:project": "changed",
        "n:scale": "added",
    }

    # The three bounds of the Slice are not parameters.
    expect(page.locator(".changes-growth tr").nth(1).locator("th, td")).to_have_text(
        ["Parameters", "200", "no change"]
    )

    sides = page.get_by_role("region", name="Old and new")
    driver.press("n", "n")
    assert driver.state["selection"] == "n:leak"
    expect(sides.locator("tr.differs").first.locator("th, td")).to_have_text(["alpha", "0.25", "0.5"])
    driver.press("p", "p")
    expect(page.locator(".changes-position")).to_have_text("5 of 5")
    driver.click("n:cut")
    expect(sides).to_contain_text("float32[n, 4]")
    expect(page.locator("#inspector")).to_contain_text("As it was in the old model.")
    # The input and the weight are not nodes, so neither the page nor the command counts them as such.
    expect(page.locator(".changes-tones button")).to_contain_text(
        ["1 added", "1 removed", "1 changed", "2 other"]
    )
    assert "Nodes: 1 added, 1 removed, 1 changed" in run_viewer("diff", old, new).stdout
    page.get_by_role("button", name="1 changed").click()
    expect(page.locator(".change-row")).to_have_count(1)
    page.get_by_role("button", name="2 other").click()
    expect(page.locator(".change-row")).to_have_count(2)
    page.locator(".change-row", has_text="weight").click()
    expect(sides).to_contain_text("1 of 200")

    page.click("#export-button")
    expect(page.get_by_role("menuitem", name="Standalone HTML")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("menuitem", name="SVG").click()
    assert ">−1<" in download.value.path().read_text("utf-8")

    page.get_by_role("button", name="Swap old and new").click()
    arrive(driver, "b.onnx → a.onnx")
    assert page.evaluate(_MARKS)["n:cut"] == "added"

    page.click("#share-button")
    page.get_by_role("button", name="Create link").click()
    reader = new_driver()
    reader.open(page.get_by_role("textbox", name="Link", exact=True).input_value())
    arrive(reader, "b.onnx → a.onnx")
    expect(reader.page.locator(".changes-caveat")).to_contain_text("differences in weights are left out")
    expect(reader.page.locator(".change-row")).to_have_count(4)
    expect(reader.page.get_by_role("button", name="Swap old and new")).to_have_count(0)


def test_a_second_model_can_be_opened_instead_then_compared_by_the_button(driver, server, tmp_path):
    old, new = layers_pair(tmp_path)
    page = driver.page
    driver.open_file(server, new)
    driver.drop(old)
    page.get_by_role("button", name="Open", exact=True).click()
    expect(page.locator("#breadcrumb")).to_have_text("old.onnx")
    driver.wait()
    driver.press("Shift+O")
    page.locator("#compare-dialog").get_by_role("button", name="new.onnx").first.click()
    arrive(driver, "old.onnx → new.onnx")
    driver.follow("all=closed")
    assert page.evaluate(_MARKS) == {"m:layers.37": "changed"}

    page.go_back()
    page.go_back()
    expect(page.locator("#breadcrumb")).to_have_text("old.onnx")
    page.click("#compare-button")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a file").click()
    chooser.value.set_files(old)
    arrive(driver, "old.onnx → old.onnx")
    expect(page.locator(".changes-summary h2")).to_have_text("No difference")


def test_the_command_serves_a_comparison(driver, tmp_path):
    old, new = small_pair(tmp_path)
    with running_server(old, new, "--compare") as served:
        driver.open(served.address)
        arrive(driver, "a.onnx → b.onnx")
        driver.page.close()
    assert "two model files" in run_viewer("serve", old, "--compare").stderr
    new.write_text("not a model")
    refused = run_viewer("diff", old, new, "--open", env={"VIEWER_DATA_DIR": str(tmp_path / "data")})
    assert (refused.returncode, "b.onnx" in refused.stderr) == (2, True)


def test_large_weights_are_read_after_the_first_picture(driver, tmp_path):
    page, held = driver.page, []
    page.route("**/answers/changes?progress*", lambda route: held.append(route))
    with running_server(*hollow_pair(tmp_path), "--compare") as served:
        driver.open(served.address)
        arrive(driver, "old.onnx → new.onnx")
        driver.follow("all=closed&panel=changes")
        headline, bar = page.locator(".changes-summary h2"), page.get_by_role("progressbar")
        expect(headline).to_have_text("Comparing the weights")
        held.pop().fulfill(json={"progress": 0.4})
        expect(page.locator(".changes-reading")).to_contain_text("40%")
        expect(bar).to_be_visible()
        page.unroute("**/answers/changes?progress*")
        expect(headline).to_have_text("Summary", timeout=120_000)
        expect(bar).to_have_count(0)
        expect(page.locator(".change-row")).to_have_text(["~weightw37differs by up to 3"])
        assert page.evaluate(_MARKS) == {"m:layers.37": "changed"}
        page.close()


def test_missing_data_is_not_headlined_as_equal_and_a_rename_comes_first(driver, tmp_path):
    old, new = hollow_pair(tmp_path, changed=None, count=2, side=10)
    (tmp_path / "new.data").unlink()
    page = driver.page
    with running_server(old, new, "--compare") as served:
        driver.open(served.address)
        arrive(driver, "old.onnx → new.onnx")
        expect(page.locator(".changes-summary h2")).to_have_text(
            "It is not known whether the models are equal"
        )
        expect(page.locator(".changes-caveat")).to_contain_text("new.data is missing")
        renamed = onnx.load(old)
        renamed.graph.output[0].name = renamed.graph.node[-1].output[0] = "scores"
        renamed.opset_import[0].version = 19
        onnx.save(renamed, new)
        themes = ["Callers break: 1 output was renamed (y → scores)", "Opset ai.onnx went from 18 to 19"]
        expect(page.locator(".changes-theme")).to_have_text(themes, timeout=60_000)
        page.locator(".changes-theme").first.click()
        page.locator(".change-row").click()
        expect(page.locator(".changes-sides tr.differs")).to_contain_text("named scores")
        page.close()


def test_quantised_weights_are_ranked_and_colour_the_graph(driver, server, tmp_path):
    product = onnx.helper.make_node("MatMul", ["x", "w"], ["y"], "product")
    dequantise = onnx.helper.make_node("DequantizeLinear", ["w_q", "scale"], ["w"])
    codes = np.full((4, 4), 3, np.int8)
    driver.open_file(server, save_weighted(tmp_path / "a.onnx", [product], w=np.full((4, 4), 4, "f")))
    driver.drop(save_weighted(tmp_path / "b.onnx", [dequantise, product], w_q=codes, scale=np.float32(1)))
    page = driver.page
    page.get_by_role("button", name="Compare with this one").click()
    expect(page.locator(".changes-weight span")).to_have_text(["w_q", "0.25"])
    page.get_by_role("button", name="Colour by 1 weight").click()
    expect(page.get_by_role("region", name="Legend")).to_contain_text("Weight error")
