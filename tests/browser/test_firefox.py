"""The main paths, in Firefox."""

import pytest

from tests.browser.firefox import CONTROL, DOWN, ENTER, ESCAPE, EXECUTABLE, running_firefox
from tests.compared import small_pair
from tests.required import missing
from tests.serving import running_server
from viewer.formats.onnx import read
from viewer.queries.standalone import build_html


@pytest.fixture(autouse=True)
def needs_firefox():
    if not EXECUTABLE:
        missing("Firefox is not on the PATH. FIREFOX can name it.")


COLOURS = """(({ canvas }) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return new Set(new Uint32Array(data.buffer)).size;
})(viewer.stage)"""
PLACE_OF_LEAK = """(({ camera, size, canvas, picture }) => {
    const { left, top } = canvas.getBoundingClientRect(), { x, y, w } = picture.boxOf("n:leak");
    return [left + size.width / 2 + (x + w / 2 - camera.x) * camera.zoom,
            top + size.height / 2 + (y + 10 - camera.y) * camera.zoom];
})(viewer.stage)"""


def visit(firefox, url):
    firefox.ask("Navigate", url=url)
    # Navigate can return while the page before is still there.
    firefox.until(f"location.href.startsWith({url.partition('#')[0].partition('?')[0]!r})")
    firefox.find("body[data-state=ready]")
    firefox.value("viewer.extras")
    assert firefox.value(COLOURS) > 20


def expect_inspected(firefox, key, text):
    assert text in firefox.ask("GetElementText", id=firefox.find(f".ins[data-key='{key}']"))


def click_search_and_walk(firefox):
    firefox.click_at(*firefox.value(PLACE_OF_LEAK))
    expect_inspected(firefox, "n:leak", "0.25")
    # A regular expression runs in a worker.
    firefox.type(f"//^cut$/{ENTER}")
    expect_inspected(firefox, "n:cut", "Slice")
    firefox.type(ESCAPE + DOWN)
    expect_inspected(firefox, "n:project", "float32[2, 100]")


def open_each_tab(firefox):
    firefox.click("#answers-button")
    firefox.find("#answers-overview[data-state=ready]")
    tabs = firefox.value("[...document.querySelectorAll('#answers > [role=tabpanel]')].map(({id}) => id)")
    for tab in tabs:
        firefox.click(f"[aria-controls={tab}]")
        firefox.find(f"#{tab}[data-state=ready]")
    assert "MatMul" in firefox.value("document.getElementById('answers-nodes').textContent")
    assert firefox.value("document.querySelector('.notice-error')?.textContent") is None


def test_a_model_its_link_and_its_standalone_html(tmp_path):
    path, _ = small_pair(tmp_path)
    with running_server(path) as server, running_firefox(tmp_path / "profile") as firefox:
        visit(firefox, server.address)
        firefox.find("body[data-shapes=refined]")
        click_search_and_walk(firefox)
        open_each_tab(firefox)

        zoom = firefox.value("viewer.stage.camera.zoom")
        firefox.act("key", {"type": "keyDown", "value": CONTROL})
        firefox.wheel(200, 100, -100)
        firefox.ask("ReleaseActions")
        firefox.until(f"viewer.store.state.camera?.zoom > {zoom * 1.1}")

        firefox.click("#share-button")
        firefox.click("#share-dialog footer button:last-child")
        link = firefox.find(".share-result input")
        visit(firefox, firefox.ask("GetElementProperty", id=link, name="value"))
        expect_inspected(firefox, "n:project", "MatMul")
        assert firefox.value("viewer.stage.camera.zoom") > zoom * 1.1

        (saved := tmp_path / "view.html").write_bytes(build_html(read(path)))
        visit(firefox, saved.as_uri())
        click_search_and_walk(firefox)
        open_each_tab(firefox)
