"""A file server on loopback for tests of addresses. It can act as the Hugging Face Hub, and can misbehave.

Set VIEWER_CACHE_DIR to a temporary folder before a test opens an address.
"""

from __future__ import annotations

import contextlib
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

_HUB_FILE = re.compile(r"/([^/]+/[^/]+)/resolve/[^/]+/(.*)")
_HUB_TREE = re.compile(r"/api/models/([^/]+/[^/]+)/tree/[^/]+/?(.*)")
_CHUNK = 1 << 16


class Request(NamedTuple):
    path: str
    headers: dict[str, str]
    method: str


class FileServer(ThreadingHTTPServer):
    """Serves a folder, as `with FileServer(folder) as server`. As HF_ENDPOINT, ORG/REPO is a subfolder."""

    def __init__(self, folder: Path, *, ranges=True, etag=True, latency=0.0, bytes_per_second=0.0) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.ranges, self.etag = folder, ranges, etag
        """With "HEAD" for `etag`, only that method gives the ETag."""
        self.latency, self.bytes_per_second = latency, bytes_per_second
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.requests: list[Request] = []
        self.sent = 0
        """The bytes of all response bodies."""
        self.answers: dict[str, tuple[int, dict[str, str]]] = {}
        """A fixed status and headers for a path, such as a redirect."""
        self.failures: list[int | str] = []
        """What the next requests get: a status, or "cut" for a body that ends early."""
        self._busy_until = 0.0
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_) -> None:
        """Clients close connections in the middle of a response on purpose."""

    def pace(self, count: int, since: float) -> None:
        """Count bytes, and wait until the one link that all connections share has carried them."""
        with self._lock:
            self.sent += count
            if not self.bytes_per_second:
                return
            until = self._busy_until = max(self._busy_until, since) + count / self.bytes_per_second
        time.sleep(max(0, until - time.monotonic()))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: FileServer

    def log_message(self, *_) -> None:
        pass

    def do_GET(self) -> None:
        server, path = self.server, urlsplit(self.path).path
        server.requests.append(Request(self.path, dict(self.headers), self.command))
        time.sleep(server.latency)
        failure = server.failures.pop(0) if server.failures else None
        if isinstance(failure, int):
            self._head(failure, {})
        elif path in server.answers:
            self._head(*server.answers[path])
        elif tree := _HUB_TREE.fullmatch(path):
            self._list(server.folder / tree[1], unquote(tree[2]))
        else:
            hub = _HUB_FILE.fullmatch(path)
            file = server.folder / unquote(f"{hub[1]}/{hub[2]}" if hub else path[1:])
            if file.is_file():
                self._file(file, is_cut=failure == "cut")
            else:
                is_known = not hub or (server.folder / hub[1]).is_dir()
                self._head(404, {"X-Error-Code": "EntryNotFound" if is_known else "RepoNotFound"})

    def do_HEAD(self) -> None:
        self.do_GET()

    def _list(self, repository: Path, folder: str) -> None:
        if not (repository / folder).is_dir():
            self._head(404, {"X-Error-Code": "EntryNotFound" if repository.is_dir() else "RepoNotFound"})
            return
        entries = [
            {"type": "file", "path": file.relative_to(repository).as_posix(), "size": file.stat().st_size}
            for file in sorted((repository / folder).rglob("*"))
            if file.is_file()
        ]
        body = json.dumps(entries).encode()
        self._head(200, {}, len(body))
        self.wfile.write(body)

    def _file(self, file: Path, is_cut: bool) -> None:
        status = file.stat()
        has_etag = self.server.etag in (True, self.command)
        headers = {"ETag": f'"{status.st_size:x}-{status.st_mtime_ns:x}"'} if has_etag else {}
        start, end = 0, status.st_size
        asked = self.server.ranges and re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if asked:
            start, end = int(asked[1]), min(int(asked[2]) + 1, end)
            if start >= end:
                self._head(416, headers | {"Content-Range": f"bytes */{status.st_size}"})
                return
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{status.st_size}"
        self._head(206 if asked else 200, headers, end - start)
        if self.command == "HEAD":
            return
        if is_cut:
            end, self.close_connection = (start + end) // 2, True
        began = time.monotonic()
        with file.open("rb") as content, contextlib.suppress(ConnectionError):
            content.seek(start)
            for at in range(start, end, _CHUNK):
                self.server.pace(len(chunk := content.read(min(_CHUNK, end - at))), began)
                self.wfile.write(chunk)

    def _head(self, status: int, headers: dict[str, str], length: int = 0) -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(length)}).items():
            self.send_header(name, value)
        self.end_headers()
