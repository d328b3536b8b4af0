"""The page's main path, in WebKit."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from tests.browser.main_path import visit, visit_a_model_its_link_and_its_standalone_html
from tests.platforms.webkit import IS_INSTALLED, running_webkit
from tests.promises.example import write_example
from tests.serving import running_server

pytestmark = pytest.mark.skipif(not IS_INSTALLED, reason="WebKitWebDriver or Xvfb is not on the PATH.")


@pytest.fixture
def webkit(tmp_path):
    with running_webkit(tmp_path) as running:
        yield running


def test_a_model_its_link_and_its_standalone_html(webkit, tmp_path):
    visit_a_model_its_link_and_its_standalone_html(webkit, tmp_path)


def test_the_layer_pickers_text_is_centred(webkit, tmp_path):
    write_example(path := tmp_path / "layers.onnx", is_new=True)
    with running_server(path) as server:
        visit(webkit, server.address + "#v=1&all=open&grouping=grouped")
        webkit.find(".picker select")
        box = webkit.value("document.querySelector('.picker select').getBoundingClientRect().toJSON()")
        picture = Image.open(io.BytesIO(base64.b64decode(webkit.ask("TakeScreenshot"))))
    grey = np.asarray(picture.convert("L").crop([box[side] for side in ("left", "top", "right", "bottom")]))
    rows = np.flatnonzero((grey[:, : grey.shape[1] // 2] < 128).any(axis=1))
    above, below = rows[0], len(grey) - 1 - rows[-1]
    assert abs(above - below) <= 2
