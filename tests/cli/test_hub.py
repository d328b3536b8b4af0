"""Against a stand-in for the hub, on this computer."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.forms import WEIGHTS, external
from tests.serving import run_viewer

COMMIT = "c0" * 20
FILES = {"onnx/m.onnx": external("m.data"), "onnx/m.data": WEIGHTS, "bare.onnx": external("lost.data")}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = self.path.partition("?")[0]
        content = FILES.get(path.split("/", 5)[-1])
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
