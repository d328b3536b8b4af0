"""The page's main path, which is followed in Firefox and in WebKit."""

from tests.browser.webdriver import DOWN, ENTER, ESCAPE
from tests.compared import small_pair
from tests.serving import running_server
from viewer.formats.onnx import read
from viewer.queries.standalone import build_html

COLOURS = """(({ canvas }) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Set(new Uint32Array(data.buffer)).size;
})(viewer.stage)"""
PLACE_OF_LEAK = """(({ camera, size, canvas, picture }) => {
    const { left, top } = canvas.getBoundingClientRect(), { x, y, w } = picture.boxOf("n:leak");
    return [left + size.width / 2 + (x + w / 2 - camera.x) * camera.zoom,
            top + size.height / 2 + (y + 10 - camera.y) * camera.zoom];
})(viewer.stage)"""


def visit(browser, url):
    browser.ask("Navigate", url=url)
    # Navigate can return while the page before is still there.
    browser.until(f"location.href.startsWith({url.partition('#')[0].partition('?')[0]!r})")
    browser.find("body[data-state=ready]")
    browser.value("viewer.extras")
    assert browser.value(COLOURS) > 20


def expect_inspected(browser, key, text):
    assert text in browser.ask("GetElementText", id=browser.find(f".ins[data-key='{key}']"))


def click_search_and_walk(browser):
    browser.click_at(*browser.value(PLACE_OF_LEAK))
    expect_inspected(browser, "n:leak", "0.25")
    # A regular expression runs in a worker.
    browser.type(f"//^cut$/{ENTER}")
    expect_inspected(browser, "n:cut", "Slice")
    browser.type(ESCAPE + DOWN)
    expect_inspected(browser, "n:project", "float32[2, 100]")


def open_each_tab(browser):
    browser.click("#answers-button")
    browser.find("#answers-overview[data-state=ready]")
    tabs = browser.value("[...document.querySelectorAll('#answers > [role=tabpanel]')].map(({id}) => id)")
    for tab in tabs:
        browser.click(f"[aria-controls={tab}]")
        browser.find(f"#{tab}[data-state=ready]")
    assert "MatMul" in browser.value("document.getElementById('answers-nodes').textContent")
    assert browser.value("document.querySelector('.notice-error')?.textContent") is None


def visit_a_model_its_link_and_its_standalone_html(browser, tmp_path):
    path, _ = small_pair(tmp_path)
    with running_server(path) as server:
        visit(browser, server.address)
        browser.find("body[data-shapes=refined]")
        click_search_and_walk(browser)
        open_each_tab(browser)

        zoom = browser.value("viewer.stage.camera.zoom")
        browser.zoom_in()
        browser.until(f"viewer.store.state.camera?.zoom > {zoom * 1.1}")

        browser.click("#share-button")
        browser.click("#share-dialog footer button:last-child")
        link = browser.find(".share-result input")
        visit(browser, browser.ask("GetElementProperty", id=link, name="value"))
        expect_inspected(browser, "n:project", "MatMul")
        assert browser.value("viewer.stage.camera.zoom") > zoom * 1.1

        (saved := tmp_path / "view.html").write_bytes(build_html(read(path)))
        visit(browser, saved.as_uri())
        click_search_and_walk(browser)
        open_each_tab(browser)
