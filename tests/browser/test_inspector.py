import pytest
from onnx import helper
from playwright.sync_api import expect

from tests.inspector.details.panels import NESTED, model_of, parsed


@pytest.fixture
def show(driver, server, tmp_path):
    def opened(model):
        (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
        driver.open_file(server, tmp_path / "m.onnx")
        return driver.page.locator(".ins[data-key]")

    return opened


def section(panel, name):
    return panel.locator(f"[data-section={name}]")


def test_a_node_has_its_version_defaults_documentation_and_links(driver, show):
    panel = show(parsed("g (float[n, 3] x) => (y) { [first] t = Relu(x) [soft] y = Softmax(t) }"))
    driver.click("n:soft")
    expect(section(panel, "overview")).to_contain_text("Softmax-13")
    expect(section(panel, "attributes").locator(".ins-value")).to_have_text("-1default")
    expect(section(panel, "inputs")).to_contain_text("float32[n, 3]")
    panel.get_by_text("Documentation of Softmax-13").click()
    expect(section(panel, "documentation").locator("p").first).to_be_visible()
    section(panel, "inputs").get_by_role("button", name="first").click()
    expect(panel.locator(".ins-title")).to_have_text("Relu")
    assert driver.state["selection"] == "n:first"
    expect(section(panel, "documentation")).to_have_attribute("open", "")


def test_a_branch_is_shown_alone(driver, show):
    panel = show(parsed(NESTED))
    driver.click("n:choose")
    panel.locator(".ins-entry", has_text="when sr != 16000").get_by_text("Show alone").click()
    expect(driver.page.locator("#breadcrumb")).to_contain_text("else")


def test_long_values_and_lists_come_on_demand_and_copy_whole(driver, show):
    text, names = "abc " * 500 + "end", [f"x{index}" for index in range(40)]
    node = helper.make_node("Op", ["x0"], ["y"], "it", domain="my", text=text)
    driver.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    panel = show(model_of([node], inputs=names))
    driver.wait_for_shapes()  # Their arrival replaces the inspector's buttons.
    section(panel, "inputs").get_by_text("Show more").click()
    expect(section(panel, "inputs").locator(".ins-link")).to_have_text(names)
    driver.click("n:it")
    attributes = section(panel, "attributes")
    attributes.get_by_label("Copy value").click()
    expect(attributes.get_by_title("Copied")).to_be_attached()
    assert driver.page.evaluate("navigator.clipboard.readText()") == text
    attributes.get_by_text("Show more").click()
    expect(attributes.locator(".ins-text")).to_have_text(text)


def test_text_from_a_model_stays_text_and_fits(show):
    model = model_of([], inputs=["<script>a</script>\n\0", "w" * 5000])
    model.doc_string = "**bold** <img src=x> ![plot](p.png) [run](javascript:alert(1))"
    panel = show(model)
    expect(section(panel, "inputs").locator(".ins-link").first).to_have_text("<script>a</script>\\n\\u0000")
    expect(panel.locator("strong")).to_have_text("bold")
    expect(panel.locator("img, script, a")).to_have_count(0)
    assert panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth")
