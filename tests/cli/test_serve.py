import json
import signal
import socket
import sys
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest

from tests.serving import SIGNED_IN, eventually, has_ended, run_viewer, running_server
from tests.small_models import chain, operators_in
from viewer.web import address

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or scripts")


def connect(server, host="127.0.0.1"):
    return closing(HTTPConnection(host, server.port, timeout=60))


def get(server, path, host="127.0.0.1"):
    with connect(server, host) as connection:
        connection.request("GET", path, headers=SIGNED_IN)
        return json.load(connection.getresponse())


def test_a_folder_is_listed_and_its_links_survive_a_restart(tmp_path):
    chain(tmp_path / "models/a.onnx", "Relu")
    chain(tmp_path / "models/deeper/b.onnx", "Abs")
    with running_server(tmp_path / "models", data_dir=tmp_path / "data") as server:
        ids = {model["name"]: model["id"] for model in get(server, "/api/models")["models"]}
    assert list(ids) == ["a.onnx", "b.onnx"]
    with running_server(data_dir=tmp_path / "data") as server:
        assert operators_in(get(server, f"/api/models/{ids['b.onnx']}")) == ["Abs"]
        assert server.stderr() == ""


def test_a_busy_default_port_moves_on_and_a_chosen_one_is_an_error(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        busy = ours.getsockname()[1]
        monkeypatch.setattr(address, "DEFAULT_PORT", busy)
        with address.listen("127.0.0.1", None) as listener:
            assert listener.getsockname()[1] != busy
        result = run_viewer("serve", "--port", busy, "--no-browser", "--data-dir", tmp_path)
    assert result.returncode == 2
    assert f"Port {busy} is in use" in result.stderr


def test_even_the_earliest_connection_sends_without_delay():
    with address.listen("127.0.0.1", 0) as listener, socket.create_connection(listener.getsockname()):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_ipv6_loopback():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with running_server(options=["--no-browser", "--host", "::1"]) as server:
        assert server.url.startswith("http://[::1]:")
        assert get(server, "/api/models", "::1")["models"] == []


@posix_only
def test_the_browser_is_opened_at_the_printed_address(tmp_path):
    browser, opened = tmp_path / "browser", tmp_path / "opened"
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" > "{opened}"\n')
    browser.chmod(0o755)
    with running_server(options=[], env={"BROWSER": str(browser)}) as server:
        eventually(lambda: opened.exists() and opened.read_text().startswith(server.url + "?token="))


@posix_only
def test_ctrl_c_in_mid_upload_ends_everything_and_leaves_nothing(tmp_path):
    uploads = tmp_path / "data/uploads"
    with running_server(data_dir=tmp_path / "data") as server, connect(server) as connection:
        head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="m.onnx"\r\n\r\n'
        headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": str(1 << 30)}
        connection.request("POST", "/api/models", head + bytes(3 << 20), SIGNED_IN | headers)
        eventually(lambda: any(file.stat().st_size for file in uploads.glob("*/m.onnx")))
        workers = psutil.Process(server.process.pid).children()
        server.process.send_signal(signal.SIGINT)
        assert (server.process.wait(30), server.stderr()) == (0, "")
    assert workers
    assert all(has_ended(worker.pid) for worker in workers)
    assert list(uploads.iterdir()) == []


def test_a_refused_upload_gets_its_answer_and_later_connections_are_reused():
    with running_server() as server, connect(server) as connection:
        connection.request("POST", "/api/models", bytes(20 << 20), {"Origin": "http://other.example"})
        assert json.load(connection.getresponse())["error"]["code"] == "foreign_origin"
        sockets = set()
        for _ in range(2):
            connection.request("GET", "/api/models", headers=SIGNED_IN)
            assert json.load(connection.getresponse())["models"] == []
            sockets.add(connection.sock)
        assert len(sockets) == 1 and None not in sockets


def test_the_web_process_imports_nothing_heavy(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "viewer"]
    chain(tmp_path / "m.onnx", "Relu")
    with running_server(tmp_path, command=command) as server:
        [model] = get(server, "/api/models")["models"]
        assert operators_in(get(server, f"/api/models/{model['id']}")) == ["Relu"]
        imported = {line.rpartition("|")[2].strip() for line in server.stderr().splitlines()}
    assert "flask" in imported
    assert not imported & {"onnx", "numpy", "pygraphviz", "google.protobuf"}


def test_an_inherited_listen_pid_is_ignored():
    with running_server(env={"LISTEN_PID": "1", "LISTEN_FDS": "1"}) as server:
        assert get(server, "/health") == {"status": "ok"}
