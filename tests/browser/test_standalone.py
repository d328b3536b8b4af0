import html
import json
import re
import subprocess
import sys
import zlib
from base64 import b64decode

import numpy as np
import pytest
from onnx import helper, numpy_helper
from playwright.sync_api import expect

from tests.build import model, node, save
from tests.models import real_model
from viewer.formats.onnx import read
from viewer.ir import Keys
from viewer.queries.standalone import build_html

MARKUP = "</script><!--<script>alert(1)</script><img src=x onerror=alert(1)></title>{{7*7}}"
WEIGHT = np.arange(1000, 1400, dtype="float32").reshape(20, 20) + 0.5


def export(path, folder, *flags):
    output = folder / "view.html"
    subprocess.run([sys.executable, "-m", "viewer", "export", path, "-o", output, *flags], check=True)
    return output


def page_of(path, **options):
    output = path.with_suffix(".html")
    output.write_bytes(build_html(read(path), **options))
    return output


def unpacked(page):
    text = page.read_bytes()
    chunks = re.findall(rb'id="chunk-(?!modules)[^"]+">([^<]*)<', text)
    return text + b"".join(zlib.decompress(b64decode(chunk)) for chunk in chunks)


@pytest.fixture
def offline(new_driver):
    driver = new_driver(offline=True)
    driver.page.on("dialog", lambda dialog: driver.errors.append(dialog.message))
    driver.page.on("request", lambda asked: asked.url.startswith("http") and driver.errors.append(asked.url))
    return driver


@pytest.fixture
def weighted(tmp_path):
    proto = model([node("MatMul", ["x", "w"], "y", "product")])
    proto.graph.initializer.append(numpy_helper.from_array(WEIGHT, "w"))
    proto.graph.initializer.append(numpy_helper.from_array(np.float32([1234.5, 2, 3]), "bias"))
    trace = 'File "/home/someone/net.py", line 3, in forward\n    return x @ w'
    proto.graph.node[0].metadata_props.add(key="pkg.torch.onnx.stack_trace", value=trace)
    return save(proto, tmp_path)


def test_a_language_model_is_small_and_works_with_the_network_off(offline, tmp_path):
    path = real_model("llama32_dynamo")
    output, page = export(path, tmp_path), offline.page
    assert output.stat().st_size < 3_000_000
    offline.open(output.as_uri())
    picker = next(box["picker"] for box in offline.scene["boxes"] if "picker" in box)
    offline.press("]")
    assert offline.box(picker["keys"][1])
    group = offline.boxes(toggle="open")[-1]["key"]
    offline.click_toggle(group)
    assert offline.state["root"] == group
    page.go_back()
    offline.wait()
    assert offline.state["root"] == ""
    offline.press("g")
    assert offline.scene["flat"]

    last = [each for each in read(path).model.main.nodes if each.op_type == "MatMul"][-9]
    offline.follow(f"open=m:model&sel=n:{last.name}&at=m:model,0,0,1")
    expect(page.locator(".ins-title")).to_have_text("MatMul")
    page.wait_for_function("key => viewer.stage.picture.boxOf(key)", arg=f"n:{last.name}")
    assert offline.in_sight(*offline.title_of(f"n:{last.name}"))
    offline.press("u")
    assert offline.state["trace"] == ["up", f"n:{last.name}"]
    for absent in ("Only this", "Export", "Share", "Try a size", "Open another model"):
        expect(page.get_by_role("button", name=absent)).to_have_count(0)
    offline.press("/")
    page.keyboard.type(f"/^{last.name}$/")
    expect(page.locator("#left")).to_contain_text(last.name)


def test_every_subgraph_can_be_entered(offline, tmp_path):
    source = read(real_model("silero_vad"))
    output = tmp_path / "view.html"
    output.write_bytes(build_html(source))
    offline.open(output.as_uri())
    keys = [Keys(source.model).of(graph) or "g:" for graph in source.model.graphs]
    roots = (
        "keys => Promise.all(keys.map(async root => (await viewer.backend.scene({root})).view.root ?? ''))"
    )
    assert offline.page.evaluate(roots, keys) == keys
    offline.page.get_by_role("button", name="else: sr != 16000").click()
    offline.wait()
    assert offline.state["root"] == "g:If_0@else_branch"
    offline.press("a")
    assert offline.state["root"] == "g:If_0@then_branch"


def test_a_function_is_entered_through_its_call(offline, tmp_path):
    opsets = [helper.make_opsetid("", 18)]
    body = [node("Neg", "a", "b", "inner"), node("Abs", "b", "c", "last")]
    proto = model([node("Relu", "x", "r"), node("Relu", "r", "s"), node("Relu", "s", "t")], "x", "y")
    proto.graph.node.append(helper.make_node("Block", ["t"], ["y"], "call", domain="local"))
    proto.functions.append(helper.make_function("local", "Block", ["a"], ["c"], body, opsets))
    offline.open(page_of(save(proto, tmp_path)).as_uri())
    offline.click_toggle("n:call")
    offline.click("n:call>n:inner")
    assert offline.state["root"] == "n:call"
    expect(offline.page.locator(".ins-title")).to_have_text("Neg")


@pytest.mark.parametrize("sandbox", ["", 'sandbox="allow-scripts"'])
def test_it_works_in_a_frame_that_has_no_address(offline, weighted, sandbox):
    text = html.escape(page_of(weighted, fragment="#v=1&sel=n:product").read_text("utf-8"))
    offline.page.set_content(f'<iframe {sandbox} width="1200" height="700" srcdoc="{text}"></iframe>')
    frame = offline.page.frame_locator("iframe")
    expect(frame.locator(".ins-title")).to_have_text("MatMul")
    frame.locator("[data-section=inputs]").get_by_text("w", exact=True).click()
    expect(frame.locator(".ins-kind")).to_contain_text("Initializer")


def test_markup_stays_text(offline, tmp_path):
    proto = model([node("Neg", "x", [MARKUP], MARKUP)], "x", [MARKUP], name=MARKUP)
    proto.doc_string = proto.graph.doc_string = proto.graph.node[0].doc_string = proto.producer_name = MARKUP
    helper.set_model_props(proto, {MARKUP: MARKUP})
    output = page_of(save(proto, tmp_path), name=MARKUP, fragment=f"#{MARKUP}")
    assert b"<script>alert" not in output.read_bytes()
    offline.open(output.as_uri())
    assert offline.page.title().startswith(MARKUP)
    offline.click(offline.boxes(kind="node")[0]["key"])
    expect(offline.page.locator(".ins-header .ins-name")).to_contain_text(MARKUP)
    expect(offline.page.locator(".ins img, .ins script, img[src=x]")).to_have_count(0)


def test_long_lists_continue(offline, tmp_path):
    proto = model([node("Sum", ["x"] * 300, "y", "sum")])
    offline.open(page_of(save(proto, tmp_path)).as_uri() + "#v=1&sel=n:sum")
    more = offline.page.locator("[data-section=inputs] .ins-more")
    more.click()
    expect(more).to_contain_text("88")


def test_weights_and_traces_leave_only_when_asked(offline, weighted, tmp_path):
    secrets = b"1234.5", WEIGHT.tobytes(), b"/home/someone"
    plain = unpacked(page_of(weighted))
    assert not [secret for secret in (*secrets, str(tmp_path).encode()) if secret in plain]
    output = export(weighted, tmp_path, "--weights", "--traces")
    assert not [secret for secret in secrets if secret not in unpacked(output)]
    offline.open(output.as_uri() + "#v=1&sel=v:w")
    with offline.page.expect_download() as download:
        offline.page.get_by_role("button", name="Save .npy").first.click()
    assert np.array_equal(np.load(download.value.path()), WEIGHT)


def test_the_export_menu_saves_the_current_view(driver, offline, server, weighted, tmp_path):
    driver.open_file(server, weighted)
    driver.click("n:product")
    driver.press("h")
    driver.page.get_by_role("button", name="Export").click()
    with driver.page.expect_download() as download:
        driver.page.get_by_role("menuitem", name="Standalone HTML", exact=True).click()
    download.value.save_as(tmp_path / "saved.html")
    offline.open((tmp_path / "saved.html").as_uri())
    assert offline.state["selection"] == "n:product"
    assert json.dumps(offline.scene["boxes"]) == json.dumps(driver.scene["boxes"])
