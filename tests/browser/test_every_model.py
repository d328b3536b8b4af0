from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from tests.models import REAL_MODELS, corpus, real_model
from tests.serving import running_server


def open_each(driver, paths):
    with running_server(*paths) as server:
        models = driver.page.request.get(f"{server.url}api/models").json()["models"]
        assert len(models) == len(paths)
        for model in models:
            driver.page.goto(urljoin(server.url, model["url"]))
            driver.page.wait_for_selector("body:not([data-state=loading])", timeout=90_000)
            assert driver.page.get_attribute("body", "data-state") == "ready", model
            expect(driver.page.locator("#inspector")).to_contain_text("IR version")
            assert driver.errors == [], model


def test_every_real_model_opens(driver):
    open_each(driver, [real_model(name) for name in REAL_MODELS])


def test_every_binary_corpus_model_opens(driver):
    paths = [case.values[0] for case in corpus("binary")]
    if paths == [None]:
        pytest.skip("../shared/corpus is absent")
    open_each(driver, paths)
