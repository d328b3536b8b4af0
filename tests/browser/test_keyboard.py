"""The page without a mouse."""

from playwright.sync_api import expect

from tests.build import model, node, save

FOCUSED = """() => {
    const element = document.activeElement;
    const isRinged = (part) => part && getComputedStyle(part).outlineStyle !== "none";
    const active = document.getElementById(element.getAttribute("aria-activedescendant"));
    // The search field colours the border of its box instead.
    const shows = isRinged(element) || isRinged(active) || element.matches(".find-box input");
    return { name: element.ariaLabel || element.textContent, shows, isBody: element === document.body };
}"""


def stops(page):
    """Presses Tab, and yields the name of each control, which must show that it has the focus."""
    for _ in range(100):
        page.keyboard.press("Tab")
        focused = page.evaluate(FOCUSED)
        assert focused["shows"] or focused["isBody"], focused["name"]
        yield "" if focused["isBody"] else focused["name"]


def tab_to(page, name):
    assert any(name in stop for stop in stops(page)), f"Tab does not reach {name}."


def test_open_walk_search_inspect_and_share(driver, page, server, tmp_path):
    nodes = [node("Relu", "x", "t", "first"), node("Neg", "t", "u", "second"), node("Abs", "u", "y", "third")]
    page.set_default_timeout(90_000)
    page.goto(server.url + "?start")
    page.wait_for_selector(".sample")
    page.on("filechooser", lambda chooser: chooser.set_files(save(model(nodes), tmp_path)))
    tab_to(page, "Choose files")
    page.keyboard.press("Enter")
    page.wait_for_url("**/m/*")
    driver.wait_for_shapes()
    driver.press()

    tab_to(page, "Graph of")
    driver.press("Enter")
    assert driver.box(driver.state["selection"])
    driver.press("/", *"first", "Enter")
    page.wait_for_url("**sel=n:first**")
    driver.press("Escape", "ArrowDown")
    page.wait_for_selector(".ins[data-key='n:second']")
    tab_to(page, "third")
    driver.press("Enter")
    expect(page.locator(".ins[data-key='n:third'] header")).to_be_focused()
    driver.press("i")
    expect(page.locator("#canvas")).to_be_focused()

    driver.press("i", "w")
    page.wait_for_selector("#answers-overview[data-state=ready]")
    tab_to(page, "Overview")
    for tab in page.locator("#answers > header [role=tab]").all():
        expect(tab).to_be_focused()
        page.wait_for_selector(f"#{tab.get_attribute('aria-controls')}[data-state=ready]")
        tab_to(page, "Resize the inspector")  # Through the whole tab, and out of it.
        tab.focus()
        driver.press("ArrowRight")
    driver.press("w")
    expect(page.locator("#answers-button")).to_be_focused()

    page.focus(".find-box input")
    for opener, inside in [
        ("Try a size", "#sizes:has(.sizes-row)"),
        ("View", "#view-menu"),
        ("Export", "#export-menu"),
        ("Share", "#share-dialog"),
        ("Compare with", "#compare-dialog"),
        ("List the keys", "#help"),
    ]:
        tab_to(page, opener)
        driver.press("Enter")
        page.wait_for_selector(f"{inside} :focus")
        if opener == "Share":
            tab_to(page, "Create link")
            driver.press("Enter")
            expect(page.get_by_label("Link", exact=True)).to_be_focused()
            tab_to(page, "Revoke")
            driver.press("Enter", "Enter")
            expect(page.locator("#share-dialog textarea")).to_be_focused()
        driver.press("Escape")
        expect(page.locator(inside)).to_be_hidden()
        assert opener in page.evaluate(FOCUSED)["name"]
    assert driver.state["selection"] == "n:third"
