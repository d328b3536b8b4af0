import pytest

from tests.serving import signed_in_client
from viewer.settings import Settings
from viewer.store import Store
from viewer.web.app import create_app
from viewer.workers.pool import Pool


@pytest.fixture
def new_client(tmp_path):
    """Makes a client of an app with real workers, whose store is in tmp_path/data.

    It is signed in, unless the test chooses a token or makes a team server.
    """
    pools = []

    def make(*files, host="127.0.0.1", **settings):
        pools.append(Pool(Settings(**settings)))
        app = create_app(
            Settings(**settings),
            Store(tmp_path / "data", settings.get("quota_mb", 0)),
            pools[-1],
            files,
            host,
        )
        is_stranger = "token" in settings or app.extensions["viewer"].is_team
        return app.test_client() if is_stranger else signed_in_client(app)

    yield make
    for pool in pools:
        pool.close_all()
