from onnx import helper

from tests.build import model, node, save
from tests.serving import running_server

TOKEN = "a-token-of-the-tests"


def test_the_dialog_shows_the_text_that_stays(new_driver, tmp_path):
    proto = model([node("Relu", "x", "y")])
    helper.set_metadata_props(proto, {"author": "<b>Ada</b>", "data": "/nfs/lovelace/set"})
    settings = {"data_dir": tmp_path / "data", "env": {"VIEWER_TOKEN": TOKEN}}
    with running_server(save(proto, tmp_path), **settings) as server:
        sender = new_driver(extra_http_headers={"Authorization": f"Bearer {TOKEN}"})
        sender.open(server.url)
        sender.page.click("#share-button")
        sender.page.wait_for_selector(".share-text >> text=data: (path left out)")
        assert "author: <b>Ada</b>" in sender.page.inner_text(".share-text")
        sender.page.get_by_label("Include stack traces").check()
        sender.page.wait_for_selector(".share-text >> text=data: /nfs/lovelace/set")
