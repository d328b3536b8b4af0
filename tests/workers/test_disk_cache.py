import json
import os
import sys

import pytest

from tests.small_models import chain, with_external_weight
from viewer.queries import viewing
from viewer.queries.revision import stamp_of
from viewer.settings import MEGABYTE, Settings
from viewer.store import Store
from viewer.web.app import create_app
from viewer.workers import disk_cache
from viewer.workers.disk_cache import DiskCache
from viewer.workers.pool import ModelRef, Pool

SCENE = viewing.scene()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("VIEWER_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "responses"


def keep(file, settings=Settings(), request=SCENE, response=b"picture", **fields):  # noqa: B008
    model = ModelRef(str(file), **fields)
    DiskCache(settings).write(model, request, {(str(file), False): stamp_of(str(file), False)}, response)
    return model


def kept(model, settings=Settings(), request=SCENE):  # noqa: B008
    entry = DiskCache(settings).read(model, request)
    return entry and entry[1]


def test_a_restarted_server_draws_and_polls_without_a_worker_until_a_data_file_changes(tmp_path, monkeypatch):
    file = with_external_weight(tmp_path / "m.onnx", "w.bin")

    def visit():
        pool = Pool(Settings())
        app = create_app(Settings(), Store(str(tmp_path / "store"), 0), pool, [file])
        client, context = app.test_client(), app.extensions["viewer"]
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {context.token}"
        url = f"/api/models/{context.served[0]}"
        try:
            with client.post(f"{url}/scene", json={}) as response:
                scene = response.json
            assert client.get(f"{url}/revision").json["revision"] == scene["revision"]
            return json.dumps(scene), pool.is_open(ModelRef(str(file)))
        finally:
            pool.close_all()

    first, was_loaded = visit()
    assert was_loaded
    with monkeypatch.context() as patch:
        patch.delattr("viewer.workers.pool.Worker")
        assert visit() == (first, False)
    (tmp_path / "w.bin").unlink()
    assert visit()[0] != first


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no time of last change")
def test_a_rewrite_with_the_same_size_and_time_is_noticed(tmp_path):
    file = chain(tmp_path / "m.onnx", "Relu")
    model, before = keep(file), file.stat()
    assert kept(model) == b"picture"
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_bytes(file.read_bytes().replace(b"Relu", b"Tanh"))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert kept(model) is None


def test_other_code_or_limits_get_no_entry(tmp_path, monkeypatch):
    (source := tmp_path / "code" / "part" / "a.py").parent.mkdir(parents=True)
    source.write_text("1")
    monkeypatch.setattr(disk_cache, "_PACKAGE", tmp_path / "code")
    monkeypatch.setattr(disk_cache, "_code_version", disk_cache._code_version.__wrapped__)
    model = keep(chain(tmp_path / "m.onnx", "Relu"))
    assert kept(model) == b"picture"
    assert kept(model, Settings(nodes=1)) is None
    source.write_text("22")
    assert kept(model) is None


def test_an_entry_is_private_and_damage_makes_it_absent(tmp_path, folder):
    model = keep(chain(tmp_path / "m.onnx", "Relu"))
    (entry,) = folder.glob("*/*")
    if sys.platform != "win32":
        assert not any(each.stat().st_mode & 0o077 for each in (folder, entry.parent, entry))
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-1], whole[:-1] + b"x", whole[70:], b"\xff\n\n"):
        entry.write_bytes(damaged)
        assert kept(model) is None
    assert kept(keep(tmp_path / "m.onnx")) == b"picture"


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path, folder):
    folder.parent.write_text("not a folder")
    assert kept(keep(chain(tmp_path / "m.onnx", "Relu"))) is None


@pytest.mark.parametrize("fields", [{"confine": True}, {"draft": "edits"}, {"old": ("upload.onnx", True)}])
def test_nothing_of_an_upload_a_link_or_a_draft_is_kept_or_found(tmp_path, folder, fields):
    file = chain(tmp_path / "m.onnx", "Relu")
    stored = keep(file, **fields)
    assert not folder.exists()
    keep(file)
    assert kept(stored) is None


def test_the_cache_stays_within_its_size(tmp_path, folder):
    file, small = chain(tmp_path / "m.onnx", "Relu"), Settings(responses_mb=1)
    for number in range(5):
        keep(file, small, viewing.scene(body=b"%d" % number), bytes(MEGABYTE * 3 // 10))
    assert len(list(folder.glob("*/*"))) == 3
