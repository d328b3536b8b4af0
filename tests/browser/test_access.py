"""Every screen passes axe-core in both themes, and fits a narrow window."""

from playwright.sync_api import expect

from tests.browser.tour import TOKEN, tour
from tests.compared import small_pair
from tests.required import missing
from tests.serving import ROOT, running_server

AXE = ROOT / "node_modules/axe-core/axe.min.js"

FINDINGS = """async () => {
    const found = [];
    for (const [theme, only] of [["dark", { runOnly: ["color-contrast"] }], ["light", {}]]) {
        document.documentElement.dataset.theme = theme;
        const { violations } = await axe.run({ preload: false, resultTypes: ["violations"], ...only });
        for (const { id, impact, nodes } of violations)
            if (impact === "serious" || impact === "critical")
                found.push(`${theme}: ${id}: ${nodes.map((node) => node.target).join(", ")}`);
    }
    return found;
}"""

# A panel is dimmed while it waits for the server, which axe-core would report as low contrast.
SETTLED = """() => ![...document.querySelectorAll("[aria-busy=true]")].some((each) => each.checkVisibility())
    && document.getAnimations().every((each) => each.effect.getTiming().iterations === Infinity)"""

# A control misfits if it is cut off or covered, even after scrolling what a person can scroll.
MISFITS = """async () => {
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    const found = [];
    const front = document.querySelector(":modal, :popover-open, .find-box:focus-within") ?? document.body;
    const scrolls = (element, axis) => /auto|scroll/.test(getComputedStyle(element)[`overflow${axis}`]);
    for (const control of front.querySelectorAll("button, a, input, select, textarea, summary")) {
        if (!control.checkVisibility({ visibilityProperty: true })) continue;
        if (control.matches(".skip-link:not(:focus)")) continue;
        const moved = [];
        for (let around = control.parentElement; around; around = around.parentElement) {
            const [inner, outer] = [control.getBoundingClientRect(), around.getBoundingClientRect()];
            moved.push([around, around.scrollLeft, around.scrollTop]);
            const off = (start, end) => (inner[start] + inner[end] - outer[start] - outer[end]) / 2;
            if (scrolls(around, "X")) around.scrollLeft += off("left", "right");
            if (scrolls(around, "Y")) around.scrollTop += off("top", "bottom");
        }
        const { left, right, top, bottom } = control.getClientRects()[0];
        const isClear = (x) => control.contains(document.elementFromPoint(x, (top + bottom) / 2));
        if (!isClear(left + 5) || !isClear(right - 5)) found.push(control.ariaLabel || control.textContent);
        for (const [around, x, y] of moved) around.scrollTo(x, y);
    }
    const cards = [...document.querySelectorAll("#zoom-controls, #trace-bar, #legend, #minimap")];
    for (const [at, card] of cards.entries())
        for (const other of cards.slice(at + 1)) {
            const [a, b] = [card.getBoundingClientRect(), other.getBoundingClientRect()];
            if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
                found.push(`${card.id} meets ${other.id}`);
        }
    const stage = document.getElementById("stage")?.getBoundingClientRect();
    if (stage && stage.width * stage.height < (innerWidth * innerHeight) / 4) found.push("small graph");
    return found;
}"""


def test_every_screen(new_driver, tmp_path):
    if not AXE.exists():
        missing("axe-core is not installed. Install Node.js, then run scripts/test.")
    driver = new_driver(viewport={"width": 900, "height": 740})
    page = driver.page
    page.add_init_script(path=AXE)
    faults = {}
    with running_server(env={"VIEWER_TOKEN": TOKEN}) as server:
        for screen in tour(driver, server, tmp_path):
            for width in (360, 600, 900):
                page.set_viewport_size({"width": width, "height": 740})
                page.wait_for_function(SETTLED)
                faults[f"{screen} at {width} px"] = page.evaluate(MISFITS)
            page.wait_for_function(SETTLED)
            faults[screen] = page.evaluate(FINDINGS)
    assert {screen: found for screen, found in faults.items() if found} == {}


def test_in_a_narrow_window_the_inspector_comes_with_a_selection(new_driver, server, tmp_path):
    driver = new_driver(viewport={"width": 360, "height": 740})
    driver.open_file(server, small_pair(tmp_path)[0])
    # The top bar wraps when its buttons arrive, which would move the graph under the pointer.
    driver.page.evaluate("() => viewer.extras")
    driver.wait_for_shapes()
    side = driver.page.locator("#side")
    expect(side).to_be_hidden()
    driver.click("n:project")
    expect(side).to_be_visible()
    expect(side).to_contain_text("MatMul")
    driver.wait()
    assert side.bounding_box()["width"] == 360
    assert driver.in_sight(*driver.title_of("n:project"))
    driver.press("Escape")
    expect(side).to_be_hidden()
