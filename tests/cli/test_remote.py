"""The HTTP client sends the token only where the user said."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from viewer.cli.remote import Remote
from viewer.errors import ViewerError


@contextmanager
def listener(status=200, body=b"{}", **headers):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in ("http_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def test_a_redirect_is_not_followed():
    with (
        listener() as (other, received),
        listener(307, b"", Location=other) as (url, _),
        pytest.raises(ViewerError, match="answered 307 Temporary Redirect"),
    ):
        Remote(url, "secret").ask("POST", "api/x", {})
    assert received == []


@pytest.mark.parametrize(
    ("names", "is_proxied"), [("http_proxy", True), ("http_proxy no_proxy", False), ("all_proxy", False)]
)
def test_the_proxy_is_chosen_as_python_chooses_it(monkeypatch, names, is_proxied):
    with listener() as (proxy, proxied), listener() as (url, direct):
        for name in names.split():
            monkeypatch.setenv(name, "127.0.0.1" if name == "no_proxy" else proxy)
        Remote(url, "secret").ask("POST", "api/x", {})
    assert (len(proxied), len(direct)) == (is_proxied, not is_proxied)


def test_an_upload_states_its_length_and_names_its_files(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "模型.data").write_bytes(b"w" * 200_000)
    with listener() as (url, received):
        Remote(url, "secret").upload("api/models", tmp_path)
    [(_, headers, body)] = received
    assert headers["Authorization"] == "Bearer secret"
    assert 'filename="sub/模型.data"'.encode() in body
    assert b"\r\n\r\n" + b"w" * 200_000 + b"\r\n--" in body


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [(200, b"<html>", "is not a viewer server"), (413, b'{"error":{"message":"Big."}}', "refused: Big.")],
)
def test_a_bad_response_is_explained(status, body, message):
    with listener(status, body) as (url, _), pytest.raises(ViewerError, match=message):
        Remote(url, "secret").ask("POST", "api/x", {})
