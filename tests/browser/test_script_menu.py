import zipfile

import numpy as np
import onnx

from tests.browser.test_image_menu import choose
from tests.build import model, node, save, tensor
from tests.export.script.rebuilding import run_script


def test_the_export_menu_saves_a_script_with_its_weights(new_driver, server, tmp_path):
    made = model([node("Add", "x w", "y")], initializers=[tensor("w", np.ones((50, 2, 3)))])
    driver = new_driver()
    driver.open_file(server, save(made, tmp_path))
    with driver.page.expect_download() as saved:
        choose(driver.page, "Python script")
    assert saved.value.suggested_filename == "build_model.zip"
    with zipfile.ZipFile(saved.value.path()) as archive:
        archive.extractall(tmp_path)
    assert onnx.load(run_script(tmp_path / "build.py", tmp_path / "out.onnx")) == made
