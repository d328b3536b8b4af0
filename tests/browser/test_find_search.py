import numpy as np
from playwright.sync_api import expect

from tests.browser.finding import marks, open_model, press, search, wait_for_index
from tests.build import model, node, port, tensor
from tests.ir.wired import bordered
from tests.models import real_model


def layered(count=12):
    nodes, last = [], "x"
    for layer in range(count):
        for name in ("attn/Softmax", "attn/Neg", "mlp/Relu", "mlp/Abs"):
            made = f"t{len(nodes)}"
            nodes.append(node(name.split("/")[1], last, made, f"/layers.{layer}/{name}"))
            last = made
    return model(nodes, outputs=last)


def test_three_actions_reach_the_softmax_of_layer_17(driver, server, page):
    import onnx

    path = real_model("llama32_dynamo")
    (wanted,) = (
        each.name
        for each in onnx.load(path, load_external_data=False).graph.node
        if each.op_type == "Softmax" and any("layers.17." in entry.value for entry in each.metadata_props)
    )
    driver.open_file(server, path)
    expect(page.get_by_role("search")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("layers.17 softmax")
    page.keyboard.press("Enter")
    expect(page.locator("#inspector")).to_contain_text(wanted, timeout=60_000)
    driver.wait()
    box = driver.box(f"n:{wanted}")
    assert driver.state["selection"] == box["key"]
    assert driver.in_sight(box["x"], box["y"])


def test_every_kind_of_term(driver, server, tmp_path, page):
    nodes = [
        node("Conv", "x kernel", "a", "conv", kernel_shape=[3, 3]),
        node("ConvTranspose", "a kernel", "b", "deconv", kernel_shape=[3, 3], strides=[2, 2]),
        node("LeakyRelu", "b", "secret", "leak", alpha=0.02),
        node("ArgMax", "secret", "d", "<b>pick", axis=1),
        node("Constant", [], "big", "huge", value=tensor("", [2**62 + 1, -1], np.int64)),
        node("Softmax", "secret", "e", "soft", axis=-1),
        node("Add", "e eps", "y", "sum"),
    ]
    weights = [tensor("kernel", np.zeros((8, 8, 3, 3))), tensor("eps", 1e-5)]
    open_model(driver, server, model(nodes, [port("x", ("batch", 8, 12, 12))], "y d big", weights), tmp_path)
    expected = {
        "CONV": "conv deconv",
        "op:Conv": "conv",
        "op:con": "conv deconv huge",
        "op:Add,Softmax": "soft sum",
        "op:/max$/": "<b>pick soft",
        "dtype:int64": "<b>pick huge",
        "dtype:i64 shape:21": "<b>pick",
        "shape:10": "conv",
        "shape:2": "huge",
        "shape:[8, 8, 3, 3]": "kernel",
        "shape:[8, 8]": "",
        "shape:8x*x12": "x",
        "attr:axis=1": "<b>pick",
        "attr:axis": "<b>pick soft",
        "attr:kernel_shape=3,3": "conv deconv",
        "attr:strides=[2, 2]": "deconv",
        "value:0.00001": "eps",
        "1e-5": "eps",
        "0.02": "leak",
        f"value:{2**62 + 1}": "huge",
        f"value:{2**62}": "",
        "secret": "leak",
        "/^s(um|oft)$/": "soft sum",
        "/conv/ op:ConvTranspose": "deconv",
        "conv nothing": "",
    }
    assert {query: set(search(driver, query)) for query in expected} == {
        query: set(names.split()) for query, names in expected.items()
    }
    search(driver, "attr:strides")
    expect(page.locator(".hit-why")).to_have_text("strides = [2, 2]")
    search(driver, "secret")
    assert press(driver, "Enter") == "v:secret"


def test_bad_and_endless_patterns_leave_the_page_working(driver, server, tmp_path, page):
    open_model(driver, server, model([node("Relu", "x", "y", "a" * 60 + "!")]), tmp_path)
    assert search(driver, "/(/") == []
    expect(page.locator("#left")).to_contain_text("not a regular expression")
    assert search(driver, "/^(a+)+$/") == []
    expect(page.locator("#left")).to_contain_text("takes too long: the limit is 2 s (VIEWER_SEARCH_SECONDS)")
    assert len(search(driver, "/a!$/")) == 1
    expect(driver.page.locator(".hit")).to_have_attribute("title", "a" * 60 + "!")


def test_stepping_marks_and_the_link(driver, new_driver, server, tmp_path, page):
    open_model(driver, server, layered(), tmp_path)
    driver.open(page.url.split("#")[0] + "#v=1&grouping=grouped&all=closed")
    assert search(driver, "layers.1 softmax") == ["Softmax"]
    assert search(driver, "/layers.3/mlp/Abs") == ["Abs"]
    assert search(driver, "op:Relu") == ["Relu"] * 12
    assert page.locator(".hit-module").all_inner_texts() == [f"layers.{at}.mlp" for at in range(12)]
    assert list(marks(driver)["hits"].values()) == [12]
    assert press(driver, "Shift+Enter") == "n:/layers.11/mlp/Relu"
    assert press(driver, "Enter", "Enter", "ArrowDown") == "n:/layers.2/mlp/Relu"
    assert marks(driver)["hits"]["n:/layers.2/mlp/Relu"] == 1
    assert page.evaluate("() => [...viewer.stage.marked.hits.values()].sort()") == [1, 2, 9]

    page.evaluate("() => viewer.store.flush()")
    other = new_driver()
    other.open(page.url)
    expect(other.page.locator(".find-count")).to_have_text("3 of 12")
    press(driver, "Escape")
    assert marks(driver)["hits"] == {}
    expect(page.locator("#left")).to_be_hidden()


def test_a_hit_inside_a_call_is_opened(driver, server, tmp_path, page):
    open_model(driver, server, bordered(), tmp_path)
    assert search(driver, "op:Abs") == ["second", "second"]
    page.locator(".hit").nth(1).click()
    driver.wait()
    assert driver.box(driver.state["selection"])["key"] == "n:again>n:second"


def test_long_lists_hold_only_what_is_in_sight(driver, server, tmp_path, page):
    open_model(driver, server, layered(500), tmp_path)
    assert len(search(driver, "op:Relu,Abs")) < 40
    press(driver, "Shift+Enter")
    expect(page.locator(".find-count")).to_have_text("1,000 of 1,000")
    expect(page.locator("#hits [aria-selected=true]")).to_be_in_viewport()
    assert page.locator(".hit").count() < 40


def test_the_outline_by_keyboard(driver, server, tmp_path, page):
    open_model(driver, server, layered(), tmp_path)
    press(driver, "t")
    tree = page.get_by_role("tree")
    expect(tree).to_be_focused()
    expect(tree.get_by_role("treeitem", expanded=False)).to_have_count(1)
    down_to_relu = ["Right", "Down", "Down", "Right", "Right", "Down", "Right", "Right"]
    assert press(driver, *(f"Arrow{way}" for way in down_to_relu), "Enter") == "n:/layers.1/mlp/Relu"
    active = page.locator("#" + tree.get_attribute("aria-activedescendant"))
    assert [active.get_attribute(f"aria-{name}") for name in ("level", "posinset", "setsize")] == [*"412"]

    page.evaluate("() => viewer.goTo('n:/layers.7/attn/Neg')")
    expect(tree.get_by_role("treeitem", selected=True)).to_have_attribute("title", "/layers.7/attn/Neg")
    page.evaluate("() => viewer.store.flush()")
    page.reload()
    wait_for_index(driver)
    expect(tree.get_by_role("treeitem", selected=True)).to_be_in_viewport()
