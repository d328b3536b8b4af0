import os
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

collect_ignore = ["platforms"]  # scripts/test-platforms installs what they need, and names them.

_TESTS = Path(__file__).parent
_QUICK = """
    api compare cost diagram/test_box_text.py diagram/test_groups.py edit/changes edit/fixes/test_opset.py
    edit/fixes/test_waste.py edit/test_local_paths.py edit/test_stripped.py formats grouping inspector
    ir js lint ops profile run samples shapes sources targets tensors
"""
"""The folders and files whose tests mostly run in this process, on small models."""
_SLOW_NAMES = (
    "corpus",
    "real_",
    "planted",
    "coverage",
    "node_ids",
    "against_runtime",
    "test_matching",
    "test_wire",
)


@pytest.fixture(scope="session", autouse=True)
def _own_cache_folder(tmp_path_factory):
    """No test reads or fills the user's cache."""
    os.environ["VIEWER_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def hub(tmp_path, monkeypatch):
    from tests.addressed import serve_hub

    yield from serve_hub(tmp_path, monkeypatch)


def pytest_collection_modifyitems(items):
    quick = [_TESTS / name for name in _QUICK.split()]
    for item in items:
        if item.path.is_relative_to(_TESTS / "browser"):
            item.add_marker(pytest.mark.browser)
        elif any(map(item.path.is_relative_to, quick)) and not any(
            name in item.nodeid for name in _SLOW_NAMES
        ):
            item.add_marker(pytest.mark.quick)
