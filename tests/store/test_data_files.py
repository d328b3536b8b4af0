from pathlib import PurePosixPath

import pytest

from viewer.store.names import DataFiles


@pytest.mark.parametrize(
    ("present", "missing", "names", "expected"),
    [
        ([], ["a/w"], ["w", "other"], {"a/w": "w"}),
        ([], ["./w"], ["export/w"], {"w": "export/w"}),
        ([], ["w", "a/w"], ["export/a/w"], {"a/w": "export/a/w"}),
        ([], ["a/w"], ["b/w"], {}),
        # A guess could show one tensor's numbers as another's.
        (["w"], ["a/w"], ["w"], {}),
        ([], ["a/w", "b/w"], ["w"], {}),
        ([], ["w"], ["fp16/w", "fp32/w"], {}),
    ],
)
def test_which_file_is_which_location(present, missing, names, expected):
    matches = DataFiles(present + missing, missing).match(map(PurePosixPath, names), longer_names=True)
    assert {str(location): str(name) for location, name in matches.items()} == expected
