"""The main commands and the server, in Windows builds of Python and the dependencies, under Wine."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager

import httpx
import numpy as np
import onnx
import pytest
from PIL import Image

from tests.promises.example import STORED, write_example
from tests.serving import ROOT, SIGNED_IN, TOKEN

_IN_WINE = ROOT / "scripts/in-wine"
_VIEWER = [_IN_WINE, "wine", ROOT / ".venv-wine/python/python.exe", "-m", "viewer"]
_PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)  # Python cannot use Linux's files.

pytestmark = pytest.mark.skipif(
    not (shutil.which("wine") and (ROOT / ".venv-wine/installed").exists()),
    reason="Wine or Python for Windows is not installed. scripts/setup-platforms says why.",
)


@pytest.fixture(scope="module", autouse=True)
def wine():
    """Starts Wine's services, which would otherwise inherit a command's pipes and keep them open."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "timeout": 120}
    subprocess.run([_IN_WINE, "wineserver", "--persistent"], **quiet)
    subprocess.run([_IN_WINE, "wine", "cmd", "/c", "exit"], check=True, **quiet)
    yield
    subprocess.run([_IN_WINE, "wineserver", "--kill"], **quiet)  # It ends only this prefix's processes.


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder has two models with external data, and a name outside Windows' code page."""
    (folder := tmp_path / "größe 模型").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("VIEWER_TOKEN", TOKEN)
    monkeypatch.setenv("VIEWER_CACHE_DIR", f"Z:{folder / 'cache'}")
    for name in ("old", "new"):
        write_example(folder / f"{name}.onnx", is_new=name == "new")
    return folder


def viewer(line, status=0):
    result = subprocess.run([*_VIEWER, *line.split()], **_PIPES, timeout=180)
    assert result.returncode == status, (result.stdout + result.stderr).decode(errors="replace")
    return result.stdout.decode()


def test_info_check_and_diff():
    # Four products of a row and a 20 x 20 matrix.
    assert json.loads(viewer("info new.onnx --dim batch=1 --json"))["macs"] == 4 * 20 * 20
    assert json.loads(viewer("check new.onnx --target onnxruntime --json"))["target"]["verdict"] == "yes"
    assert "Softmax" in viewer("diff old.onnx new.onnx", status=1)


def test_run_and_profile():
    viewer("run new.onnx --dim batch=2 -o out.npz")
    with np.load("out.npz") as outputs:
        np.testing.assert_allclose(outputs["y"].sum(axis=1), [1, 1], rtol=1e-5)  # The last node is a Softmax.
    assert json.loads(viewer("profile new.onnx --runs 1 --json"))["total_us"] > 0


def test_edit_and_extract_replace_a_file():
    viewer("edit new.onnx -o out.onnx --dim batch=3 --remove-waste")
    assert onnx.load("out.onnx").graph.input[0].type.tensor_type.shape.dim[0].dim_value == 3
    viewer("extract new.onnx -o out.onnx --to /layers.0/sum")
    assert [each.op_type for each in onnx.load("out.onnx").graph.node] == ["MatMul", "Add"]


def test_export(folder):
    viewer("export new.onnx -o out.png")
    with Image.open("out.png") as image:
        assert len(image.getcolors(1 << 24)) > 20
    viewer("export new.onnx -o out.html")
    assert "<canvas" in (folder / "out.html").read_text("utf-8")


@contextmanager
def serving():
    words = ["serve", "new.onnx", "--no-browser", "--port", "0", "--data-dir", "store"]
    with subprocess.Popen([*_VIEWER, *words], **_PIPES | {"stderr": subprocess.STDOUT}) as process:
        try:
            line = process.stdout.readline().decode(errors="replace")
            address = re.search(r"http://[^/\s]+/", line)
            assert address, line
            with httpx.Client(base_url=address[0], headers=SIGNED_IN, timeout=120, trust_env=False) as client:
                yield client
        finally:
            process.kill()


def test_the_server_draws_uploads_shares_and_deletes_and_its_cache_outlasts_it(folder):
    def ask(method, path, **body):
        response = client.request(method, f"api/{path}", **body)
        assert response.is_success, response.text
        return response

    with serving() as client:
        assert "<canvas" in client.get("", follow_redirects=True).text
        [served] = ask("GET", "models").json()["models"]
        scene = f"models/{served['id']}/scene"
        assert "n:softmax" in ask("POST", scene, json={}).text

        files = [("file", (name, (folder / name).read_bytes())) for name in ("old.onnx", "old.data")]
        upload = "models/" + ask("POST", "models", files=files).json()["id"]
        secret = ask("POST", f"{upload}/shares", json={"weights": True}).json()["secret"]
        for model in (upload, f"models/{secret}"):
            assert ask("GET", f"{model}/tensor.npy?key=v:q").content.endswith(STORED.tobytes())
        # Windows cannot delete a file that a worker still has open.
        assert ask("DELETE", upload).json()["revoked"] == [secret]
        assert [*folder.glob("store/uploads/*"), *folder.glob("store/blobs/*")] == []

    def cached():
        return {file: file.stat().st_ino for file in folder.glob("cache/responses/*/*")}

    before = cached()
    with serving() as client:
        assert "n:softmax" in ask("POST", scene, json={}).text
    assert cached() == before != {}  # After a miss, a new file would have replaced the entry.
