"""Samples, typed values and saved values in the Run tab."""

import numpy as np
from playwright.sync_api import expect

from tests.browser.test_run import SLOW, open_options, start
from tests.build import save
from tests.run.compared import parsed
from tests.run.test_run_samples import samples

MODEL = "(float[n, 3] x) => (float[n, 3] logits) { inner = Sqrt(x)  logits = Neg(inner) }"


def test_typed_values_samples_and_saved_values(driver, server, tmp_path):
    driver.open_file(server, save(parsed(MODEL), tmp_path))
    page, found = driver.page, driver.page.get_by_label("What the run found")
    page.wait_for_selector("body[data-shapes=refined]")
    driver.follow("panel=run")
    open_options(driver)
    typed = page.locator(".run-typed input").first
    typed.fill("x=9, 1, 4")
    start(driver)
    expect(found).to_contain_text("-3 to -1", timeout=SLOW)
    expect(found).to_contain_text("Top 3 of logits")
    open_options(driver)
    typed.fill("")

    data = samples(tmp_path / "data", a=[[1, 4, 9]], b=[[1, -1, 1]], c=[[4, 4, 4]])
    driver.drop(data)
    expect(page.locator(".run-file code")).to_have_text(["data/ (3 files)"])
    start(driver)
    expect(found).to_contain_text("3 samples: 1 with a failure", timeout=SLOW)
    expect(found).to_contain_text("the worst sample, data/b.npy")
    page.get_by_role("button", name="Remove data/").click()

    driver.drop(data / "a.npy", data / "c.npy")
    expect(page.locator(".run-file")).to_have_count(2)
    start(driver)
    expect(found).to_contain_text("2 samples", timeout=SLOW)
    for name in ("a.npy", "c.npy"):
        page.get_by_role("button", name=f"Remove {name}").click()

    x = np.array([[1, 4, 9]], "float32")
    np.savez(values := tmp_path / "values.npz", x=x, inner=x, logits=x, extra=x)
    driver.drop(values)
    expect(page.locator(".run-file")).to_have_count(1)
    start(driver)
    expect(found).to_contain_text("Different: 1 of 1 output", timeout=SLOW)
    expect(found).to_contain_text("no value of the run matches: extra")
    expect(found).to_contain_text("Top 1 of logits differs")
    expect(page.locator("#legend")).to_contain_text("error")

    np.savez(values, x=x, result=-np.sqrt(x))
    driver.drop(values)
    expect(found).to_be_hidden()
    page.locator(".run-file select").select_option(label="values to compare with")
    start(driver)
    expect(found).to_contain_text("Equal: 1 output", timeout=SLOW)
