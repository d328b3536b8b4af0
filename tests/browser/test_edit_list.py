"""The list of edits in the page: from the first edit to the downloaded file."""

import shlex

import onnx
import pytest
from playwright.sync_api import expect

from tests.browser.finding import search, wait_for_index
from tests.build import model, node, port, save, tensor
from tests.serving import run_viewer, running_server

_MARKED = """async () => {
    const { badgesShown } = await import("viewer/overlay/badges");
    return [...badgesShown(viewer)].filter(([, badges]) => badges.some(({ tone }) => tone === "changed"))
        .map(([at]) => viewer.stage.picture.scene.boxes[at].key);
}"""


def chain(first="Relu", name="first"):
    nodes = [node(first, "x", "a", name), node("Neg", "a", "b", "neg"), node("Add", "b a", "y", "add")]
    return model(nodes, [port("x", (2, 3))], [port("y", (2, 3))])


def add(driver, **edit):
    driver.page.evaluate("async edit => (await import('viewer/edit/list')).add(edit)", edit)


def fill_form(driver, key, title, typed, chosen=None):
    driver.click(key)
    driver.page.locator(f'#inspector .ins[data-key="{key}"] .ins-edit').click()
    editor = driver.page.locator("#editor")
    editor.get_by_role("button", name=title, exact=True).click()
    for label, option in (chosen or {}).items():
        editor.get_by_label(label, exact=True).select_option(option)
    for label, text in typed.items():
        editor.get_by_label(label, exact=True).fill(text)
    editor.get_by_role("button", name="Apply").click()


def operators(driver):
    return [box["title"] for box in driver.boxes(kind="node")]


def test_insert_rewire_undo_and_download(new_driver, tmp_path, monkeypatch):
    path = save(chain(), tmp_path)
    original = path.read_bytes()
    driver = new_driver(permissions=["clipboard-read", "clipboard-write"])
    page = driver.page
    card, rows = page.get_by_role("region", name="Edits"), page.locator("#edits li")
    with running_server(path) as server:
        driver.open(server.url)
        wait_for_index(driver)
        expect(card).to_have_count(0)
        assert not page.evaluate(
            "() => performance.getEntries().some(({ name }) => name.endsWith('edit.css'))"
        )

        fill_form(driver, "n:neg", "Insert a node after it", {"Operator": "Abs"})
        expect(rows).to_contain_text(["Abs"])
        assert operators(driver) == ["Relu", "Neg", "Abs", "Add"]
        assert search(driver, "op:Abs") and not search(driver, "")
        marked = page.evaluate(_MARKED)
        assert driver.boxes(title="Abs")[0]["key"] in marked and "n:first" not in marked
        fill_form(driver, "n:add", "Rewire an input", {"New value": "x"}, {"Input": "B: a"})
        expect(rows).to_have_count(2)
        fill_form(driver, "n:first", "Rewire an input", {"New value": "b"})
        expect(page.locator("#editor").get_by_role("alert")).to_contain_text("cycle")
        driver.forgive_refusals()
        expect(rows).to_have_count(2)

        driver.follow("sel=n:neg&at=n:neg,40,25,1.5")
        place = driver.on_screen(*driver.title_of("n:neg"))
        add(driver, edit="rename", old="n:neg", new="minus")
        assert driver.on_screen(*driver.title_of("n:minus")) == pytest.approx(place, abs=1)
        expect(page.locator("#inspector .ins")).to_have_attribute("data-key", "n:minus")
        assert driver.camera["zoom"] == 1.5
        page.reload()
        driver.wait()
        assert driver.state["selection"] == "n:minus" and driver.box("n:minus")
        page.focus("#canvas")
        for key, count in [("Control+z", 2), ("Control+z", 1), ("Control+Shift+z", 2)]:
            driver.press(key)
            expect(rows).to_have_count(count)
        assert driver.state["selection"] == "n:neg" and driver.box("n:neg")

        with page.expect_download(timeout=90_000) as started:
            card.get_by_role("button", name="Download").click()
        expect(card.get_by_role("status")).to_contain_text("The copy passes onnx's full check")
        downloaded = started.value.path().read_bytes()
        graph = onnx.load_from_string(downloaded).graph
        assert [each.op_type for each in graph.node] == ["Relu", "Neg", "Abs", "Add"]
        assert graph.node[3].input == [graph.node[2].output[0], "x"]

        def copied(label):
            card.get_by_role("button", name=label).click()
            expect(page.locator("#notices")).to_contain_text(label.split()[-1])
            return page.evaluate("() => navigator.clipboard.readText()")

        monkeypatch.chdir(tmp_path)
        exec(copied("Copy as Python"), {})
        assert (tmp_path / "model.edited.onnx").read_bytes() == downloaded
        program, *words = shlex.split(copied("Copy as command").replace("\\\n", ""))
        words[words.index("-o") + 1] = repeated = tmp_path / "repeated.onnx"
        assert program == "viewer" and run_viewer(*words, "--no-verify").returncode == 0
        assert repeated.read_bytes() == downloaded and path.read_bytes() == original

        card.get_by_role("button", name="Discard").click()
        expect(card).to_be_hidden()
        assert operators(driver) == ["Relu", "Neg", "Add"] and not page.evaluate(_MARKED)
        page.goto("about:blank")


def test_edits_follow_a_changed_file_and_a_cut_has_them(driver, tmp_path):
    path, page = save(chain(), tmp_path), driver.page
    card = page.get_by_role("region", name="Edits")
    with running_server(path) as server:
        driver.open(server.url)
        wait_for_index(driver)
        add(driver, edit="rename", old="n:first", new="start")
        add(driver, edit="rename", old="n:neg", new="minus")
        save(chain("Tanh"), tmp_path)
        page.wait_for_function("() => viewer.stage.picture.boxOf('n:start')?.title === 'Tanh'")

        save(chain(name="other"), tmp_path)
        expect(card).to_contain_text("no node, value or symbol named")
        page.reload()
        driver.wait()
        expect(card).to_contain_text("These edits are not applied.")
        expect(card.get_by_role("button", name="Download")).to_be_disabled()
        card.get_by_role("button", name="Remove edit 1").click()
        expect(card.get_by_role("listitem")).to_have_count(1)
        driver.click("n:minus")
        page.locator(".ins[data-key='n:minus']").get_by_role("button", name="Cut out").click()
        expect(page.locator("#edit-result")).to_contain_text("Cut out 1 node", timeout=60_000)
        assert [box["key"] for box in driver.boxes(kind="node")] == ["n:minus"]
        driver.forgive_refusals()
        page.goto("about:blank")


def test_a_refused_copy_can_be_downloaded_without_verification(driver, tmp_path):
    # The product is 1e8, which float16 cannot hold.
    nodes = [node("Add", "x w", "a"), node("Mul", "a a", "y")]
    path = save(model(nodes, "x", [port("y")], [tensor("w", 1e4)]), tmp_path)
    page = driver.page
    card = page.get_by_role("region", name="Edits")
    with running_server(path) as server:
        driver.open(server.url)
        add(driver, edit="convert_to_float16")
        card.get_by_role("button", name="Download").click()
        expect(card.get_by_role("status")).to_contain_text("Nothing was saved.", timeout=90_000)
        expect(card).not_to_contain_text("--no-verify")
        driver.forgive_refusals()
        with page.expect_download(timeout=90_000) as started:
            card.get_by_role("button", name="Download without verification").click()
        expect(card.get_by_role("status")).to_contain_text("Not verified")
        downloaded = started.value.path().read_bytes()
        (weight,) = onnx.load_from_string(downloaded).graph.initializer
        assert weight.data_type == onnx.TensorProto.FLOAT16
        page.goto("about:blank")
