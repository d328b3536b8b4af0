"""The page when its server, its worker or its model goes. It never reloads."""

import re

import pytest
from playwright.sync_api import expect

from tests import build
from tests.browser.finding import open_model, search
from tests.build import node, port
from tests.serving import running_server

MODEL = build.model(
    [node("Relu", "x", "a", "first"), node("Tanh", "a", "y", "last")], [port("x", ("batch", 3))]
)
SOON = {"timeout": 60_000}


@pytest.fixture
def driver(driver):
    yield driver
    assert driver.page.evaluate("() => window.isTheSamePage")
    driver.page.goto("about:blank")
    driver.errors[:] = [error for error in driver.errors if not re.match("Failed to load resource", error)]


def test_the_server_goes_and_comes_back(driver, tmp_path):
    page, store = driver.page, tmp_path / "data"
    with running_server(data_dir=store) as server:
        open_model(driver, server, MODEL, tmp_path)
        page.wait_for_selector("body[data-modules=prefetched]", **SOON)
        page.evaluate("() => { window.isTheSamePage = true; }")
        page.evaluate("() => { window.oldIndex = viewer.finder.index; }")
        server.process.kill()
    page.evaluate("() => { location.hash = '#v=1&dim=batch=7&sel=n:last&panel=nodes&q=tanh'; }")
    expect(page.locator("#connection")).to_contain_text("The server does not answer")
    expect(page.locator("#answers-nodes")).to_have_attribute("data-state", "loading")
    assert driver.box("n:first")

    with running_server(data_dir=store, port=server.port):
        expect(page.locator("#connection")).to_be_hidden(**SOON)
        expect(page.locator("#inspector")).to_contain_text("[7, 3]", **SOON)
        expect(page.locator(".ins-title")).to_have_text("Tanh")
        expect(page.locator("#answers-nodes")).to_contain_text("first", **SOON)
        page.wait_for_function("() => viewer.finder.index !== oldIndex")
        assert search(driver, "relu") == ["first"]
        expect(page.locator(".notice-error, .stage-note.warning:visible")).to_have_count(0)


def test_a_lost_worker_a_failed_index_and_a_deleted_upload(driver, server, tmp_path):
    page = driver.page

    def refuse(code):
        return lambda route: route.fulfill(status=500, json={"error": {"code": code, "message": "Too much."}})

    page.route("**/scene", refuse("worker_died"), times=1)
    page.route("**/index*", refuse("out_of_memory"))
    driver.open_file(server, build.save(MODEL, tmp_path))
    page.evaluate("() => { window.isTheSamePage = true; }")
    driver.wait_for_shapes()
    driver.press("t")
    expect(page.locator("#left")).to_contain_text("Too much.")
    page.unroute("**/index*")
    page.get_by_role("combobox", name="Search the model").fill("tanh")
    expect(page.locator(".hit-name:visible")).to_have_text(["last"], **SOON)

    page.request.delete(f"{server.url}api/models/{page.evaluate('() => viewer.model.id')}")
    driver.click("n:first")
    expect(page.locator("#file-note")).to_contain_text("model.onnx is no longer on the server")
    expect(page.get_by_role("link", name="Open another model")).to_be_visible()
    assert search(driver, "relu") == ["first"]


def test_a_served_file_is_moved_away_and_back(driver, tmp_path):
    page, folder = driver.page, tmp_path / "models"
    folder.mkdir()
    with running_server(build.save(MODEL, folder)) as server:
        driver.open(server.url)
        page.evaluate("() => { window.isTheSamePage = true; }")
        driver.wait_for_shapes()
        folder.rename(tmp_path / "elsewhere")
        expect(page.locator("#file-note")).to_contain_text("model.onnx was deleted or moved", **SOON)
        driver.follow("sel=n:last&panel=nodes")
        expect(page.locator("#inspector")).to_contain_text("does not exist")
        (tmp_path / "elsewhere").rename(folder)
        expect(page.locator(".ins-title")).to_have_text("Tanh", **SOON)
        expect(page.locator("#answers-nodes")).to_contain_text("first", **SOON)
        expect(page.locator("#file-note")).to_be_hidden()
