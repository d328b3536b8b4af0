"""The top bar and what floats over the canvas, from a phone to a wide screen."""

from onnx import TensorProto
from playwright.sync_api import expect

from tests.browser.layered import layered_model
from tests.build import graph, model, node, port, save

WIDTHS = (390, 600, 768, 900, 950, 1024, 1280, 1400, 1920)

FAULTS = """async () => {
    for (let frame = 0; frame < 5; frame++) await new Promise(requestAnimationFrame);
    const all = (selector) => [...document.querySelectorAll(selector)]
        .filter((each) => each.checkVisibility() && each.offsetWidth && each.offsetHeight);
    const rect = (each) => each.getBoundingClientRect();
    const name = (each) => each.id || each.ariaLabel || each.className;
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
    const found = [];
    for (const [around, selector] of [
        ["#stage", "[data-place] > *, #pickers .picker"],
        [".top-bar", ".top-bar :is(.crumb, .find-box, button:not(.crumb, .find-box *))"],
    ]) {
        const [parts, outer] = [all(selector), rect(all(around)[0])];
        for (const [at, part] of parts.entries()) {
            const { right, bottom } = rect(part);
            if (!part.matches(".picker") && (right > outer.right + 1 || bottom > outer.bottom + 1))
                found.push(`${name(part)} is cut off`);
            for (const other of parts.slice(at + 1))
                if (meet(rect(part), rect(other))) found.push(`${name(part)} meets ${name(other)}`);
        }
    }
    const [field] = all(".find-box input");
    if (field.offsetWidth < (innerWidth < 600 ? 70 : 100)) found.push(`search is ${field.offsetWidth} px`);
    for (const crumb of all("#breadcrumb .crumb, #graph-path .crumb"))
        if (crumb.scrollWidth > crumb.clientWidth && crumb.clientWidth < 125)
            found.push(`${crumb.textContent} is ${crumb.clientWidth} px`);
    if (innerWidth >= 900 && all(".top-bar")[0].offsetHeight > 42) found.push("the top bar wraps");
    const share = all("#stage")[0].offsetWidth / innerWidth;
    if (innerWidth !== 1280 && share <= 0.5) found.push(`the graph has ${share} of the width`);
    return found;
}"""

COVERING = """() => {
    const { picture, camera, size, canvas, selected } = viewer.stage, box = picture.boxOf(selected.key);
    const { left, top } = canvas.getBoundingClientRect();
    return [[2, 2], [box.w - 2, 2], [2, box.h - 2], [box.w - 2, box.h - 2]]
        .map(([x, y]) => document.elementFromPoint(
            left + size.width / 2 + (box.x + x - camera.x) * camera.zoom,
            top + size.height / 2 + (box.y + y - camera.y) * camera.zoom))
        .filter((element) => element !== canvas).map((element) => element?.outerHTML.slice(0, 80));
}"""


def faults_by_width(page, screen):
    faults = {}
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 800})
        if found := page.evaluate(FAULTS):
            faults[f"{screen} at {width} px"] = found
    return faults


def nested_branches(folder):
    inner = node("Relu", "x", "r", "deep")
    for name in ("third_choice", "second_choice", "first_choice"):
        other = graph([node("Neg", "x", name + "_n")], [], name + "_n")
        inner = node(
            "If", "c", name, name, then_branch=graph([inner], [], inner.output[0]), else_branch=other
        )
    inputs = [port("x", ("batch_size", "sequence_length")), port("c", (), TensorProto.BOOL)]
    return save(model([inner], inputs, "first_choice"), folder, "voice_activity_detector.onnx")


def test_nothing_overlaps_or_gets_too_narrow(driver, page, server, tmp_path):
    driver.open_file(server, nested_branches(tmp_path))
    driver.wait_for_shapes()
    deepest = page.evaluate("async () => (await viewer.backend.scene({ all: 'open' })).boxes")
    root = next(box["enter"] for box in deepest if "third_choice" in box.get("enter", ""))
    page.evaluate("root => viewer.enter(root)", root)
    driver.wait()
    page.evaluate(
        "() => viewer.store.push({ query: 'choice', dims: ['batch_size=1', 'sequence_length=128'] })"
    )
    expect(page.locator("#sizes-button")).to_contain_text("128")
    faults = faults_by_width(page, "nested")

    page.set_viewport_size({"width": 950, "height": 800})
    expect(page.locator("#graph-path [aria-current]")).to_have_text(driver.scene["crumbs"][-1]["title"])
    page.click("#more-button")
    driver.press("Escape")
    expect(page.locator("#actions")).to_be_hidden()
    assert driver.state["selection"] == root
    page.click("#more-button")
    page.click("#compare-button")
    expect(page.locator("#compare-dialog")).to_be_visible()
    expect(page.locator("#actions")).to_be_hidden()
    icons = page.locator(".top-bar :is(#share-button, #actions button) path")
    drawn = icons.evaluate_all("paths => paths.map((path) => path.getAttribute('d'))")
    assert len(set(drawn)) == len(drawn) == 5

    driver.open_file(server, layered_model(tmp_path))
    key = "n:/layers.0/norm/Relu"
    asked = {"note": "Look at this layer. " * 30, "view": f"v=1&sel={key}&trace=down,{key}&colour=compute"}
    model_id = page.evaluate("() => viewer.model.id")
    page.set_viewport_size({"width": 390, "height": 800})
    driver.open(page.request.post(f"{server.url}api/models/{model_id}/shares", data=asked).json()["url"])
    driver.wait_for_shapes()
    for selector in ("#share-note", "#trace-bar", "#legend:not([aria-busy])"):
        expect(page.locator(selector)).to_be_visible()
    faults |= faults_by_width(page, "shared")
    assert faults == {}

    # The camera avoids the note, and the trace bar avoids a box that is clicked where the bar would appear.
    page.set_viewport_size({"width": 600, "height": 900})
    driver.follow(f"sel={key}")
    page.wait_for_function(f"() => !({COVERING})().length")
    page.get_by_label("Hide the note").click()
    page.set_viewport_size({"width": 1280, "height": 800})
    driver.press("Escape")
    box = driver.box(key)
    size = page.evaluate("() => viewer.stage.size")
    corner = {"x": box["x"] + size["width"] / 2 - 100, "y": box["y"] - size["height"] / 2 + 95, "zoom": 1}
    page.evaluate("camera => viewer.stage.move(camera)", corner)
    camera = driver.camera
    driver.click(key)
    expect(page.locator("#trace-bar")).to_be_visible()
    page.wait_for_function(f"() => !({COVERING})().length")
    assert (driver.state["selection"], driver.camera) == (key, camera)
