"""The Answers panel and the graph's colouring, on a model whose figures are worked out by hand."""

import csv
import io
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.build import function, model, node, port, save, tensor
from tests.cost.test_assumed import decoder
from viewer.formats.onnx import read
from viewer.queries.standalone import build_html
from viewer.queries.variant import Variant

FORMULA = '=HYPERLINK("x"),<img src=x onerror=alert(1)>'
LAYERS = 4
_FIGURES = """async () => {
    const { colouringShown } = await import("viewer/overlay/painted");
    const { boxes } = colouringShown(viewer);
    return viewer.stage.picture.scene.boxes.map((box, at) => [box.title, boxes[at][1]]);
}"""


def network():
    """x[batch, 20] through a stem of 20 x 50, four layers of 50 x 50, and a head of 50 x 10."""
    nodes, weights, last = [], [], "x"
    sides = {"stem": (20, 50), **{f"layers.{n}": (50, 50) for n in range(LAYERS)}, "head": (50, 10)}
    for number, (module, shape) in enumerate(sides.items()):
        weights.append(tensor(f"onnx::MatMul_{number}", np.full(shape, number + 0.5)))
        nodes.append(node("MatMul", [last, weights[-1].name], f"{module}.a", f"/{module}/MatMul"))
        nodes.append(node("Relu", f"{module}.a", f"{module}.b", f"/{module}/Relu"))
        nodes.append(node("Neg", f"{module}.b", last := f"{module}.c", f"/{module}/Neg"))
    nodes.append(node("Cast", last, "y", FORMULA, to=10))
    return model(nodes, [port("x", ("batch", 20))], [port("y", ("batch", 10), 10)], weights)


@pytest.fixture
def path(tmp_path):
    return save(network(), tmp_path)


@pytest.fixture
def show(driver, server, path):
    driver.open_file(server, path)

    def follow(fields):
        driver.follow(fields)
        driver.wait_for_shapes()
        return sheet(driver.page) if "panel=" in fields else None

    return follow


def sheet(page):
    shown = page.locator("#answers > [role=tabpanel]:not([hidden])")
    expect(shown).to_have_attribute("data-state", "ready", timeout=60_000)
    return shown


def total(page, name):
    return page.locator(".overview-totals > div", has_text=name).locator(".overview-figure")


def coloured(page, name):
    page.wait_for_selector(f"body[data-colour={name}] #legend:not([aria-busy])", timeout=60_000)
    return {title.split()[0]: text for title, text in page.evaluate(_FIGURES) if title and text}


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_text("utf-8-sig")


def test_the_overview_assumes_sizes_and_one_click_changes_them(driver, page, show):
    show("")
    loaded = page.evaluate("() => performance.getEntries().map((each) => [each.name, each.initiatorType])")
    # After a rest the page fetches every module into the browser's cache, which runs none of them.
    assert not [name for name, by in loaded if "/overview" in name and not ("/js/" in name and by == "fetch")]
    driver.press("w")
    overview = sheet(page)
    assert driver.state["panel"] == "overview"
    expect(total(page, "Parameters")).to_have_attribute("title", "11,500")
    expect(total(page, "Multiply-accumulates")).to_have_text(re.compile("11.5 K *assumed"))
    expect(overview.locator(".overview-gaps")).to_contain_text("Assumed sizes: batch = 1.")
    expect(overview.locator(".overview-gaps")).to_contain_text("= 11500 * batch")
    expect(overview.get_by_role("row", name="Relu").get_by_role("cell").nth(1)).to_have_text("14")

    overview.get_by_role("button", name="Change sizes").click()
    expect(page.get_by_role("textbox", name="Sizes")).to_have_value("batch = 1")
    page.keyboard.type("batch=2")
    page.keyboard.press("Enter")
    expect(total(page, "Multiply-accumulates")).to_have_attribute("title", "23,000", timeout=60_000)
    expect(overview.locator(".overview-gaps, .overview-assumed")).to_have_count(0)

    overview.get_by_role("button", name="Relu").click()
    assert driver.state["query"] == "op:Relu"
    driver.press("w")
    expect(page.locator("#answers")).to_be_hidden()


def test_a_decoder_has_prefill_beside_a_step_that_can_be_shown(driver, page, server, tmp_path):
    driver.open_file(server, save(decoder(), tmp_path))
    driver.follow("panel=overview")
    section = sheet(page).get_by_role("region", name="Decoder")
    expect(section.get_by_role("row", name="Multiply").get_by_role("cell")).to_have_text(["131 K", "1.03 K"])
    expect(section).to_contain_text("KV cache: 16 B per token")
    section.get_by_role("button", name="Decode step").click()
    expect(total(page, "Multiply-accumulates")).to_have_text("1.03 K", timeout=60_000)


def test_a_failed_answer_says_why_and_can_be_tried_again(driver, page, show):
    refusal = {"error": {"code": "busy", "message": "The worker ran out of memory."}}
    page.route("**/answers/overview*", lambda route: route.fulfill(status=422, json=refusal), times=1)
    show("")
    driver.press("w")
    expect(page.locator("#answers-overview")).to_contain_text("The worker ran out of memory.")
    page.get_by_role("button", name="Try again").click()
    expect(sheet(page)).to_contain_text("Operators")
    driver.forgive_refusals()


def test_the_treemap_is_in_proportion_and_leads_into_the_graph(driver, page, show, path):
    treemap = show("panel=size")
    whole = treemap.get_by_role("listbox").bounding_box()
    stem = treemap.get_by_role("option", name="stem").bounding_box()
    share = stem["width"] * stem["height"] / whole["width"] / whole["height"]
    assert share == pytest.approx(20 * 50 * 4 / path.stat().st_size, rel=0.08)

    treemap.get_by_role("listbox").focus()
    driver.press("Home", "ArrowRight", "Enter")
    expect(treemap.locator(".crumb[aria-current]")).to_have_text("stem")
    expect(treemap.locator(".treemap-caption")).to_contain_text("onnx::MatMul_0")
    driver.press("Enter")
    page.wait_for_function("() => viewer.store.state.selection === 'v:onnx::MatMul_0'")
    driver.press("Backspace")
    expect(treemap.get_by_role("option", selected=True)).to_have_accessible_name(re.compile("^stem"))


def test_every_part_of_a_crowded_module_can_be_reached(page, show):
    show("")
    counts = page.evaluate("""async () => {
        const { tilesOf } = await import("viewer/cost/treemap");
        const children = Array.from({length: 9000}, (_, at) => ({name: `${at}`, kind: "weight", bytes: 8}));
        const counts = [];
        for (let part = {bytes: 72000, children}; part && counts.length < 50; ) {
            const parts = tilesOf(part, {x: 0, y: 0, w: 1000, h: 300}).map(({path}) => path[0]);
            part = parts.find(({kind}) => kind === "rest");
            counts.push(parts.length - Boolean(part));
        }
        return counts;
    }""")
    assert sum(counts) == 9000
    assert max(counts) < 2000


def test_tables_sort_filter_save_and_lead_into_the_graph(driver, page, show):
    nodes = show("panel=nodes")
    first = nodes.locator(".long-list [role=row]").first
    nodes.get_by_role("button", name="Parameters").click()
    expect(first).to_contain_text("/layers.0/MatMul")
    rows = list(csv.DictReader(io.StringIO(saved(page, nodes.get_by_role("button", name="Save CSV")))))
    assert [row["Parameters"] for row in rows[:7]] == ["2500"] * 4 + ["1000", "500", "0"]
    assert (rows[0]["MACs (assuming batch = 1)"], rows[-1]["Node"]) == ("2500", "'" + FORMULA)
    expect(nodes).to_contain_text("MACs and activations assume batch = 1.")

    nodes.get_by_role("searchbox").fill("head relu")
    expect(nodes.locator(".table-count")).to_have_text("1 of 19 nodes")
    nodes.get_by_role("grid").focus()
    driver.press("ArrowDown", "Enter")
    page.wait_for_function("() => viewer.store.state.selection === 'n:/head/Relu'")

    page.get_by_role("tab", name="Nodes").press("ArrowRight")
    last = sheet(page).locator(".long-list [role=row]").last
    expect(last).to_contain_text(re.compile("head.*onnx::MatMul_5.*2.00 kB"))


def test_a_long_table_holds_only_the_rows_in_sight(driver, page, show):
    def lengthen(route):
        answer = route.fetch().json()
        rows = [answer["nodes"][0] | {"name": f"node {n}", "parameters": n} for n in range(18_000)]
        route.fulfill(json=answer | {"nodes": rows})

    page.route("**/answers/tables*", lengthen)
    nodes = show("panel=nodes")
    nodes.get_by_role("button", name="Parameters").click()
    rows = nodes.locator(".long-list [role=row]")
    expect(rows.first).to_contain_text("node 17999")
    nodes.get_by_role("grid").press("End")
    expect(rows.last).to_be_in_viewport()
    expect(rows.last).to_contain_text("node 0")
    assert rows.count() < 40


def test_colours_are_summed_on_closed_boxes_and_follow_the_sizes(driver, page, show):
    show("grouping=grouped&all=closed&colour=compute")
    assert coloured(page, "compute") == {"stem": "1.00 K", "layers.0-3": "10.0 K", "head": "500"}
    expect(page.locator("#legend")).to_contain_text("Assumes batch = 1.")
    show("grouping=grouped&all=closed&colour=compute&dim=batch=2")
    expect(page.locator("#legend")).to_contain_text("20.0 K")
    assert coloured(page, "compute") == {"stem": "2.00 K", "layers.0-3": "20.0 K", "head": "1.00 K"}

    (stack,) = driver.boxes(stacked=True)
    corner = stack["x"] + stack["w"] - 12, stack["y"] + 21
    hottest = page.evaluate("() => getComputedStyle(document.body).getPropertyValue('--heat-high')")
    assert driver.colour_at(*corner) == hottest
    page.evaluate("() => viewer.stage.move({...viewer.stage.camera, zoom: 0.3})")
    driver.wait()
    assert driver.colour_at(stack["x"] + 5, stack["y"] + stack["h"] - 8) == hottest

    page.get_by_role("button", name="Export").click()
    image = saved(page, page.get_by_role("menuitem", name=re.compile("SVG")))
    assert all(text in image for text in (hottest, ">20.0 K<", ">Multiply-accumulates<"))

    page.get_by_role("button", name="Stop colouring").click()
    expect(page.locator("#legend")).to_have_count(0)
    assert driver.state["colour"] == ""


def test_a_sum_with_an_unknown_is_a_lower_bound_and_badges_are_counted(driver, page, show):
    show("grouping=grouped&all=closed")
    badged = page.evaluate("""async () => {
        const [{ setOverlay }, { setBadges, badgesShown }] =
            await Promise.all([import("viewer/overlay/overlay"), import("viewer/overlay/badges")]);
        while (!viewer.finder?.index) await new Promise(resume => setTimeout(resume, 20));
        const values = new Map([["n:/stem/Relu", 3], ["n:/stem/Neg", null], ["n:/head/Neg", 0]]);
        setOverlay(viewer, "test", { title: "Time", kind: "number", values });
        const keys = ["n:/layers.1/Neg", "n:/layers.3/Relu"];
        setBadges(viewer, "test", new Map(keys.map(key => [key, { tone: "error", text: "wrong" }])));
        viewer.stage.paintNow();
        return [...badgesShown(viewer)].map(([at, all]) =>
            [viewer.stage.picture.scene.boxes[at].stacked, all.filter(one => one.text === "wrong").length]);
    }""")
    assert [each for each in badged if each[1]] == [[True, 2]]
    assert [text for _, text in page.evaluate(_FIGURES) if text] == ["≥ 3"]


def test_a_call_is_counted_once_whether_closed_or_open(driver, page, server, tmp_path):
    block = function("Block", [node("MatMul", "a w", "t", "product"), node("Relu", "t", "b")], "a w")
    call = node("Block", "x w", "y", "call", domain="local")
    weights = [tensor("w", np.ones((3, 5)))]
    proto = model([call], initializers=weights, functions=[block], opsets={"": 18, "local": 1})
    driver.open_file(server, save(proto, tmp_path))
    driver.follow("all=closed&colour=compute")
    assert coloured(page, "compute") == {"Block": "30"}
    driver.click_toggle("n:call")
    assert coloured(page, "compute") == {"Block": "30", "MatMul": "30"}


def test_standalone_html_has_the_answers_of_the_original(new_driver, path):
    output = path.with_suffix(".html")
    output.write_bytes(build_html(read(path), variant=Variant((("batch", 2),), ())))
    driver = new_driver(offline=True)
    page = driver.page
    driver.open(f"{output.as_uri()}#v=1&panel=overview&colour=dtype")
    expect(sheet(page).get_by_role("button", name="Set sizes")).to_have_count(0)
    expect(total(page, "Multiply-accumulates")).to_have_attribute("title", "23,000")
    assert set(coloured(page, "dtype").values()) == {"float32", "float16"}
    sizes = page.evaluate("() => viewer.backend.query('bytes')")
    assert sizes["root"]["bytes"] == path.stat().st_size
    for tab, text in {"Size": "stem", "Weights": "onnx::MatMul_0"}.items():
        page.get_by_role("tab", name=tab).click()
        expect(sheet(page)).to_contain_text(text)
