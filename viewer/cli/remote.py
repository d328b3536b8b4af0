"""A client of another viewer's HTTP API."""

import json
import secrets
from collections.abc import Iterable, Iterator
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import parse_qs, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from viewer.cli.own_server import own_server
from viewer.errors import ViewerError
from viewer.settings import Settings


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would take the token to a host that the user did not name."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class Remote:
    def __init__(self, url: str, token: str, default_token: str = "") -> None:
        """Without `token`, it takes that of the user's own server, the code in `url`, or the default."""
        if not url.lower().startswith(("http://", "https://")):
            raise ViewerError("usage", f"--server {url!r} must start with http:// or https://.")
        base, _, query = url.partition("#")[0].partition("?")
        self._url = base.rstrip("/") + "/"
        self._own = None if token else own_server(self._url)
        found = self._own.token if self._own else parse_qs(query).get("token", [""])[0]
        token = (token or found or default_token).strip()
        if not (token.isascii() and token.isprintable()):
            raise ViewerError("usage", "The token holds characters that no token has. Copy it again.")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def ask(self, method: str, path: str, body: object = None) -> Any:
        content = None if body is None else json.dumps(body).encode()
        return self._send(method, path, content, {"Content-Type": "application/json"})

    def upload(self, path: str, folder: Path) -> Any:
        """Streams the folder's files as a multipart form."""
        boundary = secrets.token_hex(16)
        parts: list[bytes | Path] = []
        for file in filter(Path.is_file, sorted(folder.rglob("*"))):
            name = file.relative_to(folder).as_posix().translate({34: "%22", 10: "_", 13: "_"})
            head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'
            parts += [head.encode(errors="replace"), file, b"\r\n"]
        parts.append(f"--{boundary}--\r\n".encode())
        size = sum(len(part) if isinstance(part, bytes) else part.stat().st_size for part in parts)
        headers = {"Content-Type": f"multipart/form-data; boundary={boundary}", "Content-Length": str(size)}
        return self._send("POST", path, _chunks(parts), headers)

    def _send(
        self, method: str, path: str, body: bytes | Iterable[bytes] | None, headers: dict[str, str]
    ) -> Any:
        seconds = Settings.from_environment().remote_seconds
        try:
            request = Request(self._url + path, body, self._headers | headers, method=method)
            proxies = ProxyHandler({} if self._own else None)
            with build_opener(_NoRedirects, proxies).open(self._pinned(request), timeout=seconds) as answer:
                return json.load(answer)
        except HTTPError as error:
            with error:
                raise ViewerError("remote", self._refusal(error)) from None
        except json.JSONDecodeError:
            raise ViewerError("remote", f"{self._url} is not a viewer server. Check --server.") from None
        except TimeoutError:
            message = f"{self._url} was silent for {seconds:g} s. Raise VIEWER_REMOTE_SECONDS to wait longer."
            raise ViewerError("remote", message) from None
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            raise ViewerError("remote", f"{self._url} does not answer: {cause}. Check --server.") from None

    def _pinned(self, request: Request) -> Request:
        """A token that was found goes only to the process in which it was found."""
        if own := self._own:
            if not own.is_listening():
                raise ViewerError("remote", f"The server at {self._url} has stopped. Start it again.")
            request.add_header("Host", urlsplit(self._url).netloc)
            request.host = (
                f"[{own.address}]:{own.port}" if ":" in own.address else f"{own.address}:{own.port}"
            )
        return request

    def _refusal(self, error: HTTPError) -> str:
        if error.code == 401:
            return (
                f"{self._url} needs its access token. Give the right one in VIEWER_TOKEN; "
                "`viewer token` prints it on the server's computer."
            )
        try:
            return f"{self._url} refused: {json.load(error)['error']['message']}"
        except (ValueError, LookupError, TypeError, OSError):
            return (
                f"{self._url} answered {error.code} {error.reason}. Check --server, and any proxy's limits."
            )


def _chunks(parts: list[bytes | Path]) -> Iterator[bytes]:
    for part in parts:
        if isinstance(part, bytes):
            yield part
        else:
            with part.open("rb") as file:
                while chunk := file.read(1 << 20):
                    yield chunk
