import json

import numpy as np

from tests.build import model, node, port, save, tensor
from tests.serving import run_viewer

CARD = '[data-section="usage"]'


def test_the_card_of_an_upload_and_of_standalone_html(new_driver, server, tmp_path):
    nodes = [node("Reshape", "x s", "rows"), node("Softmax", "rows", "y")]
    path = save(model(nodes, [port("x", ("n",))], initializers=[tensor("s", [-1, 8], np.int64)]), tmp_path)
    (config := tmp_path / "config.json").write_text(json.dumps({"id2label": {"0": "<b>cat</b>"}}))
    driver = new_driver(permissions=["clipboard-read", "clipboard-write"])
    page = driver.page

    def check_card():
        text = page.inner_text(CARD)
        assert all(each in text for each in ("A multiple of 8", "Softmax", "From config.json", "<b>cat</b>"))
        assert 'path = "model.onnx"' in page.text_content(CARD)

    driver.open(server.url + "?start", "empty")
    driver.drop(path, config)
    check_card()
    page.click(f'{CARD} [aria-label="Copy script"]')
    assert page.evaluate("navigator.clipboard.readText()").startswith("import numpy as np")

    driver.press("s")
    page.fill("#sizes .sizes-line:not([autofocus])", "n = 20")
    driver.press("Enter")
    page.wait_for_selector(".stage-note >> text=n = 16 or 24")

    assert run_viewer("export", path, "-o", tmp_path / "view.html").returncode == 0
    driver.open((tmp_path / "view.html").as_uri())
    check_card()
