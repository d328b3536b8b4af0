"""The View menu's switches: what is remembered, what a link shows, and how names and bodies behave."""

from playwright.sync_api import expect

from tests.build import model, node, save
from tests.diagram.test_names import layers
from tests.serving import running_server
from viewer.diagram import View
from viewer.formats.onnx import read
from viewer.queries.standalone import build_html

SCAN, IN_SCAN = "n:over_time", "n:activate"


def options(driver):
    return driver.scene["view"].get("options", [])


def switch(driver, label):
    driver.press("v")
    driver.page.get_by_role("menuitemcheckbox", name=label).click()
    driver.wait()
    driver.press("Escape")


def test_settings_outlast_a_change_of_port_but_a_link_wins(driver, page, server, tmp_path):
    path = save(layers(2), tmp_path)
    driver.open_file(server, path)
    default_link = page.url
    switch(driver, "Tensor names")
    switch(driver, "Minimap")
    page.goto("about:blank")
    driver.open(default_link)
    assert (options(driver), driver.state["minimap"]) == ([], "")
    driver.follow("options=no-shapes")
    switch(driver, "Long edges")

    asked = []
    page.on("request", lambda request: request.url.endswith("/scene") and asked.append(request))
    with running_server(path) as restarted:
        driver.open(restarted.url)
        assert (options(driver), driver.state["minimap"]) == (["tensor-names", "long-edges"], "off")
        assert len(asked) == 1
        assert "options=long-edges,tensor-names" in page.url
        page.goto("about:blank")


def test_leaving_a_body_returns_to_its_node(new_driver, server):
    driver = new_driver(viewport={"width": 1100, "height": 450})
    driver.open_sample(server, "nested")
    driver.click(SCAN)
    driver.press("Shift+Enter")
    assert driver.box(IN_SCAN)
    assert driver.box(SCAN) is None
    driver.press("Backspace")
    assert (driver.state["root"], driver.state["selection"]) == ("", SCAN)
    assert driver.in_sight(*driver.title_of(SCAN))
    driver.press("Shift+Enter")
    driver.page.locator("#breadcrumb button.crumb").first.click()
    driver.wait()
    assert (driver.state["root"], driver.state["selection"]) == ("", SCAN)


def test_close_all_groups_a_flat_graph(driver, server, tmp_path):
    driver.open_file(server, save(layers(3), tmp_path))
    assert driver.box("n:/layers.0/Relu")
    driver.press("c")
    assert driver.box("n:/layers.0/Relu") is None
    assert driver.boxes(kind="group")


def test_long_names_stay_distinct_in_lists_and_whole_in_the_inspector(driver, page, server, tmp_path):
    shared = "a_long_scope_that_all_of_them_share"
    names = [f"{shared}.{which}.{shared}.{shared}" for which in ("first", "second")]
    nodes = [node("Relu", "x", [names[0]], names[0]), node("Relu", [names[0]], "y", names[1])]
    driver.open_file(server, save(model(nodes), tmp_path))
    driver.follow(f"panel=nodes&q=op:Relu&sel=n:{names[1]}")
    expect(page.locator(".hit-name")).to_have_text(["…first…", "…second…"])
    expect(page.locator(".table-row .path", has_text="second")).to_have_text("…second…")
    link = page.locator("#inspector .ins-link", has_text=names[0]).first
    assert link.evaluate(
        "link => link.scrollWidth <= link.clientWidth && link.getBoundingClientRect().right < innerWidth"
    )


def test_every_view_of_standalone_html_has_the_tensor_names(new_driver, tmp_path):
    path, view = save(layers(4), tmp_path), View(grouping="flat", options=("tensor-names",))
    path.with_suffix(".html").write_bytes(build_html(read(path), view=view))
    driver = new_driver(offline=True)
    driver.open(path.with_suffix(".html").as_uri())
    driver.follow("root=m:layers.2")
    assert driver.state["root"] == "m:layers.2"
    assert "/layers.2/Neg_output_0" in [label[2][0] for label in driver.scene["labels"]]
    driver.press("Backspace")
    assert driver.state["selection"] == "m:layers.2"
    assert options(driver) == ["tensor-names"]
