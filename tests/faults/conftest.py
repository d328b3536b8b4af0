import sys

import pytest

from tests.faults.rig import Rig


@pytest.fixture
def rig(tmp_path):
    if sys.platform != "linux":
        pytest.skip("needs Linux's signals and limits")
    return Rig(tmp_path)
