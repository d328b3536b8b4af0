import json

import onnx
import pytest

from bench.edits import are_same, outputs_of
from tests import build
from viewer.edit.changes import apply_edits, read_edits
from viewer.edit.changes.change import EditReport
from viewer.edit.save import save
from viewer.formats.onnx import read


@pytest.fixture
def fix(tmp_path):
    """Edits a model, requires ONNX Runtime to give the same outputs, and returns the result."""

    def fixed(model, edit, *, runs=True, **fields):
        path = build.save(model, tmp_path) if isinstance(model, onnx.ModelProto) else model
        fixed.report, fixed.path = EditReport(), tmp_path / "edited.onnx"
        edits = read_edits(json.dumps([{"edit": edit, **fields}]))
        save(apply_edits(read(path), edits, fixed.report), fixed.path)
        assert not runs or are_same(outputs_of(path), outputs_of(fixed.path), 1e-5)
        return onnx.load(fixed.path, load_external_data=False)

    return fixed
