"""Class labels, constants in calls, bundles and the fix for BatchNormalization, in the page."""

from playwright.sync_api import expect

from tests import build
from tests.browser.finding import search
from tests.decoders import decoder
from tests.edit.fixes.test_batch_norm import as_inputs, normed
from tests.inspector.details.panels import parsed
from tests.inspector.details.test_contents import CALLED, classifier

_ROWS = "() => viewer.stage.picture.scene.boxes.flatMap(box => box.rows ?? [])"


def test_a_label_finds_its_classifier(driver, server, page, tmp_path):
    driver.open_file(server, build.save(classifier(), tmp_path))
    for query, reason in (("siam", "class Siamese"), ("7300", "class 7300")):
        search(driver, query)
        expect(page.get_by_role("option")).to_have_count(1)
        expect(page.get_by_role("option")).to_contain_text(reason)


def test_a_box_shows_the_constant_that_its_call_passes(driver, server, page, tmp_path):
    driver.open_file(server, build.save(parsed(CALLED), tmp_path))
    for call, text in (("given", "= 2.5"), ("unset", "= 1.5")):
        driver.follow(f"root=n:{call}")
        rows = str(page.evaluate(_ROWS))
        assert text in rows
        assert "@a" not in rows


def test_the_bundle_follows_the_picture(driver, server, page, tmp_path):
    driver.open_file(server, build.save(decoder(), tmp_path))
    driver.follow("grouping=grouped&open=m:layers.0-7&sel=v:m0")
    bundle = page.locator("[data-section=bundle] .ins-link")
    expect(bundle).to_have_text(["m0", "m1", "m2"])
    driver.follow("grouping=flat&sel=v:m0")
    expect(bundle).to_have_count(0)
    driver.follow("grouping=grouped&open=m:layers.0-7&sel=v:m0")
    expect(bundle).to_have_text(["m0", "m1", "m2"])


def test_the_finding_folds_and_tells_of_the_removed_inputs(driver, server, page, tmp_path):
    proto = as_inputs(normed())
    proto.graph.node[1].name = "norm"
    driver.open_file(server, build.save(proto, tmp_path))
    driver.click("n:norm")
    page.get_by_role("button", name="Fold into the weights").click()
    result = page.locator("#edits")
    expect(result).to_contain_text("Folded 1 BatchNormalization node", timeout=60_000)
    result.get_by_role("button", name="Download").click()
    expect(result).to_contain_text("Verified.", timeout=60_000)
    expect(result).to_contain_text("Removed 5 initializers from the inputs")
