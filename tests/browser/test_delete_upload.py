"""The question before an upload with share links is deleted."""

import shutil

from playwright.sync_api import expect

from tests.promises.editions import EDITIONS
from tests.serving import running_server


def test_the_links_are_listed_and_revoked_unless_unchecked(driver, page, tmp_path):
    with running_server(data_dir=shutil.copytree(EDITIONS[0] / "store", tmp_path / "data")) as server:
        driver.open(server.url, "empty")
        delete = page.get_by_role("button", name="Delete the uploaded copy of new.onnx")
        dialog, links = page.get_by_role("dialog"), page.locator("#start .share-links li")
        delete.click()
        expect(dialog.get_by_role("checkbox", checked=True)).to_have_count(3)
        expect(dialog).to_contain_text("did not record its upload")
        page.keyboard.press("Escape")
        expect(dialog).to_have_count(0)
        delete.click()
        dialog.get_by_role("checkbox", name="Größe?").uncheck()
        dialog.get_by_role("button", name="Delete and revoke 2 links").click()
        expect(delete).to_have_count(0)
        expect(links).to_have_count(1)
        expect(links).to_contain_text("Größe?")
