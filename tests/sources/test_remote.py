"""Reading by address, from servers on loopback."""

import gzip
import io
import os
import random
import shutil
import tarfile
import threading
import time
import zipfile

import numpy as np
import onnx
import onnxruntime
import platformdirs.windows
import pytest

from tests.build import model, node, port, save, tensor
from tests.compare.conversion.networks import convert_file, network
from tests.file_server import FileServer
from tests.formats.tflite.build import from_onnx
from tests.serving import run_viewer
from viewer.edit.shared_copy import write_copy
from viewer.errors import ViewerError
from viewer.formats.registry import open_document
from viewer.queries.findings import findings_of
from viewer.queries.session import Session
from viewer.runtimes.materialise import model_file
from viewer.sources import remote
from viewer.sources.files import limit_output
from viewer.sources.remote import client, reader
from viewer.sources.remote.addresses import file_url, hub_place, is_listed
from viewer.sources.remote.blocks import Blocks
from viewer.sources.remote.files import RemoteModel
from viewer.sources.remote.folder import cache_folder
from viewer.sources.remote.listing import list_files
from viewer.store.token import store_folder

WEIGHTS = np.random.default_rng(0).normal(size=(4, 512, 512)).astype(np.float32)
HUB = "https://huggingface.co"


def chain():
    names = ["x", "a", "b", "c", "y"]
    nodes = [node("MatMul", f"{names[at]} w{at}", names[at + 1]) for at in range(4)]
    weights = [tensor(f"w{at}", each) for at, each in enumerate(WEIGHTS)]
    return model(nodes, [port("x", (1, 512))], [port("y", (1, 512))], weights)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("HF_", "HUGGING_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("VIEWER_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(client, "PAUSES", (0, 0, 0))
    monkeypatch.setattr(reader, "_GAP_PER_SECOND", 0)  # A busy machine must not look like a slow link.
    monkeypatch.setattr(Blocks, "_room", 0)
    return tmp_path / "cache"


@pytest.fixture
def server(tmp_path):
    (folder := tmp_path / "served").mkdir()
    save(chain(), folder)
    with FileServer(folder) as server:
        yield server


def opened(server, name="model.onnx", hosts=None):
    """Open an address as a new process would."""
    reader._memory.clear()
    server.requests.clear()
    server.sent = 0
    return open_document(remote.local_path(f"{server.url}/{name}", hosts))


def weight(document, at):
    held = next(value for value in document.model.values if value.name == f"w{at}").initializer
    file, offset, length = document.tensor_bytes(held)
    return file.read(offset, length)


def has_weights(document):
    return all(weight(document, at) == each.tobytes() for at, each in enumerate(WEIGHTS))


def blocks(cache):
    return list(cache.glob("blocks/*/*"))


def test_weights_are_fetched_when_read_and_only_once(server, cache):
    document = opened(server)
    assert [each.op_type for each in document.model.nodes] == ["MatMul"] * 4
    assert (
        document.file_size == remote.size_of(document.path) == (server.folder / "model.onnx").stat().st_size
    )
    assert document.byte_map().total() == document.file_size
    assert server.sent < WEIGHTS.nbytes / 20
    assert weight(document, 2) == WEIGHTS[2].tobytes()
    assert server.sent < WEIGHTS.nbytes / 3
    assert weight(opened(server), 2) == WEIGHTS[2].tobytes()
    assert [each.headers["Range"] for each in server.requests] == ["bytes=0-0"]
    if os.name == "posix":
        assert not any(path.stat().st_mode & 0o077 for path in cache.rglob("*"))


def test_any_range_equals_the_file_in_a_small_cache(server, cache, monkeypatch):
    monkeypatch.setenv("VIEWER_CACHE_MB", "2")
    data, chance = (server.folder / "model.onnx").read_bytes(), random.Random(0)
    file = RemoteModel(remote.local_path(f"{server.url}/model.onnx")).file
    with file.contents() as lazy:
        for _ in range(60):
            start, length = chance.randrange(len(data)), int(2 ** chance.uniform(0, 21))
            assert lazy[start] == data[start]
            assert file.read(start, length) == lazy[start : start + length] == data[start : start + length]
            assert sum(each.stat().st_size for each in blocks(cache)) <= 2 << 20
            reader._memory.clear()
        assert lazy[-1] == data[-1]
        with pytest.raises(IndexError):
            lazy[len(data)]


def test_a_damaged_cache_is_fetched_again(server, cache):
    assert has_weights(opened(server))
    for number, block in enumerate(blocks(cache)):
        block.write_bytes(bytes(block.stat().st_size if number % 2 else 5))
    for file in cache.glob("by-address/*/*"):
        file.write_text("[1]")
    assert has_weights(document := opened(server))
    shutil.rmtree(cache)
    reader._memory.clear()
    assert has_weights(document)


def test_external_data_and_configuration_come_from_the_same_commit(server, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    (folder := server.folder / "org/repo/onnx").mkdir(parents=True)
    onnx.save(chain(), folder / "m.onnx", save_as_external_data=True, location="m data")
    (folder.parent / "config.json").write_text("{}")
    moved = {"Location": "/org/repo/onnx/m.onnx", "X-Repo-Commit": "c0ffee"}
    server.answers["/org/repo/resolve/main/onnx/m.onnx"] = 307, moved
    document = open_document(remote.local_path("hf://org/repo/onnx/m.onnx"))
    assert server.sent < 2000
    assert has_weights(document)
    assert server.requests[-1].path == "/org/repo/resolve/c0ffee/onnx/m%20data"
    place, file = document.tensors.files.beside("config.json")
    assert (place, file.read(0, 9)) == ("../config.json", b"{}")
    assert list_files(hub_place("hf://org/repo/onnx"))["onnx/m data"] == WEIGHTS.nbytes

    count = len(server.requests)
    for location in ("../config.json", "/model.onnx", "//127.0.0.1/x"):
        assert "outside" in document.tensors.files.find(location)
    assert len(server.requests) == count
    (folder / "m data").unlink()
    assert open_document(remote.local_path("hf://org/repo/onnx/m.onnx")).missing_files == ["m data"]


def test_findings_fetch_weights_only_on_request(server):
    proto = chain()
    proto.graph.initializer[3].raw_data = WEIGHTS[0].tobytes()
    save(proto, server.folder)
    session = Session(remote.local_path(f"{server.url}/model.onnx"), confine=False)
    session.load()
    server.requests.clear()
    assert [each.rule for each in findings_of(session)] == ["weights-unread"]
    assert not server.requests
    assert [each.rule for each in findings_of(session, weights=True)] == ["duplicate-initializer"]


def test_a_flatbuffer_is_read_by_ranges(server):
    weights = [tensor("w", WEIGHTS.reshape(512, 512, 2, 2))]
    nodes = [node("Conv", "x w", "y", kernel_shape=[2, 2])]
    source = save(
        model(nodes, [port("x", (1, 512, 2, 2))], [port("y", (1, 512, 1, 1))], weights), server.folder
    )
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.optimized_model_filepath = str(server.folder / "model.ort")
    onnxruntime.InferenceSession(str(source), options, ["CPUExecutionProvider"])
    document = opened(server, "model.ort")
    assert [each.op_type for each in document.model.nodes] == ["Conv"]
    assert server.sent < WEIGHTS.nbytes / 20
    assert weight(document, "") == WEIGHTS.tobytes()


def test_a_runtime_gets_a_complete_file(server):
    with model_file(opened(server)) as path:
        stored = [onnx.numpy_helper.to_array(each) for each in onnx.load(path).graph.initializer]
    assert np.array_equal(stored, WEIGHTS)


@pytest.mark.parametrize(("ranges", "etag"), [(False, True), (True, False), (False, False)])
def test_a_plain_server_is_downloaded_from_once(server, ranges, etag):
    server.ranges, server.etag = ranges, etag
    assert has_weights(document := opened(server))
    reader._memory.clear()
    assert has_weights(open_document(document.path))
    assert [each.headers.get("Range") for each in server.requests if each.method == "GET"] == [
        "bytes=0-0",
        None,
    ]
    save(model([node("Relu", "x", "y")]), server.folder)
    assert [each.op_type for each in opened(server).model.nodes] == ["Relu"]


def test_archives(server):
    data = (server.folder / "model.onnx").read_bytes()
    with zipfile.ZipFile(server.folder / "m.zip", "w") as archive:
        archive.writestr("a/m.onnx", data)
    with tarfile.open(server.folder / "m.tgz", "w:gz", compresslevel=0) as archive:
        entry = tarfile.TarInfo("m.onnx")
        entry.size = len(data)
        archive.addfile(entry, io.BytesIO(data))
    (server.folder / "m.onnx.gz").write_bytes(gzip.compress(data, 0))
    assert all(has_weights(opened(server, name)) for name in ("m.zip", "m.tgz", "m.onnx.gz"))
    assert has_weights(open_document(remote.local_path(f"{server.url}/m.zip") / "a/m.onnx"))


@pytest.mark.parametrize("etag", [True, "HEAD"])
def test_a_change_is_noticed_by_a_read_and_not_by_a_poll(server, etag):
    server.etag = etag
    session = Session(remote.local_path(f"{server.url}/model.onnx"), confine=False)
    session.load()
    remote.local_path(f"{server.url}/model.onnx")
    server.requests.clear()
    os.utime(server.folder / "model.onnx", (1, 1))
    assert session.is_current()
    assert not server.requests
    with pytest.raises(ViewerError, match="has changed on the server"):
        weight(session.document, 1)
    assert not session.is_current()
    assert has_weights(open_document(session.path))


def test_passing_failures_are_retried_and_the_cache_serves_without_a_server(server):
    server.failures = [503, 429]
    document = opened(server)
    server.failures = ["cut", 502, "cut"]
    assert has_weights(document)
    server.failures = [503] * 9
    assert has_weights(opened(server))
    with pytest.raises(ViewerError, match="status 503"):
        opened(server, "other.onnx")


def test_a_failed_request_is_never_taken_for_missing_data(server):
    small = model([node("Add", "x w", "y")], initializers=[tensor("w", np.ones((2, 3)))])
    onnx.save(small, server.folder / "m.onnx", save_as_external_data=True, location="data", size_threshold=0)
    document = opened(server, "m.onnx")
    server.failures = [503] * 4
    with pytest.raises(ViewerError, match="status 503"), model_file(document):
        pass


def test_a_token_goes_only_to_its_own_host(server, cache, tmp_path, monkeypatch):
    (tmp_path / "hf").mkdir()
    (tmp_path / "hf/token").write_text("hf_secret\n")
    with FileServer(tmp_path / "hf") as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        address, path = f"{HUB}/org/repo/blob/main/m.onnx", "/org/repo/resolve/main/m.onnx"
        hub.answers[path] = 302, {"Location": f"{server.url}/model.onnx?signature=1"}
        document = open_document(remote.local_path(address))
        server.failures = [403]  # The signature has expired.
        assert has_weights(document)
        assert [each.headers["Authorization"] for each in hub.requests] == ["Bearer hf_secret"] * 3
        assert not any("Authorization" in each.headers for each in server.requests)
        assert not any(b"hf_secret" in file.read_bytes() for file in cache.rglob("*") if file.is_file())

        server.requests.clear()
        with pytest.raises(ViewerError, match=f"may not fetch from {server.host}"):
            remote.local_path(address, [hub.host])
        assert not server.requests
        assert "Authorization" not in hub.requests[-1].headers
        assert has_weights(open_document(remote.local_path(address, [hub.host, server.host])))


def test_secrets_in_an_address_are_not_shown(server):
    path = remote.local_path(f"http://me:hunter2@{server.host}/model.onnx?key=hunter2")
    assert server.requests[0].headers["Authorization"] == "Basic bWU6aHVudGVyMg=="
    assert remote.address_of(path) == f"{server.url}/model.onnx"
    with pytest.raises(ViewerError, match="does not exist") as error:
        remote.local_path(f"http://me:hunter2@{server.host}/absent.onnx?key=hunter2")
    assert "hunter2" not in f"{path} {error.value}"


def test_a_path_does_not_confirm_a_guess_of_a_secret(server, cache):
    address = f"http://me:hunter2@{server.host}/model.onnx"
    path = remote.local_path(address)
    assert remote.local_path(address) == path
    shutil.rmtree(cache)
    assert remote.local_path(address) != path


def test_the_cache_is_outside_the_store_on_windows(monkeypatch, tmp_path):
    monkeypatch.delenv("VIEWER_CACHE_DIR")
    monkeypatch.setattr(platformdirs, "PlatformDirs", platformdirs.windows.Windows)
    monkeypatch.setattr(platformdirs.windows, "get_win_folder", lambda _: str(tmp_path))
    assert cache_folder().is_relative_to(tmp_path)
    assert not cache_folder().is_relative_to(store_folder(""))


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_record_is_private_and_an_output_is_not(server, tmp_path):
    path = remote.local_path(f"{server.url}/model.onnx")
    (output := tmp_path / "output").touch()
    output.chmod(0o664)
    limit_output(output, [path])
    assert (output.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o664, 0o700)


def test_records_that_are_not_opened_are_forgotten(server):
    old, used = (remote.local_path(f"{server.url}/model.onnx?{key}") for key in "ab")
    for path in old, used:
        os.utime(path.parent, (0, time.time() - 31 * 24 * 3600))
    remote.local_path(f"{server.url}/model.onnx?b")
    assert (old.parent.exists(), used.exists()) == (False, True)


def test_the_hugging_face_cache_serves_offline_and_spares_a_download(server, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    repository, commit, address = tmp_path / "hf/hub/models--org--repo", "a" * 40, "hf://org/repo/m.onnx"
    (snapshot := repository / "snapshots" / commit).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    onnx.save(chain(), snapshot / "m.onnx", save_as_external_data=True, location="data")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert has_weights(open_document(remote.local_path(address)))
    with pytest.raises(ViewerError, match="HF_HUB_OFFLINE"):
        remote.local_path(address, [server.host])
    assert not server.requests

    monkeypatch.delenv("HF_HUB_OFFLINE")
    shutil.copytree(snapshot, server.folder / "org/repo")
    for current in commit, "b" * 40:
        for place in "main/m.onnx", f"{current}/m.onnx", f"{current}/data":
            moved = {"Location": f"/org/repo/{place.partition('/')[2]}", "X-Repo-Commit": current}
            server.answers[f"/org/repo/resolve/{place}"] = 307, moved
        assert has_weights(open_document(remote.local_path(address)))
        assert (server.sent < 10) == (current == commit)


def test_data_files_are_checked_at_the_same_time(server, monkeypatch):
    onnx.save(chain(), server.folder / "m.onnx", save_as_external_data=True, all_tensors_to_one_file=False)
    (server.folder / "w2").unlink()
    together, sibling = threading.Barrier(4, timeout=20), RemoteModel.sibling

    def meet(self, location):
        together.wait()
        return sibling(self, location)

    monkeypatch.setattr(RemoteModel, "sibling", meet)
    document = opened(server, "m.onnx")
    assert document.missing_files == ["w2"]
    assert weight(document, 3) == WEIGHTS[3].tobytes()


def test_a_tflite_file_is_drawn_without_its_weights(server):
    weights = [tensor("w", WEIGHTS.reshape(512, 512, 2, 2)), tensor("b", WEIGHTS[0, 0])]
    nodes = [node("Conv", "x w b", "y", pads=[0] * 4, strides=[1, 1])]
    proto = model(nodes, [port("x", (1, 512, 2, 2))], [port("y", (1, 512, 1, 1))], weights)
    from_onnx(save(proto, server.folder), server.folder / "m.tflite")
    assert run_viewer("export", f"{server.url}/m.tflite", "-o", server.folder / "m.svg").returncode == 0
    assert "CONV_2D" in (server.folder / "m.svg").read_text("utf-8")
    assert server.sent < WEIGHTS.nbytes / 20


@pytest.mark.parametrize("suffix", ["ort", "tflite"])
@pytest.mark.parametrize("weights", [False, True])
def test_the_shared_copy_of_a_flatbuffer_equals_that_of_its_file(server, tmp_path, suffix, weights):
    file = convert_file(save(network(), tmp_path), server.folder / f"m.{suffix}")
    for name, document in ("near", open_document(file)), ("far", opened(server, file.name)):
        write_copy(document, tmp_path / name, weights=weights, traces=False)
    assert (tmp_path / "far").read_bytes() == (tmp_path / "near").read_bytes()


def test_a_copy_of_a_record_makes_no_request(server, tmp_path):
    path = remote.local_path(f"{server.url}/model.onnx")
    copy = shutil.copytree(path.parent, tmp_path / "by-address" / path.parent.name) / path.name
    server.requests.clear()
    with pytest.raises(ViewerError):
        open_document(copy)
    assert not server.requests


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.onnx", r"does not exist \(404\)"),
        ("page.onnx", "HTML page"),
        ("pointer.onnx", "Git LFS pointer"),
        ("empty.onnx", "is empty"),
        ("loop.onnx", "redirects too many times"),
        ("local.onnx", "not https"),
        ("org/gated/resolve/main/m.onnx", "org/gated is gated.*pip install huggingface-hub"),
        ("org/none/resolve/main/m.onnx", "no repository org/none"),
    ],
)
def test_messages(server, monkeypatch, name, message):
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    (server.folder / "page.onnx").write_text("<!DOCTYPE html><html></html>")
    (server.folder / "pointer.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    (server.folder / "empty.onnx").touch()
    server.answers = {
        "/loop.onnx": (302, {"Location": "/loop.onnx"}),
        "/local.onnx": (302, {"Location": (server.folder / "model.onnx").as_uri()}),
        "/org/gated/resolve/main/m.onnx": (401, {"X-Error-Code": "GatedRepo"}),
    }
    with pytest.raises(ViewerError, match=message):
        opened(server, name)


def test_a_download_shows_progress_and_can_be_cancelled(server):
    server.ranges, server.bytes_per_second = False, 200_000
    path, seen = remote.local_path(f"{server.url}/model.onnx"), []

    def cancel():
        for _ in range(2000):
            if (found := remote.progress(path)) and found[1]:
                seen.append(found)
                break
            time.sleep(0.01)
        remote.cancel(path)

    threading.Thread(target=cancel).start()
    with pytest.raises(ViewerError, match="cancelled"):
        open_document(path)
    assert seen[0][::2] == ("model.onnx", (server.folder / "model.onnx").stat().st_size)
    server.bytes_per_second = 0
    assert has_weights(opened(server))


@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("hf://o/r/a b.onnx", "o/r/resolve/main/a%20b.onnx"),
        ("hf://datasets/o/r@refs/pr/3/m.onnx", "datasets/o/r/resolve/refs%2Fpr%2F3/m.onnx"),
        (f"{HUB}/o/r/blob/v1/onnx/m.onnx#L1", "o/r/resolve/v1/onnx/m.onnx"),
        (f"{HUB}/gpt2/resolve/refs%2Fpr%2F3/m.onnx?download=true", "gpt2/resolve/refs%2Fpr%2F3/m.onnx"),
        ("https://hf.co/spaces/o/r/raw/main/m.onnx", "spaces/o/r/resolve/main/m.onnx"),
    ],
)
def test_hub_addresses(address, url):
    assert file_url(address) == f"{HUB}/{url}"


def test_folders_and_listed_hosts():
    assert all(hub_place(each).is_folder for each in ("hf://o/r", f"{HUB}/o/r", f"{HUB}/o/r/tree/main/onnx"))
    hosts = ["a.example", "*.cdn.example", "b.example:8443"]
    allowed = [("a.example", 443), ("x.cdn.example", 443), ("b.example", 8443)]
    refused = [("a.example", 22), ("xa.example", 443), ("xcdn.example", 443), ("b.example", 443)]
    assert all(is_listed("https", *each, hosts) for each in allowed)
    assert not any(is_listed("https", *each, hosts) for each in refused)
