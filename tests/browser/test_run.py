"""The Run tab."""

import numpy as np
from playwright.sync_api import expect

from tests.build import model, node, port, save, tensor
from tests.serving import running_server
from tests.web.test_run_routes import endless

SLOW = 60_000


def start(driver, name="Run"):
    driver.page.wait_for_selector("#answers-run[data-state=ready]", timeout=SLOW)
    driver.page.get_by_role("button", name=name, exact=True).click()


def open_options(driver):
    driver.page.locator("[aria-controls=run-options][aria-expanded=false]").click(timeout=SLOW)


def test_a_dropped_input_its_first_nan_real_shapes_and_values(driver, server, tmp_path):
    nodes = [node("Neg", "x", "t", "neg"), node("Log", "t", "u", "planted"), node("Relu", "u", "y", "relu")]
    driver.open_file(server, save(model(nodes, [port("x", ["rows", 2])]), tmp_path))
    page, found = driver.page, driver.page.get_by_label("What the run found")
    np.save(given := tmp_path / "given.npy", np.full((37, 2), 1.25, np.float32))
    driver.drop(given)
    start(driver)
    expect(found).to_contain_text("74 of 74 elements are NaN", timeout=SLOW)
    page.wait_for_url("**sel=n:planted**")
    expect(page.locator("#run-note")).to_have_text("Shapes are from the run")
    assert "[37, 2]" in str(driver.scene["labels"])

    page.get_by_role("row", name="t float32").click()
    expect(page.locator("#side")).to_contain_text("from the run")
    driver.view_values()
    expect(page.locator("dialog[open]")).to_contain_text("-1.25", timeout=SLOW)
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Close the run").click()
    expect(page.locator("#run-note")).to_have_count(0)
    assert "[rows, 2]" in str(driver.scene["labels"])


def test_a_failure_selects_its_node_and_other_sizes_end_the_run(driver, server, tmp_path):
    nodes = [node("Relu", "x", "t", "relu"), node("Add", "t w", "y", "misfit")]
    proto = model(nodes, [port("x", ["n"])], initializers=[tensor("w", [1, 2, 3])])
    driver.open_file(server, save(proto, tmp_path))
    driver.follow("panel=run&dim=n=16")
    page, found = driver.page, driver.page.get_by_label("What the run found")
    start(driver)
    expect(found.locator("[data-tone=error]")).to_contain_text("float32[16]", timeout=SLOW)
    page.wait_for_url("**sel=n:misfit**")
    driver.follow("panel=run&dim=n=3")
    expect(page.locator(".run-notice")).to_contain_text("have changed", timeout=SLOW)
    start(driver)
    expect(found).to_contain_text("No NaN and no infinity", timeout=SLOW)


def test_cancel(driver, server, tmp_path):
    driver.open_file(server, save(endless(), tmp_path))
    driver.follow("panel=run")
    start(driver)
    expect(driver.page.get_by_role("progressbar")).to_be_visible()
    start(driver, "Cancel")
    expect(driver.page.locator(".run-notice")).to_contain_text("cancelled")


def test_two_models_show_where_they_diverge(driver, tmp_path):
    nodes = [node("Relu", "x", "t", "relu"), node("Mul", "t w", "u", "scale"), node("Neg", "u", "y", "neg")]
    old, new = (save(model(nodes, initializers=[tensor("w", w)]), tmp_path, f"{w}.onnx") for w in (4, 5))
    with running_server(old, new, options=("--no-browser", "--compare")) as server:
        driver.open(server.address + "#v=1&panel=run")
        page = driver.page
        start(driver, "Run both")
        expect(page.get_by_label("What the run found")).to_contain_text("relative error 0.25", timeout=SLOW)
        page.wait_for_url("**sel=n:scale**")
        expect(page.locator("#stage")).to_contain_text("Own error")
        page.get_by_role("button", name="Values", exact=True).click()
        page.get_by_role("button", name="View old").click()
        expect(page.locator("dialog[open]")).to_contain_text("of the old model", timeout=SLOW)
        page.goto("about:blank")


def test_no_green_tick_when_no_node_ran_or_an_output_was_not_compared(driver, tmp_path):
    old = save(model([node("Neg", "x", "y", "neg")]), tmp_path, "old.onnx")
    new = save(model([node("MatMul", "x x", "y", "misfit")]), tmp_path, "new.onnx")
    with running_server(old, new, options=("--no-browser", "--compare")) as server:
        driver.open(server.address + "#v=1&panel=run")
        start(driver, "Run both")
        found = driver.page.get_by_label("What the run found")
        expect(found).to_contain_text("Not established: 1 of 1 output could not be compared", timeout=SLOW)
        expect(found.locator("[data-tone=fine]")).to_have_count(0)
        driver.page.goto("about:blank")


def test_a_difference_on_varied_inputs_shows_the_values_of_those(driver, tmp_path):
    inputs = [port("x", [64])]
    old, new = (
        save(model([node(op, "x", "y", "last")], inputs), tmp_path, f"{op}.onnx") for op in ("Relu", "Abs")
    )
    with running_server(old, new, options=("--no-browser", "--compare")) as server:
        driver.open(server.address + "#v=1&panel=run")
        start(driver, "Run both")
        page, found = driver.page, driver.page.get_by_label("What the run found")
        expect(found).to_contain_text("Different: 1 of 1 output", timeout=SLOW)
        expect(found.locator("[data-tone=fine]")).to_have_count(0)
        page.get_by_role("button", name="Values", exact=True).click()
        page.get_by_role("button", name="View old").click()
        expect(page.locator("dialog[open]")).to_contain_text("from the run of the old model", timeout=SLOW)
        page.goto("about:blank")


def test_an_equal_verdict_names_a_dim_that_the_new_model_fixes(driver, tmp_path):
    old, new = (
        save(model([node("Neg", "x", "y", "neg")], [port("x", [dim, 4])]), tmp_path, f"{dim}.onnx")
        for dim in ("N", 1)
    )
    with running_server(old, new, options=("--no-browser", "--compare")) as server:
        driver.open(server.address + "#v=1&panel=run")
        start(driver, "Run both")
        found = driver.page.get_by_label("What the run found")
        expect(found.locator("[data-tone=fine]").first).to_contain_text("Only size 1 was", timeout=SLOW)
        driver.page.goto("about:blank")
