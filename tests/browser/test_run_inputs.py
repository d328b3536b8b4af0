"""The inputs that Run and Profile share, and what a result shows of its outputs."""

from playwright.sync_api import expect

from tests.browser.test_run import SLOW, start
from tests.build import save
from tests.run.compared import parsed
from tests.run.test_run_report import CLASSIFIER, MISFIT

DECODER = """(float[1, n, 4] x, float[1, n, 4] past_key, float[1, n, 4] past_value)
    => (y, present_key, present_value) {
    minus = Neg(x)  y = Log(minus)  present_key = Neg(past_key)  present_value = Neg(past_value) }"""


def test_rows_are_run_and_profiled_and_the_run_survives_a_reload(driver, server, tmp_path):
    driver.open_file(server, save(parsed(CLASSIFIER), tmp_path))
    page, found = driver.page, driver.page.get_by_label("What the run found")
    (rows := tmp_path / "rows.csv").write_text("a;b\n0,5;1\n20240102;0,125\n3;4\n")
    driver.follow("dim=n=7")
    page.wait_for_selector("body[data-shapes=refined] #sizes-button.sizes-set")
    driver.drop(rows)
    start(driver)
    named = found.get_by_label("The elements of named")
    expect(named.locator("th")).to_have_text(["cat", "dog"], timeout=SLOW)
    expect(named.locator(".run-best")).to_have_text(["2", "20240102", "8"])
    expect(found).to_contain_text("dog, cat, dog")

    page.get_by_role("tab", name="Profile").click()
    profile = page.locator("#answers-profile")
    profile.get_by_role("button", name="Profile here").click()
    expect(profile).to_contain_text("Ran on x float32[3, 2].", timeout=SLOW)
    expect(profile.locator(".profile-origin")).not_to_contain_text("7")

    page.get_by_role("tab", name="Run").click()
    page.reload()
    expect(named).to_contain_text("20240102", timeout=SLOW)
    expect(page.locator("#run-note")).to_be_visible()
    expect(page.locator(".run-status")).to_contain_text("To run on rows.csv again")

    driver.drop(rows)
    expect(page.locator(".run-notice")).to_contain_text("The inputs have changed")
    expect(found).to_be_hidden()
    expect(page.locator("#run-note")).to_have_count(0)


def test_a_kv_cache_is_one_row_and_the_outputs_show_their_nans(driver, server, tmp_path):
    driver.open_file(server, save(parsed(DECODER), tmp_path))
    page, found = driver.page, driver.page.get_by_label("What the run found")
    page.wait_for_selector("body[data-shapes=refined]")
    driver.follow("panel=run")
    start(driver)
    expect(found.locator(".run-nonfinite")).to_contain_text("NaN", timeout=SLOW)
    expect(found.locator("summary")).to_have_text(["KV cache, 2 tensors"] * 2)
    expect(found.get_by_title("past_key")).to_be_hidden()
    found.locator("summary").last.click()
    expect(found.get_by_title("past_key")).to_be_visible()

    page.locator("#sizes-button").click()
    form = page.locator("#sizes")
    expect(form.get_by_label("past_key")).to_be_hidden()
    form.get_by_text("KV cache, 2 tensors").click()
    form.get_by_label("past_key").fill("(1, 3, 4)")
    form.get_by_role("button", name="Apply").click()
    expect(page.locator("#sizes-button")).to_have_text("past_key = [1, 3, 4]", timeout=SLOW)


def test_a_failure_at_guessed_sizes_says_so_first(driver, server, tmp_path):
    driver.open_file(server, save(parsed(MISFIT), tmp_path))
    page, found = driver.page, driver.page.get_by_label("What the run found")
    page.wait_for_selector("body[data-shapes=refined]")
    driver.follow("panel=run")
    start(driver)
    expect(found.locator(".run-item").first).to_contain_text("The sizes were guessed", timeout=SLOW)
    expect(found.locator("[data-tone=error]")).to_have_count(0)
    found.get_by_role("button", name="Set the sizes").click()
    expect(page.locator("#sizes").get_by_label("Sizes")).to_be_focused()
