"""An image and a WAV file as inputs, and values as tiles, a mask and audio."""

import numpy as np
import soundfile
from PIL import Image
from playwright.sync_api import expect

from tests.browser.test_run import SLOW, start
from tests.build import model, node, port, save


def test_dropped_media_are_seen_and_heard(driver, server, tmp_path):
    nodes = [node("Relu", "image", "maps", "relu"), node("Neg", "speech", "echo", "neg")]
    inputs = [port("image", [1, 3, 32, 64]), port("speech", [1, "samples"])]
    driver.open_file(server, save(model(nodes, inputs, "maps echo"), tmp_path))
    pixels = np.zeros((32, 64, 3), np.uint8)
    pixels[:, :16, 0] = pixels[:, 16:, 1] = 255
    Image.fromarray(pixels).save(tmp_path / "flag.png")
    soundfile.write(tmp_path / "tone.wav", np.sin(np.arange(160_000) / 9) / 2, 8000)
    page, sheet = driver.page, driver.page.locator("dialog[open]")
    driver.follow("panel=run")
    expect(page.get_by_text("Preprocessing")).to_be_hidden()
    driver.drop(tmp_path / "flag.png", tmp_path / "tone.wav")
    page.get_by_text("Preprocessing").click()
    page.locator("[name=channels]").select_option("bgr")
    start(driver)
    expect(page.locator("#answers-run")).to_contain_text("channels=bgr as set", timeout=SLOW)

    def view(name, button):
        page.get_by_role("row", name=f"{name} float32").first.click()
        expect(page.locator("#side")).to_contain_text(name)
        driver.view_values()
        sheet.get_by_role("button", name=button).click(timeout=SLOW)

    view("maps", "Tiles")
    expect(sheet.get_by_label("Show as")).to_have_text("NumbersTilesMask")
    expect(sheet.locator("figure")).to_have_count(3)
    sheet.get_by_role("button", name="Mask").click()
    expect(sheet.get_by_label("Classes").get_by_role("listitem")).to_have_text(["175.0%", "225.0%"])
    corner = "canvas => [...canvas.getContext('2d').getImageData(0, 0, 1, 1).data]"
    assert sheet.get_by_label("The input image").evaluate(corner) == [255, 0, 0, 255]
    page.keyboard.press("Escape")

    view("echo", "Audio")
    expect(sheet).to_contain_text("as the input has · 20.00 s")
    sheet.get_by_role("button", name="Play").click()
    sheet.get_by_role("button", name="Stop").click()
    expect(sheet.get_by_role("button", name="Play")).to_be_visible()
