"""Searching as a person does, and reading what the page then marks."""

from tests.build import save

_DRAWN = """() => {
    const { marked, picture } = viewer.stage, { boxes, edges } = picture.scene;
    const real = (box) => box.key && !["stub", "port"].includes(box.kind);
    return {
        hits: Object.fromEntries([...(marked?.hits ?? [])].map(([at, count]) => [boxes[at].key, count])),
        boxes: boxes.filter((box, at) => real(box) && !marked?.dim?.boxes[at]).map((box) => box.key),
        edges: edges.filter((_, at) => !marked?.dim?.edges[at]).map((edge) => edge.key),
    };
}"""


def open_model(driver, server, proto, folder):
    driver.open_file(server, save(proto, folder))
    wait_for_index(driver)


def wait_for_index(driver):
    driver.page.wait_for_selector(".find-box[aria-busy=false]", timeout=90_000)


def search(driver, query):
    """The names in the list of hits."""
    driver.page.get_by_role("combobox", name="Search the model").fill(query)
    wait_for_index(driver)
    return driver.page.locator(".hit-name:visible").all_inner_texts()


def press(driver, *keys):
    """The selection afterwards."""
    for key in keys:
        driver.page.keyboard.press(key)
        driver.wait()
    return driver.state["selection"]


def marks(driver):
    """Hit counts by key, and the keys of the boxes and edges that are not dim."""
    return driver.page.evaluate(_DRAWN)
