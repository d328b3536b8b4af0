"""Search, keys and saved tables where nodes are folded, nested or repeated."""

import csv
import io
from urllib.parse import urljoin

import numpy as np
from playwright.sync_api import expect

from tests.browser.finding import open_model, press, search, wait_for_index
from tests.build import BOOL, FLOAT, INT64, function, graph, model, node, port, save, tensor
from tests.cost.test_csv_totals import nested, table
from tests.serving import running_server

FIELD = ".find-box input"


def folded():
    def choice(given, made):
        branches = {
            f"{side}_branch": graph([node("Sin", given, made + side)], [], made + side)
            for side in ("then", "else")
        }
        return node("If", "flag", made, **branches)

    nodes = [
        node("Relu", "x", "a", "relu"),
        node("Shape", "a", "dims", "measure"),
        node("Abs", "dims", "same", "absolute"),
        node("QuantizeLinear", "a scale", "q", "quantise"),
        node("DequantizeLinear", "q scale", "b", "restore"),
        node("Reshape", "b same", "c", "reshape"),
        node("Cast", "c", "d", "cast", to=FLOAT),
        node("Wave", "d", "e", domain="local"),
        node("Wave", "e", "f", domain="local"),
        choice("f", "g"),
        choice("g", "y"),
    ]
    return model(
        nodes,
        [port("x", ("n", 3)), port("flag", (), BOOL)],
        "y",
        [tensor("scale", 0.5)],
        functions=[function("Wave", [node("Sin", "a", "b")])],
        opsets={"": 18, "local": 1},
    )


def test_hits_and_history(driver, server, page, tmp_path):
    open_model(driver, server, folded(), tmp_path)
    driver.wait_for_shapes()
    for query in ("attr:to=float32", "attr:to=f32", "attr:to=1"):
        assert search(driver, query) == ["cast"]
    assert search(driver, "attr:to=int64") == []
    assert len(search(driver, "op:Sin")) == 6
    assert len(set(page.locator(".hit-module").all_inner_texts())) == 6

    def colours():
        """Those of the Reshape's row, and of the space beside its box."""
        box = driver.box("n:reshape")
        return [driver.colour_at(box["x"] + dx, box["y"] + box["h"] - 10) for dx in (3, -4)]

    search(driver, "measure")
    assert press(driver, "F3") == "n:measure"
    selected, camera = colours(), driver.camera
    search(driver, "quantise")
    assert press(driver, "Enter") == "n:quantise"
    assert page.evaluate("() => viewer.stage.selected.edges.size") == 1
    assert all(now != before for now, before in zip(colours(), selected, strict=True))

    page.go_back()
    expect(page.locator(FIELD)).to_have_value("measure")
    driver.wait()
    assert (driver.state["selection"], round(driver.camera["y"])) == ("n:measure", round(camera["y"]))
    page.go_back()
    expect(page.locator(FIELD)).to_have_value("")
    assert driver.state["selection"] == ""


def test_where_the_focus_goes(driver, server, page, tmp_path):
    open_model(driver, server, folded(), tmp_path)
    driver.wait_for_shapes()
    driver.press("Tab", "Enter")
    expect(page.locator("#inspector :focus")).to_be_visible()
    driver.press("F6")
    expect(page.locator("#canvas")).to_be_focused()
    driver.press("Tab", "Enter")
    expect(page.locator("#inspector :focus")).to_be_visible()
    driver.press("i", "Shift+I")
    expect(page.locator("#inspector :focus")).to_be_visible()

    held = []
    page.route("**/shapes?*", lambda route: held.append(route))
    driver.press("s")
    page.wait_for_selector(".sizes-row")
    page.keyboard.type("n = 4")
    with page.expect_request("**/shapes?*"):
        page.keyboard.press("Enter")
    page.click(FIELD)
    held[0].continue_()
    page.unroute("**/shapes?*")
    expect(page.locator("#sizes-button")).to_contain_text("n = 4")
    page.wait_for_url("**dim=n=4**")
    expect(page.locator(FIELD)).to_be_focused()


def test_arrows_leave_a_loop_by_any_value(driver, server, page, tmp_path):
    body = graph(
        [node("Add", "state kept", "next", "add"), node("Identity", "go", "go_on", "keep")],
        [port("i", (), INT64), port("go", (), BOOL), "state", "kept"],
        "go_on next kept",
    )
    nodes = [
        node("Relu", "x", "a", "before"),
        node("Loop", ["trips", "", "a", "a"], "b unread", "loop", body=body),
        node("Neg", "b", "y", "after"),
    ]
    open_model(driver, server, model(nodes, initializers=[tensor("trips", 3, np.int64)]), tmp_path)
    driver.follow("open=n:loop")
    page.focus("#canvas")
    for start in ("v:kept", "v:go_on", "v:i"):
        for arrow, end in (("ArrowDown", "v:y"), ("ArrowUp", "v:x")):
            page.evaluate("key => viewer.select(key)", start)
            assert press(driver, *[arrow] * 5) == end, (start, arrow)


def test_saved_tables_equal_the_command_s_and_polling_changes_nothing(driver, page, tmp_path):
    path = save(nested(), tmp_path)
    with running_server(path) as server:
        (listed,) = page.request.get(f"{server.url}api/models").json()["models"]
        driver.open(urljoin(server.url, listed["url"]))
        driver.wait_for_shapes()
        wait_for_index(driver)
        page.evaluate("""() => {
            window.changes = 0;
            const everything = { subtree: true, childList: true, attributes: true };
            new MutationObserver(() => changes++).observe(document.getElementById("file-note"), everything);
        }""")
        for _ in range(2):
            with page.expect_response("**/revision*"):
                pass
        assert page.evaluate("changes") == 0

        for name, column in (("size", "Bytes"), ("weights", "File bytes"), ("nodes", "Own MACs")):
            driver.follow(f"panel={name}")
            tab = page.locator(f"#answers-{name}[data-state=ready]")
            with page.expect_download() as saving:
                tab.get_by_role("button", name="Save CSV").click()
            assert saving.value.suggested_filename == f"model-{name}.csv"
            rows = csv.DictReader(io.StringIO(saving.value.path().read_text("utf-8-sig")))
            printed = [row[column.lower().replace(" ", "_")] for row in table(path, name)]
            assert sorted(row[column] for row in rows) == sorted(printed)
        page.goto("about:blank")
