"""A served file that changes on disk."""

import numpy as np
import onnx
import pytest
from playwright.sync_api import expect

from tests import build
from tests.build import node, port
from tests.serving import running_server

_HIDE = """hidden => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def chain(last):
    nodes = [node("Relu", "x", "a", "first"), node(last, "a", "y", "last")]
    return build.model(nodes, [port("x", ("batch", 3))])


def await_title(driver, title):
    driver.page.wait_for_function("title => viewer.stage.picture.boxOf('n:last').title === title", arg=title)


def test_the_view_and_sizes_outlast_a_rewrite_and_a_half_written_file(driver, tmp_path):
    path = build.save(chain("Sigmoid"), tmp_path)
    with running_server(path) as server:
        driver.open(f"{server.url}#v=1&dim=batch=7")
        driver.wait_for_shapes()
        driver.press("+")
        driver.click("n:last")
        camera = driver.camera

        path.write_bytes(chain("Tanh").SerializeToString()[:40])
        expect(driver.page.locator("#file-note")).to_be_visible(timeout=30_000)
        assert driver.box("n:last")["title"] == "Sigmoid"

        build.save(chain("Tanh"), tmp_path)
        await_title(driver, "Tanh")
        expect(driver.page.locator(".ins-title")).to_have_text("Tanh")
        expect(driver.page.locator("#file-note")).to_be_hidden()
        assert driver.camera == pytest.approx(camera, abs=4)  # It holds on to a box, whose width changed.
        assert (driver.camera["zoom"], driver.state["selection"]) == (camera["zoom"], "n:last")
        assert {"".join(lines) for _, _, lines, _, _ in driver.scene["labels"]} == {"f32[7, 3]"}

        driver.page.evaluate(_HIDE, True)
        driver.page.wait_for_timeout(200)
        asked = []
        driver.page.on("request", lambda request: asked.append(request.url))
        build.save(chain("Erf"), tmp_path)
        driver.page.wait_for_timeout(2200)
        assert [url for url in asked if "/revision" in url] == []
        driver.page.evaluate(_HIDE, False)
        await_title(driver, "Erf")
        driver.page.goto("about:blank")


def test_new_weights_in_a_data_file_replace_the_old(driver, tmp_path):
    model = build.model([node("Add", "x w", "y", "add")], initializers=[build.tensor("w", [1.5, 2.5, 3.5])])
    path = tmp_path / "m.onnx"
    onnx.save(model, path, save_as_external_data=True, location="m.data", size_threshold=0)
    with running_server(path) as server:
        driver.open(f"{server.url}#v=1&sel=v:w")
        expect(driver.page.locator("#inspector")).to_contain_text("2.5", timeout=30_000)
        (tmp_path / "m.data").write_bytes(np.float32([7.25, 8.25, 9.25]).tobytes())
        expect(driver.page.locator("#inspector")).to_contain_text("8.25", timeout=30_000)
        expect(driver.page.locator("#inspector")).not_to_contain_text("2.5", timeout=30_000)
        driver.page.goto("about:blank")
