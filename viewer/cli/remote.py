"""A client of another viewer's HTTP API."""

import json
import ssl
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs
from urllib.request import getproxies, proxy_bypass

import httpx

from viewer.cli import progress
from viewer.cli.own_server import own_server
from viewer.errors import ViewerError
from viewer.settings import Settings


class Remote:
    def __init__(self, url: str, token: str, default_token: str = "") -> None:
        """Without `token`, use the token of the user's own server, the one in `url`, or `default_token`."""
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
        """Send `body` as JSON, and return the decoded response."""
        return self._send(method, path, json=body)

    def upload(self, path: str, folder: Path) -> Any:
        """Stream the folder's files as a multipart form, and return the decoded response."""
        with ExitStack() as stack:
            files = [
                ("file", (_form_name(file.relative_to(folder)), stack.enter_context(file.open("rb"))))
                for file in filter(Path.is_file, sorted(folder.rglob("*")))
            ]
            return self._send("POST", path, files=files)

    def _send(self, method: str, path: str, **body: Any) -> Any:
        seconds = Settings.from_environment().remote_seconds
        try:
            request = httpx.Request(method, self._url + path, headers=self._headers, **body)
            if "files" in body:
                request.stream = _Upload(request)
            with httpx.Client(
                follow_redirects=False,  # A redirect could take the token to a host that nobody named.
                trust_env=False,
                proxy=None if self._own else _proxy_for(request.url),
                verify=ssl.create_default_context(),  # The system's certificates include a company's own.
                timeout=seconds,
            ) as client:
                response = client.send(self._pin_to_own_server(request))
            if not response.is_success:
                raise ViewerError("remote", self._error_message(response))
            return response.json()
        except json.JSONDecodeError:
            raise ViewerError("remote", f"{self._url} is not a viewer server. Check --server.") from None
        except httpx.TimeoutException:
            message = f"{self._url} was silent for {seconds:g} s. Raise VIEWER_REMOTE_SECONDS to wait longer."
            raise ViewerError("remote", message) from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, OverflowError, ImportError) as error:
            # httpx raises ImportError for a SOCKS proxy, which needs another package.
            cause = str(error).rstrip(".")
            raise ViewerError("remote", f"{self._url} does not answer: {cause}. Check --server.") from None

    def _pin_to_own_server(self, request: httpx.Request) -> httpx.Request:
        """Send a token that was found in a local process only to that process. The Host header stays."""
        if own := self._own:
            if not own.is_listening():
                raise ViewerError("remote", f"The server at {self._url} has stopped. Start it again.")
            request.url = request.url.copy_with(host=own.address, port=own.port)
        return request

    def _error_message(self, response: httpx.Response) -> str:
        if response.status_code == 401:
            return (
                f"{self._url} needs its access token. Give the right one in VIEWER_TOKEN; "
                "`viewer token` prints it on the server's computer."
            )
        try:
            return f"{self._url} refused: {response.json()['error']['message']}"
        except (ValueError, LookupError, TypeError):
            status = f"{response.status_code} {response.reason_phrase}"
            return f"{self._url} answered {status}. Check --server, and any proxy's limits."


class _Upload(httpx.SyncByteStream):
    """A request body that reports how much of it has been sent."""

    def __init__(self, request: httpx.Request) -> None:
        self._stream: Any = request.stream
        self._size = int(request.headers["Content-Length"])

    def __iter__(self) -> Iterator[bytes]:
        sent = 0
        for chunk in self._stream:
            yield chunk
            sent += len(chunk)
            progress.report("Uploading the copy", sent / self._size)


def _form_name(path: Path) -> str:
    """Replace line breaks and bytes that are not UTF-8, which a form's file name cannot hold."""
    return path.as_posix().translate({10: "_", 13: "_"}).encode(errors="replace").decode()


def _proxy_for(url: httpx.URL) -> str | None:
    """Choose the proxy as Python does. httpx would ignore the system's exceptions, and use ALL_PROXY."""
    proxy = getproxies().get(url.scheme)
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
