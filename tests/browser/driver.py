"""Uses the page as a person does. It reads the Scene only to know where to point the mouse."""

import re
from pathlib import Path
from urllib.parse import urljoin

from playwright.sync_api import expect

from viewer.diagram import scene as layout

_TWO_FRAMES = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
_ON_SCREEN = """([x, y]) => {
    const { camera, size, canvas } = viewer.stage, { left, top } = canvas.getBoundingClientRect();
    return [left + size.width / 2 + (x - camera.x) * camera.zoom,
            top + size.height / 2 + (y - camera.y) * camera.zoom];
}"""
_PIXEL = """([x, y]) => {
    const { canvas } = viewer.stage, { left, top } = canvas.getBoundingClientRect();
    const at = [(x - left) * devicePixelRatio, (y - top) * devicePixelRatio];
    return [...canvas.getContext("2d").getImageData(...at, 1, 1).data];
}"""


class Driver:
    def __init__(self, page):
        self.page = page
        self.errors = []
        page.on("console", self._hear)
        page.on("pageerror", lambda error: self.errors.append(str(error)))

    def _hear(self, message):
        # The page asks these by itself, so a test may stop its server in the middle of one.
        is_unasked = re.search(
            r"/(revision|shapes|findings|health|transfer)(\?|$)|\.js$", message.location["url"]
        )
        if message.type == "error" and not (is_unasked and re.search("net::ERR_| 40[49] ", message.text)):
            self.errors.append(message.text)

    def wait_for_shapes(self, shapes="refined"):
        self.page.wait_for_selector(f"body[data-shapes={shapes}]", state="attached", timeout=90_000)
        self.wait()

    def open(self, url, state="ready"):
        self.page.goto(url)
        self.wait(state)

    def open_sample(self, server, name):
        answer = self.page.request.post(f"{server.url}api/samples/{name}")
        self.open(urljoin(server.url, answer.json()["url"]))

    def open_file(self, server, path):
        upload = {
            "name": Path(path).name,
            "mimeType": "application/octet-stream",
            "buffer": path.read_bytes(),
        }
        answer = self.page.request.post(f"{server.url}api/models", multipart={"file": upload})
        self.open(urljoin(server.url, answer.json()["url"]))

    def follow(self, fields):
        """Goes to a link to the open model."""
        self.open(f"{self.page.url.partition('#')[0]}#v=1&{fields}")

    def press(self, *keys):
        self.page.evaluate("() => viewer.extras")
        for key in keys:
            self.page.keyboard.press(key)
            self.wait()

    def wait(self, state="ready"):
        """Until the page has nothing more to load or paint."""
        self.page.wait_for_selector("body:not([data-state=loading])", state="attached", timeout=90_000)
        assert self.page.get_attribute("body", "data-state") == state, self.page.inner_text("body")
        self.page.evaluate(_TWO_FRAMES)

    def forgive_refusals(self):
        """Chromium logs every 4xx answer as an error. For tests that cause one on purpose."""
        self.errors[:] = [error for error in self.errors if "responded with a status of 4" not in error]

    @property
    def scene(self):
        return self.page.evaluate("() => viewer.stage.picture.scene")

    @property
    def state(self):
        return self.page.evaluate("() => viewer.store.state")

    @property
    def camera(self):
        return self.page.evaluate("() => viewer.stage.camera")

    def box(self, key):
        """The box with this key, or None when it is not drawn."""
        return self.page.evaluate("key => viewer.stage.picture.boxOf(key)", key)

    def boxes(self, **fields):
        return [box for box in self.scene["boxes"] if fields.items() <= box.items()]

    def on_screen(self, x, y):
        """Where a point of the Scene is in the window."""
        return self.page.evaluate(_ON_SCREEN, [x, y])

    def in_sight(self, x, y):
        left, top = self.on_screen(x, y)
        area = self.page.locator("#canvas").bounding_box()
        return 0 < left - area["x"] < area["width"] and 0 < top - area["y"] < area["height"] - 50

    def colour_at(self, x, y):
        return "#" + bytes(self.page.evaluate(_PIXEL, self.on_screen(x, y))[:3]).hex()

    def point_at(self, x, y):
        """Scrolls to a point of the Scene if it is out of sight, and moves the mouse onto it."""
        if not self.in_sight(x, y):
            self.page.evaluate("to => viewer.stage.move({ ...viewer.stage.camera, ...to })", {"x": x, "y": y})
        place = self.on_screen(x, y)
        self.page.mouse.move(*place)
        self.wait()
        return place

    def click_at(self, x, y, count=1):
        self.page.mouse.click(*self.point_at(x, y), click_count=count)
        self.wait()

    def title_of(self, key):
        """A point in the header of a box, clear of its button."""
        box = self.box(key)
        assert box, f"No box has the key {key}."
        return box["x"] + min(box["w"] / 2 + 8, 60), box["y"] + layout.HEADER_HEIGHT / 2

    def click(self, key, count=1):
        self.click_at(*self.title_of(key), count)

    def view_values(self):
        """Waits for the value's panel, since the model's panel has several such buttons."""
        button = self.page.locator("#side").get_by_label("View values")
        expect(button).to_have_count(1)
        button.click()

    def click_toggle(self, key):
        box = self.box(key)
        self.click_at(box["x"] + layout.TOGGLE_WIDTH / 2, box["y"] + layout.HEADER_HEIGHT / 2)

    def click_row(self, key):
        box, row = next(
            (box, index)
            for box in self.scene["boxes"]
            for index, row in enumerate(box.get("rows", ()))
            if row[2] == key
        )
        down = layout.HEADER_HEIGHT + layout.ROWS_PADDING + (row + 0.5) * layout.ROW_HEIGHT
        self.click_at(box["x"] + box["w"] / 2, box["y"] + down)

    def click_edge(self, key):
        x0, y0, x1, y1 = next(edge for edge in self.scene["edges"] if edge["key"] == key)["points"][:4]
        self.click_at((x0 + x1) / 2, (y0 + y1) / 2)

    def drop(self, *paths):
        """Drags files or folders in from outside the browser."""
        self.page.wait_for_selector(".drop-veil", state="attached")
        session = self.page.context.new_cdp_session(self.page)
        data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})
