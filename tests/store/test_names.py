from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from viewer.errors import ViewerError
from viewer.store.names import relative_path


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("model.onnx", "model.onnx"),
        ("my folder/模型 (1).onnx", "my folder/模型 (1).onnx"),
        ("onnx::MatMul_864", "onnx::MatMul_864"),
        ("/folder/./m.onnx", "folder/m.onnx"),
        ("C:\\models\\m.onnx", "models/m.onnx"),
        ("a\x00b\n.onnx", "a_b_.onnx"),
    ],
)
def test_where_a_name_is_stored(name, stored):
    assert relative_path(name, windows=False) == PurePosixPath(stored)


@pytest.mark.parametrize(("name", "stored"), [("a:b", "a_b"), ("NUL.onnx", "_NUL.onnx"), (".. ", ".._")])
def test_names_that_windows_treats_specially(name, stored):
    assert relative_path(name, windows=True).name == stored


@pytest.mark.parametrize("name", ["", "/", "../m.onnx", "a\\..\\..\\m.onnx", "a/" * 40 + "m.onnx"])
def test_refused_names(name):
    with pytest.raises(ViewerError, match="relative path"):
        relative_path(name)


def test_long_names_fit_keep_their_extension_and_stay_apart():
    first, second = (relative_path("模" * 100 + middle + "型" * 100 + ".onnx").name for middle in "ab")
    assert first != second
    assert first.endswith(".onnx")
    assert len(first.encode()) <= 255


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"./\\: a\x00\udc80", "..", "C:"])).map("".join))
def test_no_name_leaves_the_folder(name):
    try:
        stored = str(relative_path(name, windows=True))
    except ViewerError:
        return
    for path in (PurePosixPath(stored), PureWindowsPath(stored)):
        assert path.parts
        assert not path.anchor
        assert ".." not in path.parts
