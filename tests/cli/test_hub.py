"""Against a stand-in for the hub, on this computer."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pytest

from tests.forms import WEIGHTS, external
from tests.serving import run_viewer
from viewer.cli.hub import parse_address

COMMIT = "c0" * 20
FILES = {"onnx/m.onnx": external("m.data"), "onnx/m.data": WEIGHTS, "bare.onnx": external("lost.data")}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = self.path.partition("?")[0]
        place, _, file = path.partition("/resolve/")
        revision, _, file = file.partition("/")
        is_known = place in ("/org/net", "/spaces/org/net") and revision in ("main", "refs%2Fpr%2F1", COMMIT)
        content = FILES.get(file) if is_known else None
        if path.startswith("/api/models/org/net/tree/"):
            listed = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in FILES]
            content = json.dumps(listed).encode()
        error = "RepoNotFound" if "/org/net/" not in path else "" if content else "EntryNotFound"
        content = b"" if error else content
        self.send_response(404 if error else 200)
        self.send_header(*(("X-Error-Code", error) if error else ("ETag", hashlib.sha1(content).hexdigest())))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def env(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,)).start()
        yield {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": "0",
            "HF_TOKEN": "",
            "NO_PROXY": "127.0.0.1",
        }
        hub.shutdown()


def test_a_model_comes_with_its_data_and_then_opens_offline(env):
    for offline in "01":
        env["HF_HUB_OFFLINE"] = offline
        done = run_viewer("export", "hf://org/net/onnx/m.onnx", "-o", "-", env=env)
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout)["graphs"][0]["initializers"][0]["elements"] == [0.5, 1.5, 2.5]
    assert "not in the cache" in run_viewer("info", "hf://org/net/bare.onnx", env=env).stderr


def test_offline_a_cached_model_opens_without_its_data_file(env, tmp_path):
    assert run_viewer("info", "hf://org/net/onnx/m.onnx", env=env).returncode == 0
    next(tmp_path.rglob("m.data")).unlink()
    done = run_viewer("info", "hf://org/net/onnx/m.onnx", "--json", env=env | {"HF_HUB_OFFLINE": "1"})
    assert (done.returncode, "onnx/m.data of org/net is not in the cache" in done.stderr) == (0, True)
    assert json.loads(done.stdout)["missing_files"] == ["m.data"]


@pytest.mark.parametrize("place", ["org/net@refs%2Fpr%2F1", "models/org/net@refs/pr/1", "spaces/org/net"])
def test_other_spellings_download(env, place):
    done = run_viewer("info", f"hf://{place}/onnx/m.onnx", "--json", env=env)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["missing_files"] == []


@pytest.mark.skipif(not hasattr(huggingface_hub, "parse_hf_uri"), reason="needs huggingface_hub 1.13")
def test_addresses_are_read_as_huggingface_hub_reads_them():
    for prefix in ("", "models/", "spaces/", "datasets/", "kernels/"):
        for revision in ("", "@v1.0", "@refs/pr/12", "@refs%2Fpr%2F1", "@refs/convert/onnx-v2", "@a%2Fb"):
            for file in ("", "/", "/m.onnx", "/models/m@2x.onnx", "/a%20b c.onnx"):
                address = f"hf://{prefix}org/net.v2{revision}{file}"
                theirs = huggingface_hub.parse_hf_uri(address)
                expected = (theirs.id, theirs.type, theirs.revision), theirs.path_in_repo
                assert parse_address(address) == expected, address


@pytest.mark.parametrize(
    ("address", "status", "said"),
    [
        ("hf://org/net/bare.onnx", 0, "has no file lost.data"),
        ("hf://org/net/typo.onnx", 2, "with one of onnx/m.onnx, bare.onnx"),
        ("hf://org/none/m.onnx", 2, "no repository org/none"),
        ("hf://org", 2, "Write hf://ORG/REPO/FILE"),
    ],
)
def test_what_is_absent_is_named(env, address, status, said):
    done = run_viewer("info", address, env=env)
    assert (done.returncode, said in done.stderr) == (status, True), done.stderr


def test_a_missing_extra_gets_the_install_command(env, tmp_path):
    (tmp_path / "huggingface_hub.py").write_text("raise ImportError")
    done = run_viewer("info", "hf://org/net/bare.onnx", env=env | {"PYTHONPATH": str(tmp_path)})
    assert (done.returncode, "pip install huggingface_hub" in done.stderr) == (2, True)
