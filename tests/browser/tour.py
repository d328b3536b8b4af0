"""Visits every screen of the product, for checks that must hold on all of them. Each stop yields its name."""

from playwright.sync_api import expect

from tests.compared import small_pair
from viewer.formats.onnx import read
from viewer.queries.standalone import build_html

TOKEN = "a-token-of-the-tests"
SIGNED_IN = {"Authorization": f"Bearer {TOKEN}"}


def tour(driver, server, folder):
    """The server must have been given TOKEN."""
    page = driver.page
    page.set_default_timeout(60_000)
    old, new = small_pair(folder)
    yield from _outside(driver, server)
    page.set_extra_http_headers(SIGNED_IN)
    page.context.set_extra_http_headers(SIGNED_IN)
    driver.open_file(server, old)
    driver.wait_for_shapes()
    yield from _panes(driver)
    yield from _menus_and_dialogs(driver)
    yield from _tabs(driver)
    yield from _edits(driver)
    yield from _comparison(driver, new)

    page.goto(server.url + "?start")
    page.wait_for_selector(".share-links a")
    yield "start page"
    driver.drop(old, new)
    page.wait_for_selector("#choose-dialog")
    yield "choice of models"
    driver.open(page.get_attribute(".share-links a", "href"))
    page.wait_for_selector("#share-note")
    yield "shared view"
    (saved := folder / "view.html").write_bytes(build_html(read(old)))
    driver.open(saved.as_uri() + "#v=1&sel=n:project&panel=overview")
    page.wait_for_selector("#answers-overview[data-state=ready]")
    yield "standalone HTML"


def _outside(driver, server):
    driver.page.goto(server.url)
    yield "sign-in"
    driver.page.goto(server.url + "s/gone")
    expect(driver.page.locator("h1")).to_contain_text("no longer shared")
    driver.forgive_refusals()
    yield "not shared"


def _panes(driver):
    page = driver.page
    driver.press("/")
    yield "search hint"
    driver.follow("sel=n:cut&q=t&hit=n:cut&outline=open&trace=up,n:cut")
    page.wait_for_selector(".hit")
    page.wait_for_selector(".ins[data-key='n:cut']", state="attached")
    page.focus("#canvas")
    yield "search, outline and inspector"
    driver.follow("sel=v:w&tensor=v:w")
    page.wait_for_selector("dialog.tensor td")
    yield "tensor"
    driver.press("Escape")


def _menus_and_dialogs(driver):
    page = driver.page
    for name, opener, opened in [
        ("view menu", "#view-button", "#view-menu"),
        ("export menu", "#export-button", "#export-menu"),
        ("sizes", "#sizes-button", ".sizes-row"),
        ("keys", "[aria-label^='List the keys']", "#help"),
        ("more menu", "#more-button", "#actions:popover-open"),
        ("choice of a comparison", "#compare-button", "#compare-dialog"),
    ]:
        if opener == "#compare-button":
            page.click("#more-button")
        page.click(opener)
        page.wait_for_selector(opened)
        yield name
        driver.press("Escape")
    page.click("#export-button")
    page.get_by_role("menuitem", name="Figure").click()
    page.wait_for_selector(".figure-preview[aria-busy=false] img")
    yield "figure"
    driver.press("Escape")
    page.click("#share-button")
    page.fill("#share-dialog textarea", "Is this weight needed?")
    page.click("text=Create link")
    page.wait_for_selector(".share-links li")
    yield "share"
    driver.press("Escape")


def _tabs(driver):
    page = driver.page
    driver.follow("sel=n:leak&panel=overview&colour=compute")
    page.wait_for_selector("#legend")
    for tab in page.locator("#answers > header [role=tab]").all():
        tab.click()
        name = tab.get_attribute("aria-controls")
        page.wait_for_selector(f"#{name}[data-state=ready]")
        yield name
        if button := {"answers-run": "Run", "answers-profile": "Profile here"}.get(name):
            page.get_by_role("button", name=button, exact=True).click()
            page.wait_for_selector(f"#{name} [role=gridcell]", state="attached")
            yield f"{name}, done"
        if name == "answers-run":
            yield from _run_options(driver)
    driver.follow("sel=n:leak&panel=target&target=nnapi")
    page.wait_for_selector(".device-headline")
    page.wait_for_selector("#placement-here:not([hidden])", state="attached")
    yield "device target"
    driver.follow("sel=n:leak&panel=overview")


def _run_options(driver):
    page = driver.page
    page.click("[aria-controls=run-options]")
    page.get_by_label("Runtime to compare against").select_option("onnxruntime:optimized")
    yield "run options"
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("button", name="Layers", exact=True).click()
    page.locator(".run [role=rowgroup] [role=gridcell]").first.click()
    yield "two runtimes"
    page.get_by_role("button", name="View tensors").click()
    page.wait_for_selector("dialog[open] canvas")
    yield "tensors of a layer"
    driver.press("Escape")
    page.click("[aria-controls=run-options]")
    page.get_by_role("button", name="Lower precision").click()
    page.get_by_role("button", name="Check", exact=True).click()
    page.wait_for_selector(".precision[data-run=done]")
    yield "precision"
    page.get_by_role("button", name="Back to the run").click()


def _edits(driver):
    page = driver.page
    page.evaluate("viewer.select('n:leak')")
    page.locator('#inspector .ins[data-key="n:leak"] .ins-edit').click()
    page.wait_for_selector("#editor")
    yield "menu of edits"
    page.get_by_role("button", name="Insert a node after it").click()
    page.get_by_label("Operator", exact=True).fill("Clip")
    yield "form of an edit"
    page.get_by_role("button", name="Stop editing").click()
    edit = {"edit": "rename", "old": "n:leak", "new": "activation"}
    page.evaluate("async edit => (await import('viewer/edit/list')).add(edit)", edit)
    with page.expect_download():
        page.locator("#edits").get_by_role("button", name="Download").click()
    yield "list of edits"
    page.get_by_role("button", name="Discard").click()
    page.wait_for_selector("#edits", state="hidden")


def _comparison(driver, new):
    page = driver.page
    driver.drop(new)
    page.get_by_role("button", name="Compare with this one").click()
    page.wait_for_selector("#answers-changes[data-state=ready]")
    page.wait_for_function("() => viewer.finder?.index")
    driver.press("n", "n")
    yield "comparison"
