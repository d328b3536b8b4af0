import subprocess
import sys
from importlib.metadata import version

from tests.models import real_model
from tests.serving import ROOT


def after_deferred_import(code, *arguments):
    start = "import sys; from viewer.workers.deferred import import_onnx; import_onnx()\n"
    command = [sys.executable, "-c", start + code, *map(str, arguments)]
    return subprocess.check_output(command, cwd=ROOT, text=True).strip()


def test_the_first_picture_needs_no_numpy():
    code = """
from pathlib import Path
from viewer.queries.viewing import scene
from viewer.queries.session import Session
print(b"Conv" in scene().answer(Session(Path(sys.argv[1]), False)), "numpy" in sys.modules)
"""
    assert after_deferred_import(code, real_model("resnet50")) == "True False"


def test_what_was_put_off_works_however_it_is_reached():
    code = """
import onnx
from onnx.numpy_helper import to_array
tensor = onnx.helper.make_tensor("t", onnx.TensorProto.BFLOAT16, [2], [1.5, -2])
text = onnx.serialization.registry.get("json").serialize_proto(tensor)
print(to_array(tensor).astype(float).tolist(), b'"name": "t"' in text, hasattr(onnx.compose, "absent"))
"""
    assert after_deferred_import(code) == "[1.5, -2.0] True False"


def test_onnx_knows_its_version_without_importlib_metadata():
    code = """
import importlib, onnx
print("importlib.metadata" in sys.modules, onnx.__version__, importlib.metadata.version("flask"))
"""
    assert after_deferred_import(code).split() == ["False", version("onnx"), version("flask")]


def test_a_function_of_a_stand_in_imports_its_module_when_it_is_called():
    code = """
from viewer.stand_ins import standing_in
with standing_in({"colorsys": ("rgb_to_hsv",)}):
    from colorsys import rgb_to_hsv
print("colorsys" in sys.modules, rgb_to_hsv(1.0, 0.0, 0.0), "colorsys" in sys.modules)
"""
    assert after_deferred_import(code) == "False (0.0, 1.0, 1.0) True"


def test_flatbuffers_imports_numpy_only_when_it_is_used():
    code = """
from viewer.formats.ort import import_flatbuffers
import_flatbuffers()
from flatbuffers import compat, encode
compat.import_numpy()
print("numpy" in sys.modules, encode.GetVectorAsNumpy("u1", b"abc", 2, 1).tolist())
"""
    assert after_deferred_import(code) == "False [98, 99]"
