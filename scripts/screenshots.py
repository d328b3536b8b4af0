"""Remakes the manual's pictures. Run from the checkout: .venv/bin/python -m scripts.screenshots [NAME...]"""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.driver import Driver
from tests.models import real_model
from tests.serving import running_server

IMAGES = Path(__file__).resolve().parents[1] / "docs/images"


def overview(driver: Driver) -> None:
    driver.click("m:encoder.layer.0.attention.self")


def treemap(driver: Driver) -> None:
    _open_tab(driver, "size")
    driver.press("i")


def findings(driver: Driver) -> None:
    _open_tab(driver, "findings")


def compare(driver: Driver) -> None:
    _open_tab(driver, "changes")
    driver.press("i", "n", "n", "n")


def run(driver: Driver) -> None:
    _open_tab(driver, "run", "sel=n:/encoder/layer.0/attention/self/Softmax")
    driver.page.get_by_role("button", name="Run", exact=True).click()
    driver.page.wait_for_selector("#answers-run [role=gridcell]", state="attached")


def tensor(driver: Driver) -> None:
    driver.follow("tensor=v:embeddings.position_embeddings.weight")
    driver.page.wait_for_selector("dialog.tensor td")


def _open_tab(driver: Driver, tab: str, *fields: str) -> None:
    driver.follow("&".join([f"panel={tab}", *fields]))
    driver.page.wait_for_selector(f"#answers-{tab}[data-state=ready]")


SHOTS: dict[Callable[[Driver], None], list[str]] = {
    overview: ["minilm"],
    treemap: ["kokoro"],
    findings: ["piper"],
    compare: ["minilm", "minilm_q8"],
    run: ["minilm"],
    tensor: ["minilm"],
}


def main(names: list[str]) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for stage, models in SHOTS.items():
            if names and stage.__name__ not in names:
                continue
            options = ["--no-browser", *(["--compare"] if len(models) == 2 else [])]
            with (
                running_server(*map(real_model, models), options=options) as server,
                browser.new_page(viewport={"width": 1440, "height": 800}) as page,
            ):
                page.set_default_timeout(120_000)
                driver = Driver(page)
                driver.open(server.address)
                driver.wait_for_shapes()
                stage(driver)
                page.mouse.move(0, 0)
                page.wait_for_load_state("networkidle")
                page.wait_for_timeout(2000)  # For the badges and statistics, which come last.
                page.screenshot(path=IMAGES / f"{stage.__name__}.png")


if __name__ == "__main__":
    main(sys.argv[1:])
