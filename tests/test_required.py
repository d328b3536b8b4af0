import pytest

from tests import models


@pytest.mark.parametrize(
    ("ci", "has_shared", "outcome"),
    [
        ("true", True, pytest.fail.Exception),
        ("true", False, pytest.skip.Exception),
        ("", True, pytest.skip.Exception),
    ],
)
def test_a_missing_model_fails_in_ci_unless_the_shared_folder_is_absent(
    monkeypatch, tmp_path, ci, has_shared, outcome
):
    shared = tmp_path if has_shared else tmp_path / "absent"
    monkeypatch.setenv("CI", ci)
    monkeypatch.setattr(models, "SHARED", shared)
    monkeypatch.setitem(models.LOCAL, "gone", shared / "gone.onnx")
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception)) as raised:
        models.real_model("gone")
    assert raised.type is outcome
