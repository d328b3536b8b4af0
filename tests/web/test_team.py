"""The access token, the proxy's prefix, the logs, the quota and the WSGI entry point."""

import io
import os
import subprocess
import sys
import time

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from viewer.errors import ViewerError
from viewer.settings import MEGABYTE
from viewer.store import Store

TOKEN = "a-token-for-these-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
BROWSER = {"Accept": "text/html,*/*"}
PUBLIC = "https://models.example/tools/viewer"


def model_of(megabytes, fill):
    weight = numpy_helper.from_array(np.full(int(megabytes * MEGABYTE / 4), fill, np.float32), "w")
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph([helper.make_node("Relu", ["w"], ["y"])], "g", [], [y], [weight])
    return helper.make_model(graph).SerializeToString()


def upload(client, content, path="/api/models", **options):
    return client.post(path, data={"file": (io.BytesIO(content), "m.onnx")}, **options)


@pytest.mark.parametrize("how", [{"host": "0.0.0.0"}, {"host": "192.0.2.1"}, {"public_url": PUBLIC}])
def test_a_team_server_makes_a_token_and_keeps_it(new_client, tmp_path, how):
    first, restarted = new_client(**how), new_client(**how)
    kept = tmp_path / "data" / "token"
    header = {"Authorization": "Bearer " + kept.read_text().strip()}
    for client in (first, restarted):
        assert client.get("/api/models").status_code == 401
        assert client.get("/api/models", headers=header).status_code == 200
        assert client.get("/health").json == {"status": "ok"}
    assert sys.platform == "win32" or kept.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("header", ["Bearer", "Bearer é", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN])
def test_other_headers_are_refused(new_client, header):
    response = new_client(token=TOKEN).post("/api/session", headers={"Authorization": header})
    assert (response.status_code, response.headers.get("Set-Cookie")) == (401, None)


def test_the_cookie_signs_in_until_it_is_old_or_the_token_changes(new_client, monkeypatch):
    client = new_client(token=TOKEN, public_url=PUBLIC)
    cookie, *flags = client.post("/api/session", headers=BEARER).headers["Set-Cookie"].split("; ")
    assert TOKEN not in cookie
    assert {"HttpOnly", "Secure", "SameSite=Lax", "Path=/tools/viewer"} <= set(flags)

    def status(token, cookie):
        other = new_client(token=token, public_url=PUBLIC).application.test_client(use_cookies=False)
        return other.get("/api/models", headers={"Cookie": cookie}).status_code

    assert status(TOKEN, cookie) == 200
    assert status(TOKEN, cookie[:-8]) == status("another", cookie) == 401
    later = time.time() + 31 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert status(TOKEN, cookie) == 401


@pytest.mark.parametrize("prefix", ["/tools/viewer", "/api", "/m", ""])
@pytest.mark.parametrize("strips", [True, False])
def test_under_a_prefix(new_client, prefix, strips):
    client = new_client(token=TOKEN, public_url=f"https://Models.example:443{prefix}")
    at = "" if strips else prefix
    assert client.get(at + "/api/models", headers=BEARER).json["models"] == []
    page = client.get(at + "/m/0123456789abcdef", headers=BEARER)
    assert f'<base href="{prefix}/">' in page.text
    assert f'<base href="{prefix}/">' in client.get(at + "/", headers=BROWSER).text


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("models.example", "https://models.example", 200),
        ("127.0.0.1:8000", "https://models.example", 200),
        ("127.0.0.1:8000", "http://127.0.0.1:8000", 200),
        ("models.example", "http://models.example", 403),
        ("models.example", "https://models.example:444", 403),
        ("other.example", "https://models.example", 403),
    ],
)
def test_host_and_origin_behind_a_proxy(new_client, host, origin, status):
    client = new_client(token=TOKEN, public_url=PUBLIC)
    assert client.get("/api/models", headers=BEARER | {"Host": host, "Origin": origin}).status_code == status


@pytest.mark.parametrize(
    "url", ["models.example", "ftp://a", "http://a:b", "http://a/?x", "http://u@a", "http://["]
)
def test_a_bad_public_url_is_refused(new_client, url):
    with pytest.raises(ViewerError, match="cannot be the public URL"):
        new_client(public_url=url)


@pytest.mark.parametrize(("path", "status"), [("/", 401), ("/nowhere", 404), ("/api/session", 405)])
def test_error_pages_have_a_strict_policy(new_client, path, status):
    response = new_client(token=TOKEN).get(path, headers=BROWSER)
    policy = response.headers["Content-Security-Policy"]
    assert (response.status_code, response.mimetype) == (status, "text/html")
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy


def test_the_log_holds_no_token_wherever_it_is_put(new_client, capsys):
    client = new_client(token=TOKEN, host="0.0.0.0")
    for path in (f"/{TOKEN}", f"/m/{TOKEN}", f"/?token={TOKEN}", "/m/0123456789abcdef"):
        client.get(path, headers=BEARER)
    log = capsys.readouterr().err
    assert TOKEN not in log
    assert len(log.splitlines()) == 4
    assert " member GET /m/0123456789abcdef 404 " in log


def test_health_fails_with_the_store_and_names_no_path(new_client, tmp_path):
    client = new_client(token=TOKEN)
    (tmp_path / "data" / "store.sqlite").write_bytes(b"not a database" * 100)
    response = client.get("/health")
    assert response.status_code == 507
    assert tmp_path.name not in response.text


def test_the_quota_refuses_and_never_evicts(new_client, tmp_path):
    client = new_client(quota_mb=1, public_url=PUBLIC, token=TOKEN)
    client.environ_base["HTTP_AUTHORIZATION"] = BEARER["Authorization"]
    kept = [upload(client, model_of(0.6, 1)).json for _ in range(2)]  # Equal, so counted once.
    assert kept[0]["url"] == f"{PUBLIC}/m/{kept[0]['id']}"
    for megabytes in (0.5, 3):
        refused = upload(client, model_of(megabytes, 2))
        assert (refused.status_code, refused.json["error"]["code"]) == (507, "quota")
    files = list((tmp_path / "data" / "uploads").glob("*/*"))
    assert {file.parent.name for file in files} == {link["id"] for link in kept}
    assert files[0].samefile(files[1])
    for link in kept:
        client.delete(f"/api/models/{link['id']}")
    assert upload(client, model_of(0.5, 2)).status_code == 201


def test_uploads_under_way_together_cannot_pass_the_quota(tmp_path):
    with Store(tmp_path, 1).upload() as one, Store(tmp_path, 1).upload() as other:
        one.write("a", [b"a" * 600_000])
        other.write("b", [b"b" * 600_000])
        one.seal()
        with pytest.raises(ViewerError, match="quota of 1 MB"):
            other.seal()


def test_wsgi_processes_agree_on_a_token_and_start_nothing_before_a_fork(tmp_path):
    script = (
        "import threading, psutil; from viewer.wsgi import app; "
        "print(app.test_client().get('/').status_code, threading.active_count(), psutil.Process().children())"
    )
    options = {"env": os.environ | {"VIEWER_DATA_DIR": str(tmp_path), "VIEWER_TOKEN": ""}, "text": True}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", script], **options, **pipes) for _ in range(2)]
    for out, err in [process.communicate() for process in processes]:
        assert out == "401 1 []\n"
        assert f"kept in {tmp_path / 'token'}" in err
        assert (tmp_path / "token").read_text().strip() not in err


def test_any_process_continues_a_tensor_even_after_an_equal_upload(new_client):
    one, other = new_client(), new_client()
    tensor = f"/api/models/{upload(one, model_of(0.1, 3)).json['id']}/tensor"
    revision = one.get(tensor + "?key=v:w").json["revision"]
    upload(other, model_of(0.1, 3))
    download = other.get(f"{tensor}.npy?key=v:w&revision={revision}")
    assert download.status_code == 200
    assert set(np.load(io.BytesIO(download.data))) == {3}
