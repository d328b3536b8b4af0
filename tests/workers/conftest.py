import pytest

from viewer.settings import Settings
from viewer.workers import process
from viewer.workers.pool import Pool

TROUBLED_BOOT = process._BOOT.replace("from viewer", "import tests.workers.troubles; from viewer")


@pytest.fixture
def new_pool(monkeypatch):
    monkeypatch.setattr(process, "_BOOT", TROUBLED_BOOT)
    pools = []

    def make(**settings):
        pools.append(Pool(Settings(**settings)))
        return pools[-1]

    yield make
    for pool in pools:
        pool.close_all()
