"""A converted model in the Run tab, and another runtime in the Profile tab."""

from playwright.sync_api import expect

from tests.browser.test_run import SLOW
from tests.run.conversions import cnn, convert
from tests.serving import running_server


def test_run_both_traces_a_changed_weight_in_a_tflite_file(driver, tmp_path):
    source, changed = cnn(tmp_path), convert(cnn(tmp_path, "changed.onnx", 0.5), ".tflite")
    with running_server(source, changed, options=("--no-browser", "--compare")) as server:
        driver.open(server.address + "#v=1&panel=run")
        page = driver.page
        page.get_by_role("button", name="Run both").click()
        expect(page.get_by_label("What the run found")).to_contain_text("at conv1 (Conv)", timeout=SLOW)
        page.get_by_role("button", name="View tensors").last.click()
        # The first channel is unchanged, so it agrees only if the layouts do.
        sides = (page.get_by_role("group", name=name, exact=True) for name in ("Old", "New"))
        for side in sides:
            expect(side.locator("tbody tr").nth(1)).to_contain_text("0.01640", timeout=SLOW)
        page.goto("about:blank")


def test_the_profile_tab_offers_openvino(driver, server, tmp_path):
    driver.open_file(server, cnn(tmp_path))
    driver.follow("panel=profile")
    page = driver.page
    page.locator(".profile").get_by_label("Runtime").select_option("openvino", timeout=SLOW)
    expect(page.get_by_label("Optimise", exact=True)).to_be_disabled()
    page.get_by_role("button", name="Profile here").click()
    expect(page.locator(".profile")).to_contain_text("Profiled in OpenVINO", timeout=SLOW)
    expect(page.locator(".profile-list")).to_contain_text("conv1")
