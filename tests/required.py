"""What a test does when a model, a browser or a tool that it needs is missing."""

import os

import pytest


def missing(reason):
    """Skip the test on a developer's machine. Fail it in CI, where a skip would go unnoticed."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
