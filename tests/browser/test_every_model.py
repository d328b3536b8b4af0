from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from tests import build
from tests.forms import ARCHIVES, TEXT_FORMS, with_data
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


def test_corpus_files_of_the_other_forms_open(driver):
    paths = [case.values[0] for form in ("json", "text", "onnxtxt", "tensor") for case in corpus(form)[-2:]]
    if None in paths:
        pytest.skip("../shared/corpus is absent")
    open_each(driver, paths)


def test_other_forms_open_when_dropped(driver, server, tmp_path):
    plain = build.model([build.node("Relu", "x", "y", "relu")])
    files = {name: (write(plain).encode("utf-16"), "v:y") for name, write in TEXT_FORMS.items()}
    files |= {name: (pack(with_data()), "v:w") for name, pack in ARCHIVES.items()}
    files["tensor"] = build.tensor("w", [1.5, 2.5]).SerializeToString(), "v:w"
    for name, (content, key) in files.items():
        (tmp_path / name).write_bytes(content)
        driver.open(server.url, "empty")
        driver.drop(tmp_path / name)
        expect(driver.page.locator("#breadcrumb")).to_have_text(name)
        driver.wait()
        driver.follow(f"sel={key}")
        expect(driver.page.locator("#inspector")).to_contain_text("2.5" if key == "v:w" else "relu")
