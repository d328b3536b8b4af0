"""Remakes the manual's pictures. Run from the checkout: .venv/bin/python -m scripts.screenshots"""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.models import real_model
from tests.serving import running_server

IMAGES = Path(__file__).resolve().parents[1] / "docs/images"
SHOTS = {"overview": ("resnet50", "#v=1&sel=n:n0")}


def main() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, (model, fragment) in SHOTS.items():
            with running_server(real_model(model)) as server:
                page = browser.new_page(viewport={"width": 1280, "height": 720})
                page.goto(server.url + fragment)
                page.wait_for_selector("body[data-state=ready]")
                page.wait_for_load_state("networkidle")
                page.screenshot(path=IMAGES / f"{name}.png")


if __name__ == "__main__":
    main()
