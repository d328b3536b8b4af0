import json

import numpy as np
from onnx import helper
from playwright.sync_api import expect

from tests.browser.finding import open_model
from tests.build import model, node, port, tensor
from viewer.edit.changes import EDITS, read_edits

# What to type where a form's first values are not enough.
TYPED = {
    "Set attributes": {"alpha": "0.3"},
    "Insert a node": {"Operator": "Relu"},
    "Insert a node after it": {"Operator": "Relu"},
    "Replace with one operator": {"Operator": "com.example.Plugin", "New attributes": "scale:float=2"},
    "Rewire an input": {"New value": "x"},
    "Rewire a consumer": {"New value": "x"},
    "Set an input to a constant": {"Values": "2"},
    "Make it a constant": {"Value": "1"},
    "Fix dims": {"batch": "2"},
    "Rename a symbol": {"New name": "n"},
    "Convert the opset": {"Opset": "18"},
    "Set metadata": {"Key": "k"},
}


def small_model():
    nodes = [
        node("BatchNormalization", "x s s s s", "n", "norm"),
        node("LeakyRelu", "n", "a", "leaky", alpha=0.2),
        node("Sigmoid", "a", "g", "gate"),
        node("Mul", "a g", "b", "silu"),
        node("Add", "b w", "y", "add"),
    ]
    shape = ("batch", 2, 4, 4)
    weights = [tensor("s", [1, 2]), tensor("w", [0.5])]
    proto = model(nodes, [port("x", shape), port("s", (2,))], [port("y", shape)], weights, opsets={"": 17})
    helper.set_model_props(proto, {"author": "me"})
    return proto


def test_every_edit_but_join_has_a_form_that_the_schema_guides(driver, server, page, tmp_path):
    open_model(driver, server, small_model(), tmp_path)
    editor = page.locator("#editor")
    loaded = "performance.getEntriesByType('resource').some(({ name }) => name.includes('forms/editor'))"
    assert not page.evaluate(loaded)

    def button(name):
        return editor.get_by_role("button", name=name, exact=True)

    def field(label):
        return editor.get_by_label(label, exact=True)

    def start(key):
        page.evaluate("(key) => viewer.select(key)", key)
        page.locator(f'#inspector .ins[data-key="{key}"] .ins-edit').click()
        expect(editor.locator("li button").first).to_be_focused()

    sent = []

    def refuse(route):
        sent.extend(route.request.post_data_json["edits"])
        route.fulfill(status=422, json={"error": {"code": "bad_edit", "message": "Held back."}})

    page.route("**/drafts", refuse)
    tried = set()
    for key in ("", "n:leaky", "n:silu", "v:x", "v:w", "v:y"):
        start(key)
        for title in editor.locator("li button").all_inner_texts():
            if title in tried:
                continue
            tried.add(title)
            button(title).click()
            for label, text in TYPED.get(title, {}).items():
                field(label).fill(text)
            if title == "Change the element type":
                field("Element type").select_option("float16")
            button("Apply").click()
            expect(editor.get_by_role("alert"), title).to_have_text("Held back.")
            button("Cancel").click()
        page.keyboard.press("Escape")
    page.unroute("**/drafts")
    missing = set(EDITS) - set(map(type, read_edits(json.dumps(sent))))
    assert {each.__name__ for each in missing} == {"Join"}

    # By keyboard: a refusal keeps what was typed.
    start("v:b")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.keyboard.type("Ge")
    suggested = editor.locator("datalist option").evaluate_all("(all) => all.map((o) => o.value)")
    assert "Gemm" in suggested
    assert "Gelu" not in suggested  # It came with opset 20.
    field("Operator").fill("Softmax")
    expect(field("input")).to_have_value("b")
    expect(field("axis")).to_have_accessible_description(
        "int, default -1 Describes the dimension Softmax will be performed on."
    )
    field("axis").fill("last")
    page.keyboard.press("Enter")
    expect(editor.get_by_role("alert")).to_contain_text("takes a whole number", timeout=30_000)
    expect(field("axis")).to_have_value("last")
    field("axis").fill("1")
    page.keyboard.press("Enter")
    expect(editor).to_have_count(0, timeout=60_000)
    assert "Softmax" in json.dumps(driver.scene)

    np.save(tmp_path / "w.npy", np.float32([7.25]))
    start("v:w")
    button("Set the values").click()
    expect(field("Values")).to_have_value("[0.5]")
    field("Or a .npy file").set_input_files(tmp_path / "w.npy")
    button("Apply").click()
    expect(editor).to_have_count(0, timeout=60_000)
    expect(page.locator("#inspector")).to_contain_text("7.25")
    driver.forgive_refusals()
