"""A real Chromium. Any error in a page's console fails the test."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.driver import Driver
from tests.serving import TOKEN, running_server
from viewer.web.credentials import cookie_for
from viewer.web.peer import tells_accounts

# The default of five seconds is too short for a worker to start on a busy machine.
expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    # Without one on the PATH, Playwright uses the Chromium that it installed.
    found = filter(None, map(shutil.which, ["chromium-headless-shell", "chromium", "chromium-browser"]))
    executable = os.environ.get("CHROMIUM") or next(found, None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=executable, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )


@pytest.fixture(scope="package")
def server():
    with running_server() as running:
        yield running


@pytest.fixture
def new_driver(browser):
    """Opens a browser that shares nothing with the others. Takes Playwright's context options.

    Unless told otherwise, it is signed in to every server that has the tests' token.
    """
    drivers = []

    def opened(*, signed_in=True, **options):
        defaults = {"viewport": {"width": 1400, "height": 900}, "reduced_motion": "reduce"}
        drivers.append(Driver(browser.new_context(**defaults | options).new_page()))
        if signed_in:
            name, value = cookie_for(TOKEN, os.geteuid() if tells_accounts() else None)
            drivers[-1].page.context.add_cookies([{"name": name, "value": value, "url": "http://127.0.0.1/"}])
        return drivers[-1]

    yield opened
    errors = [error for driver in drivers for error in driver.errors]
    for driver in drivers:
        driver.page.context.close()
    assert errors == []


@pytest.fixture
def driver(new_driver):
    return new_driver()


@pytest.fixture
def page(driver):
    return driver.page
