import pytest

from viewer.settings import Settings
from viewer.supervisor import parent
from viewer.workers.pool import Pool

TROUBLED_BOOT = parent._BOOT.replace(
    "from viewer", "print('noise before the worker takes over its pipes', end='', flush=True); from viewer"
)


@pytest.fixture
def new_pool(monkeypatch):
    monkeypatch.setattr(parent, "_BOOT", TROUBLED_BOOT)
    pools = []

    def make(**settings):
        pools.append(Pool(Settings(**settings)))
        return pools[-1]

    yield make
    for pool in pools:
        pool.close_all()
