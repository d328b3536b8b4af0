import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.build import model, node, save, tensor
from tests.forms import zipped
from viewer.errors import ViewerError
from viewer.formats.onnx import read
from viewer.runtimes import libraries, runtime
from viewer.runtimes.materialise import model_file

WEIGHT = np.arange(3 * 4096, dtype=np.float32).reshape(3, 4096)


def weighted():
    nodes = [node("MatMul", "x w", "t"), node("Reshape", "t flat", "y")]
    return model(nodes, initializers=[tensor("w", WEIGHT), tensor("flat", [-1], np.int64)])


def as_text(folder):
    onnx.save(weighted(), folder / "model.textproto")
    return folder / "model.textproto"


def as_archive(folder):
    (folder / "model.zip").write_bytes(zipped({"model.onnx": weighted().SerializeToString()}))
    return folder / "model.zip"


def with_linked_data(folder):
    (folder / "snapshot").mkdir()
    path = folder / "snapshot/model.onnx"
    onnx.save(weighted(), path, save_as_external_data=True, location="data", size_threshold=0)
    path.with_name("data").rename(folder / "blob")
    path.with_name("data").symlink_to(folder / "blob")
    return path


@pytest.mark.parametrize("write", [as_text, as_archive, with_linked_data])
def test_any_form_runs_with_its_own_weights(write, tmp_path):
    x = np.ones((2, 3), np.float32)
    with model_file(read(write(tmp_path))) as path:
        (y,) = onnxruntime.InferenceSession(path).run(None, {"x": x})
    assert np.array_equal(y, (x @ WEIGHT).ravel())
    assert not path.parent.exists()


def test_an_ordinary_file_is_not_copied(tmp_path):
    original = save(weighted(), tmp_path)
    with model_file(read(original)) as path:
        assert path == original


def test_a_confined_models_link_out_of_its_folder_is_not_followed(tmp_path):
    with model_file(read(with_linked_data(tmp_path), confine=True)) as path:
        assert not onnx.numpy_helper.to_array(onnx.load(path).graph.initializer[0]).any()


def test_openvino_is_imported_without_its_telemetry(tmp_path):
    # A stand-in, so that a failure of this test sends nothing.
    (tmp_path / "openvino_telemetry.py").write_text("raise SystemExit('telemetry was imported')")
    code = (
        f"import sys; sys.path.insert(0, {str(tmp_path)!r}); "
        "from viewer.runtimes.libraries import import_runtime; import_runtime('openvino').Core()"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr == b""


def test_a_missing_runtime_names_its_install_command(monkeypatch):
    monkeypatch.setattr(runtime, "find_spec", lambda name: None)
    with pytest.raises(ViewerError, match="pip install openvino"):
        libraries.import_runtime("openvino")
