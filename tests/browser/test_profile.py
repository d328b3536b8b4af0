"""The Profile tab."""

import onnx
from playwright.sync_api import expect

from tests.build import save
from tests.profile.profiled import SQUARE, parsed, runtime_profile
from tests.serving import eventually

CHAIN = "[first] a = Relu(x) [second] b = Sin(a) [third] y = Cos(b)"
ENDLESS = """
    k = Constant<value = int64 {1000000000000}>()  t = Constant<value = bool {1}>()
    y = Loop(k, t, x) <body = b (int64 i, bool c, float[4,4] v) => (bool d, float[4,4] w) {
        d = Identity(c)  w = Neg(v) }>
"""
FIGURES = """async () => {
  const { shown } = await import("viewer/overlay/painted");
  const { boxes } = viewer.stage.picture.scene;
  return Object.fromEntries([...shown.get(viewer).figures].map(([at, { text }]) => [boxes[at].key, text]));
}"""


def test_profiling_here_then_a_dropped_profile(driver, server, tmp_path):
    path, page = save(parsed(CHAIN), tmp_path), driver.page
    driver.open_file(server, path)
    driver.follow("panel=profile")
    tab = page.locator("#answers-profile")
    tab.get_by_role("button", name="Profile here").click()
    expect(tab).to_contain_text("mean of 10 runs", timeout=60_000)
    expect(tab).to_contain_text("of peak memory, measured. The estimate is 128 B")
    expect(page.get_by_label("Legend")).to_contain_text("Time per run")
    assert page.evaluate(FIGURES).keys() == {"n:first", "n:second", "n:third"}
    tab.get_by_role("gridcell", name="second").click()
    page.wait_for_url("**sel=n:second**")

    driver.drop(runtime_profile(path, tmp_path, [SQUARE] * 3))
    expect(tab).to_contain_text("mean of 2 runs")
    expect(tab).not_to_contain_text("peak memory")
    tab.get_by_role("button", name="Operators").click()
    expect(tab).to_contain_text("3 operators")
    expect(page.locator("#colour-by option:checked")).to_have_text("Time per run")
    page.get_by_label("Colour by").select_option("Operator family")
    expect(page.get_by_label("Legend")).to_be_hidden()
    expect(tab.get_by_label("Colour the graph")).not_to_be_checked()


def test_cancelling(driver, server, tmp_path):
    driver.open_file(server, save(parsed(ENDLESS), tmp_path))
    driver.follow("panel=profile")
    tab = driver.page.locator("#answers-profile")
    with driver.page.expect_response("**/tasks/*") as polled:
        tab.get_by_role("button", name="Profile here").click()
    expect(tab.get_by_label("Progress")).to_be_visible()
    with driver.page.expect_response(lambda response: response.request.method == "DELETE"):
        tab.get_by_role("button", name="Cancel").click()
    expect(tab.locator(".profile")).to_have_attribute("data-profile", "none")
    eventually(lambda: driver.page.request.get(polled.value.url).json()["state"] == "stopped")


def test_a_spreadsheets_file_and_json_told_from_a_model(driver, server, tmp_path):
    driver.open_file(server, save(parsed(CHAIN), tmp_path))
    page, tab = driver.page, driver.page.locator("#answers-profile")
    (file := tmp_path / "v.csv").write_text(
        "Node;ms;On\nfirst;1.250;npu\n<b>gone;3;cpu\nthird;7;cpu\n", "utf-16"
    )
    driver.drop(file)
    tab.get_by_role("button", name="Decimal point").click()
    driver.forgive_refusals()
    expect(tab).to_contain_text("1 name matched no single node: <b>gone")
    expect(page.get_by_label("Legend")).to_contain_text("ms")
    assert page.evaluate(FIGURES) == {"n:first": "1.25", "n:third": "7"}
    tab.get_by_label("Column", exact=True).select_option("On")
    expect(page.get_by_label("Legend")).to_contain_text("npu")

    (file := tmp_path / "v.json").write_text('{"second": 0.5}')
    driver.drop(file)
    expect(tab).to_contain_text("1 node matched")
    eventually(lambda: page.evaluate(FIGURES) == {"n:second": "0.5"})  # The colours follow the tab.

    onnx.save(parsed(CHAIN), tmp_path / "model.json")
    with page.expect_response("**/api/models?reuse") as uploaded:
        driver.drop(tmp_path / "model.json")
    assert uploaded.value.status == 201
