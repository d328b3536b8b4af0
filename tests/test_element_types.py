"""Types that NumPy lacks, with whichever onnx is installed: scripts/test-lowest has one without float6."""

import json

import numpy as np
import pytest
from onnx import TensorProto

from tests.build import model, node, port, save
from tests.serving import run_viewer
from viewer.formats.onnx.types import onnx_knows

INT2, FLOAT6 = 26, 27
lacks_float6 = pytest.mark.skipif(onnx_knows("float6_e2m3fn"), reason="needs an onnx without float6")


def casting(folder, number, raw, count, name="m.onnx"):
    weight = TensorProto(name="w", dims=[count], data_type=number, raw_data=raw)
    nodes = [node("Cast", "w", "y", to=TensorProto.FLOAT), node("Identity", "x", "z")]
    ports = [port("x", [count], number)], [port("y", [count]), port("z", [count], number)]
    return save(
        model(nodes, *ports, [weight], opsets={"": {INT2: 25, FLOAT6: 28}.get(number, 21)}), folder, name
    )


@pytest.mark.parametrize(("number", "raw"), [(TensorProto.BFLOAT16, b"\x80\x3f\x00\xc0"), (22, b"\xe1")])
def test_elements_are_numbers_and_not_bit_patterns(tmp_path, number, raw):
    exported = json.loads(run_viewer("export", casting(tmp_path, number, raw, 2), "-o", "-").stdout)
    assert exported["graphs"][0]["initializers"][0]["elements"] == [1, -2]


def test_int2_is_checked_and_compared(tmp_path):
    old, new = (casting(tmp_path, INT2, bytes([byte]) * 100, 400, f"{byte}.onnx") for byte in (0b01, 0b10))
    checked = json.loads(run_viewer("check", old, "--weights", "--json").stdout)
    assert "type-conflict" not in [each["rule"] for each in checked["findings"]]
    [changed] = json.loads(run_viewer("diff", old, new, "--json").stdout)["weights_changed"]
    assert (changed["differing"], changed["max_difference"]) == (100, 3)  # 1 became -2.


def test_float6_is_read_whether_or_not_onnx_knows_it(tmp_path):
    old, new = (casting(tmp_path, FLOAT6, bytes([byte, 0, 0]), 4, f"{byte}.onnx") for byte in (8, 16))
    assert "bug" not in run_viewer("check", old, "--weights").stderr
    [changed] = json.loads(run_viewer("diff", old, new, "--json").stdout)["weights_changed"]
    assert (changed["differing"], changed["max_difference"]) == (1, 1)  # 1.0 became 2.0.


@lacks_float6
@pytest.mark.parametrize("command", ["run", "profile", "edit --simplify -o OUT"])
def test_a_type_that_onnx_lacks_is_named(tmp_path, command):
    first, *flags = command.replace("OUT", str(tmp_path / "out.onnx")).split()
    done = run_viewer(first, casting(tmp_path, FLOAT6, b"abc", 4), *flags)
    assert (done.returncode, "uses float6_e2m3fn, which onnx" in done.stderr) == (2, True), done.stderr
    assert "--upgrade onnx" in done.stderr


def test_bfloat16_goes_through_a_run(tmp_path):
    path = casting(tmp_path, TensorProto.BFLOAT16, b"\x80\x3f\x00\xc0", 2)
    done = run_viewer("run", path, "-o", tmp_path / "out.npz")
    assert done.returncode == 0, done.stderr
    assert np.load(tmp_path / "out.npz")["y"].tolist() == [1, -2]
