"""Exports a model and runs its script in this process."""

import runpy
import sys
from unittest.mock import patch

from tests.build import save
from viewer.export.script import write_script
from viewer.formats.onnx import read


def run_script(script, output):
    with patch.object(sys, "argv", [str(script), str(output)]):
        runpy.run_path(str(script), run_name="__main__")
    return output


def rebuilt_file(path, folder):
    write_script(read(path), folder / "build.py")
    return run_script(folder / "build.py", folder / "rebuilt.onnx")


def script_of(proto, folder):
    """Fails unless the script gives the model back, bit for bit."""
    assert rebuilt_file(save(proto, folder), folder).read_bytes() == proto.SerializeToString()
    return (folder / "build.py").read_text(encoding="utf-8")
