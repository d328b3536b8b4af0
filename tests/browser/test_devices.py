"""Device targets in the Target tab, and a profile from a device."""

from playwright.sync_api import expect

from tests.build import model, node, port, save
from tests.profile.profiled import device_profile


def test_a_device_its_fallbacks_its_fix_and_its_profile(driver, new_driver, server, tmp_path):
    nodes = [node("Relu", "x", "a", "relu"), node("Erf", "a", "b", "erf"), node("Tanh", "b", "y", "tanh")]
    ports = [port("x", ("batch", 4))], [port("y", ("batch", 4))]
    driver.open_file(server, save(model(nodes, *ports), tmp_path))
    driver.follow("panel=target")
    page = driver.page
    page.set_default_timeout(60_000)
    verdict, legend = page.get_by_label("Verdict"), page.get_by_label("Legend")
    page.get_by_label("A device").select_option("nnapi")
    expect(verdict).to_contain_text("3 nodes fall back", timeout=60_000)
    expect(verdict.locator(".device-kind")).to_have_text("Estimate")
    expect(verdict).to_contain_text("dynamic shape")
    expect(page.get_by_label("Fixes").get_by_role("button", name="Fix in a copy")).to_be_visible()

    driver.follow("panel=target&target=nnapi&dim=batch=2")
    expect(verdict).to_contain_text("2 partitions", timeout=60_000)
    expect(verdict).to_contain_text("128 B cross")  # x, a, b and y each hold 8 floats.
    expect(legend.locator("li")).to_have_text(["CPU", "Device"])
    verdict.locator(".finding-place").click()
    page.wait_for_url("**sel=n:erf**")
    expect(page.get_by_label("Placement")).to_contain_text("to the CPU (estimate)")
    page.get_by_label("Colours of the target").select_option("partition")
    expect(legend.locator("li")).to_have_text(["CPU", "Partition 1", "Partition 2"])

    page.click("#share-button")
    page.click("text=Create link")
    reader = new_driver()
    reader.open(page.get_by_label("Link", exact=True).input_value())
    expect(reader.page.get_by_label("Verdict")).to_contain_text("2 partitions", timeout=60_000)
    expect(reader.page.locator(".edit-offer")).to_have_count(0)
    driver.press("Escape")

    (file := tmp_path / "npu.toml").write_text('device = true\noperators = ["Erf"]')
    driver.drop(file)
    expect(verdict).to_contain_text("2 nodes fall back", timeout=60_000)

    nnapi = "NnapiExecutionProvider"
    kernels = (f"{nnapi}_NNAPI_7_0_0", "NNAPI_7_0", nnapi), ("erf", "Erf", "CPUExecutionProvider")
    (file := tmp_path / "phone.json").write_bytes(device_profile(*kernels))
    driver.drop(file)
    expect(legend.locator("li")).to_have_text(["CPU", "Nnapi (inferred)"], timeout=60_000)
    page.get_by_label("Show", exact=True).select_option("time")
    expect(legend).to_contain_text("Time per run")

    driver.follow("panel=target&target=nnapi")
    page.get_by_role("button", name="Fix in a copy").first.click()
    expect(page.locator("#edits li").first).to_be_visible(timeout=60_000)
