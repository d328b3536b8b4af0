import onnx
import pytest
from onnx import TensorProto, helper
from playwright.sync_api import expect

from tests.serving import eventually, running_server


def explore(driver):
    """Closes a box, selects another and moves the camera; gives the link."""
    driver.click_toggle("n:over_time")
    driver.click("n:repeat")
    driver.page.keyboard.press("+")
    driver.page.keyboard.press("PageDown")
    zoom = f",{driver.camera['zoom']:.4g}"
    eventually(lambda: driver.page.evaluate("() => location.hash").endswith(zoom))
    return driver.page.evaluate("() => location.href")


def test_a_link_restores_the_view_in_another_browser_after_a_restart(new_driver, tmp_path):
    first, second = new_driver(), new_driver(viewport={"width": 1000, "height": 600})
    with running_server(data_dir=tmp_path) as server:
        first.open_sample(server, "nested")
        first.wait_for_shapes()
        link = explore(first)
        expect(first.page.locator("#inspector")).to_contain_text("repeat")
    with running_server(data_dir=tmp_path, port=server.port):
        second.open(link)
        second.wait_for_shapes()
        expect(second.page.locator("#inspector")).to_contain_text("repeat")
    assert second.scene == first.scene
    assert second.box("n:over_time")["toggle"] == "open"
    assert second.state["selection"] == "n:repeat"
    assert second.camera == pytest.approx(first.camera, rel=0.005)


def test_back_and_forward_retrace_the_steps(driver, page, server):
    driver.open_sample(server, "nested")
    driver.click("n:embed")
    camera = driver.camera
    driver.click_toggle("n:maybe_refine")
    page.go_back()
    driver.wait()
    assert (driver.box("n:maybe_refine")["kind"], driver.state["selection"]) == ("frame", "n:embed")
    assert driver.camera == pytest.approx(camera, abs=1)
    page.go_back()
    assert driver.state["selection"] == ""
    page.go_forward()
    page.go_forward()
    driver.wait()
    assert driver.box("n:maybe_refine")["kind"] == "node"


def test_a_link_with_only_a_selection_goes_there(driver, server):
    driver.open_sample(server, "nested")
    address = driver.page.url
    driver.page.goto("about:blank")
    driver.open(f"{address}#v=1&closed=n:maybe_refine&sel=n:emit")
    assert driver.in_sight(*driver.title_of("n:emit"))


def test_any_name_survives_a_link(driver, server, tmp_path):
    name = "a,b&c=d #é <i>+層"
    x, y = (helper.make_tensor_value_info(value, TensorProto.FLOAT, [2]) for value in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"], name)], "g", [x], [y])
    onnx.save(helper.make_model(graph), tmp_path / "names.onnx")
    driver.open_file(server, tmp_path / "names.onnx")
    driver.click(driver.boxes(title="Relu")[0]["key"])
    driver.page.reload()
    expect(driver.page.locator("#inspector")).to_contain_text(name)


def test_a_garbled_fragment_still_shows_the_graph(driver, server):
    driver.open_sample(server, "conv")
    address = driver.page.url
    for fragment in (
        "%%%&&==",
        "v=x&root=%E0%A4&open=,,%&at=1,2",
        "v=99&root=g:gone&open=n:gone&closed=n:stem&future=1",
        "v=-3&at=n:gone,1,1,1",
        "v=1&at=n:stem,NaN,Infinity,0",
        "v=1&sel=n:gone",
    ):
        driver.page.goto("about:blank")
        driver.open(f"{address}#{fragment}")
        assert driver.in_sight(*driver.title_of("v:image")), fragment
    driver.page.goto("about:blank")
    driver.forgive_refusals()
