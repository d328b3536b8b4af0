import pytest

from viewer.settings import Settings
from viewer.store import Store
from viewer.web.app import create_app
from viewer.workers.pool import Pool


@pytest.fixture
def new_client(tmp_path):
    """Makes a client of an app with real workers, whose store is in tmp_path/data."""
    pools = []

    def make(*files, host="127.0.0.1", **settings):
        pools.append(Pool(Settings(**settings)))
        return create_app(
            Settings(**settings),
            Store(tmp_path / "data", settings.get("quota_mb", 0)),
            pools[-1],
            files,
            host,
        ).test_client()

    yield make
    for pool in pools:
        pool.close_all()
