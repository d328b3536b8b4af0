"""What is made from a private model is private."""

import os
import subprocess
import sys

import pytest

from tests.serving import run_viewer
from tests.small_models import with_external_weight

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes")


@pytest.mark.parametrize(("mode", "expected"), [(0o600, 0o600), (0o640, 0o640), (0o444, 0o644)])
def test_a_new_output_is_no_more_open_than_its_model(tmp_path, mode, expected):
    model = with_external_weight(tmp_path / "m.onnx", "w.bin")
    model.chmod(mode)
    (out := tmp_path / "out").mkdir()
    umask = os.umask(0o022)
    try:
        for command, name in [("edit", "e.onnx"), ("export", "b.py"), ("export", "m.json"), ("run", "r.npz")]:
            flags = ["--store-shapes", "--no-verify"] if command == "edit" else []
            done = run_viewer(command, model, "-o", out / name, *flags)
            assert done.returncode == 0, done.stderr
        subprocess.run([sys.executable, out / "b.py", out / "built.onnx"], check=True)
    finally:
        os.umask(umask)
    modes = {file.name: file.stat().st_mode & 0o777 for file in out.iterdir()}
    assert len(modes) == 8
    assert modes == dict.fromkeys(modes, expected)
