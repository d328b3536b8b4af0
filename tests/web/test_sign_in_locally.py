"""A server with default settings lets its owner in, and no other account on the computer."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

from tests.serving import DEFAULT_TOKEN, eventually, run_viewer, running_server
from tests.small_models import chain
from viewer.web.admission import Codes
from viewer.web.peer import tells_accounts

_PYTHON = "/usr/bin/python3"  # This environment's may lie in a private home folder.
_ASK = """
import http.client, json, sys
port, method, path, headers = json.load(sys.stdin)
connection = http.client.HTTPConnection("127.0.0.1", port)
connection.request(method, path, headers=headers)
print(connection.getresponse().status)
"""
second_account = pytest.mark.skipif(
    not (tells_accounts() and os.geteuid() == 0 and os.access(_PYTHON, os.X_OK)), reason="needs root on Linux"
)


def ask(server, path, headers=None, method="GET"):
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        response.body = response.read()
        return response


def status_for_nobody(server, path, headers=None, method="GET"):
    question = json.dumps([server.port, method, path, headers or {}])
    command = [_PYTHON, "-I", "-c", _ASK]
    return int(subprocess.check_output(command, input=question, text=True, user="nobody", cwd="/"))


def path_of(address):
    return "/" + address.split("/", 3)[3]


def cookie_of(response):
    return {"Cookie": response.getheader("Set-Cookie").partition(";")[0]}


@pytest.fixture(scope="module")
def owned(tmp_path_factory):
    """A default server on a private file, with what it gave the browser and what `viewer token` prints."""
    folder = tmp_path_factory.mktemp("owned")
    (model := chain(folder / "m.onnx", "Relu")).chmod(0o600)
    browser, opened = folder / "browser", folder / "opened"
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" > "{opened}"\n')
    browser.chmod(0o755)
    env = DEFAULT_TOKEN | {"BROWSER": str(browser)}
    with running_server(model, data_dir=folder / "data", options=[], env=env) as server:
        eventually(lambda: opened.exists() and opened.read_text())
        server.opened, server.model = opened.read_text(), model
        server.token = run_viewer("token", "--data-dir", folder / "data", env=DEFAULT_TOKEN).stdout.strip()
        server.bearer = {"Authorization": f"Bearer {server.token}"}
        server.id = json.loads(ask(server, "/api/models", server.bearer).body)["models"][0]["id"]
        yield server


@second_account
def test_another_account_gets_nothing_but_what_a_link_shares(owned):
    model = f"/api/models/{owned.id}"
    for path in ("/", "/?token=", "/api/models", "/api/shares", f"/m/{owned.id}", model, f"{model}/script"):
        assert status_for_nobody(owned, path) == 401, path
    assert status_for_nobody(owned, f"{model}/shares", method="POST") == 401
    assert status_for_nobody(owned, model, method="DELETE") == 401
    secret = json.loads(ask(owned, f"{model}/shares", owned.bearer, "POST").body)["secret"]
    assert (
        status_for_nobody(owned, f"/s/{secret}") == status_for_nobody(owned, f"/api/models/{secret}") == 200
    )
    assert status_for_nobody(owned, model, owned.bearer) == 200


@second_account
def test_the_browsers_address_works_once_and_only_for_the_owner(owned):
    assert status_for_nobody(owned, path_of(owned.opened)) == 401
    first = ask(owned, path_of(owned.opened))
    assert ask(owned, first.getheader("Location"), cookie_of(first)).status == 200
    assert ask(owned, path_of(owned.opened)).status == 401


@second_account
def test_an_address_read_from_a_log_and_a_cookie_sent_to_another_port_are_of_no_use(owned):
    cookie = cookie_of(ask(owned, path_of(owned.address)))
    assert ask(owned, "/api/models", cookie).status == 200
    assert status_for_nobody(owned, "/api/models", cookie) == 401
    assert status_for_nobody(owned, path_of(owned.address)) == 401


def test_the_token_is_in_no_output_and_no_command_line(owned):
    server = psutil.Process(owned.process.pid)
    words = [word for each in (server, *server.children(recursive=True)) for word in each.cmdline()]
    assert len(owned.token) == 48
    assert owned.token not in " ".join([*words, owned.address, owned.opened, owned.stderr()])


def test_the_printed_address_needs_no_cookie_and_no_extra_redirect(owned):
    location = ask(owned, path_of(owned.address)).getheader("Location")
    assert urlsplit(location).path == f"/m/{owned.id}"
    assert ask(owned, location).status == 200
    assert ask(owned, f"/m/{owned.id}").status == 401


def test_a_browsers_code_expires(monkeypatch):
    codes = Codes()
    opened, printed = (issue("/").partition("=")[2] for issue in (codes.to_open, codes.to_print))
    later = time.monotonic() + 301
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert (codes.redeem(opened, 0), codes.redeem(printed, 0)) == (False, True)


def test_a_code_printed_to_a_terminal_admits_any_account(monkeypatch):
    """As when the server runs under sudo or in a container, and the browser does not."""
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    codes = Codes()
    code = re.fullmatch(r"/m/1\?token=(\w+)#v=1", codes.to_print("/m/1#v=1"))[1]
    assert codes.redeem(code, 4321)


def test_the_header_for_curl(tmp_path):
    words = "token", "--data-dir", tmp_path, "--header"
    assert (
        run_viewer(*words, env=DEFAULT_TOKEN).stdout
        == f"Authorization: Bearer {(tmp_path / 'token').read_text()}"
    )
    assert run_viewer(*words, env={"VIEWER_TOKEN": "chosen"}).stdout == "Authorization: Bearer chosen\n"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_share_finds_the_token_of_the_owners_server(owned, host, tmp_path):
    url = f"http://{host}:{owned.port}/"
    env = {"VIEWER_TOKEN": "that-of-a-team-server", "VIEWER_DATA_DIR": str(tmp_path)}
    done = run_viewer("share", owned.model, "--server", url, env=env)
    assert done.stdout.startswith(url + "s/"), done.stderr
    assert ask(owned, path_of(done.stdout.strip())).status == 200


def test_share_takes_the_printed_address(tmp_path):
    model = chain(tmp_path / "m.onnx", "Relu")
    with running_server() as server:
        done = run_viewer("share", model, "--server", server.address, env=DEFAULT_TOKEN)
    assert done.stdout.startswith(server.url + "s/"), done.stderr


_LISTEN = """
import socket
with socket.create_server(("127.0.0.1", 0)) as listener:
    print(listener.getsockname()[1], flush=True)
    connection, _ = listener.accept()
    print(connection.recv(9999).decode(), flush=True)
    connection.sendall(b"HTTP/1.0 401 No\\r\\n\\r\\n")
"""


@second_account
@pytest.mark.parametrize("user", ["nobody", "root"], ids=["another account's", "the owner's tunnel"])
def test_share_sends_the_token_to_no_other_listener(owned, user):
    env = DEFAULT_TOKEN | {"VIEWER_DATA_DIR": str(owned.model.parent / "data")}
    command = [_PYTHON, "-I", "-c", _LISTEN]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, user=user, cwd="/") as other:
        try:
            url = f"http://127.0.0.1:{int(other.stdout.readline())}"
            done = run_viewer("share", owned.model, "--server", url, env=env)
        finally:
            other.terminate()
        received = other.stdout.read()
    assert "needs its access token" in done.stderr
    assert "Host: " in received
    assert "Authorization" not in received
