import json

import pytest

from tests.models import corpus
from viewer.errors import ViewerError
from viewer.formats.onnx import read
from viewer.queries import cost, exports, viewing
from viewer.queries.session import Session


@pytest.mark.parametrize("path", corpus("binary", "json", "text", "onnxtxt", "tensor"))
def test_every_file_has_a_summary_an_export_and_a_picture(path):
    session = Session(path, False)
    assert json.loads(cost.summary(as_json=True).answer(session))["file"] == path.name
    main = json.loads(exports.model_json().answer(session))["graphs"][0]
    assert bool(json.loads(viewing.scene().answer(session))["boxes"]) == bool(main["nodes"] or main["values"])


@pytest.mark.parametrize("path", corpus("ort"))
def test_ort_files_are_not_read_as_onnx(path):
    with pytest.raises(ViewerError, match="works only on ONNX models"):
        read(path)
