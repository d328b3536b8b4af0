"""Make requests: check the host, follow redirects, add credentials, retry, and explain a refusal."""

from __future__ import annotations

import base64
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import TypeVar

import httpx

from viewer.errors import ViewerError, install_command
from viewer.heartbeat import send_heartbeat
from viewer.sources.remote import addresses
from viewer.sources.remote.addresses import endpoint, hub_place, origin_of, shown
from viewer.sources.remote.errors import NotFoundError, UnreachableError

T = TypeVar("T")

PAUSES = (0.2, 0.6, 2.0)
"""The seconds before each retry."""
_LONGEST_PAUSE = 10
_REDIRECTS = 10
_PASSING = (408, 429, 500, 502, 503, 504)


@cache
def _client(scheme: str) -> httpx.Client:
    import ssl

    return httpx.Client(
        # Loading the certificates is slow. A context without them trusts nothing.
        verify=scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        timeout=httpx.Timeout(30, connect=10),
        headers={"Accept-Encoding": "identity", "User-Agent": "viewer"},
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )


class Resource:
    """One URL. Where it redirects to is remembered, which saves a round trip for each later request."""

    def __init__(self, url: str, hosts: Sequence[str] | None) -> None:
        self._url, self._hosts = url, hosts
        self._target: httpx.URL | None = None
        self.commit = ""
        """The commit that the Hub served the file from."""

    def get(
        self,
        headers: dict[str, str],
        read: Callable[[httpx.Response], T],
        *,
        retry: bool = True,
        head: bool = False,
    ) -> T:
        """Pass a successful response to `read`. That is called again if the connection breaks."""
        pauses = iter(PAUSES if retry else ())
        while True:
            asked = 0
            try:
                with closing(self._respond("HEAD" if head else "GET", headers)) as response:
                    if response.status_code in (200, 206, 416):
                        return read(response)
                    if response.status_code not in _PASSING:
                        raise self._refusal(response)
                    reason = f"the server answered with status {response.status_code}"
                    after = response.headers.get("Retry-After", "")
                    asked = min(int(after[:6]), _LONGEST_PAUSE) if after.isdecimal() else 0
            except httpx.RequestError as error:
                reason = _reason(error)
            except (httpx.InvalidURL, UnicodeError):
                message = f"{shown(self._url)} is not a valid address, or redirects to none. Check it."
                raise ViewerError("unreadable", message) from None
            if (pause := next(pauses, None)) is None:
                message = f"{shown(self._url)} cannot be fetched: {reason}. Check the address and try again."
                raise UnreachableError("unreadable", message)
            send_heartbeat()
            time.sleep(max(pause, asked))

    def _respond(self, method: str, headers: dict[str, str]) -> httpx.Response:
        if target := self._target:
            self._target = None
            if (response := self._send(method, target, headers)).is_success:
                self._target = target
                return response
            response.close()  # A signed URL expires, so start again from the address.
        url = first = httpx.URL(self._url)
        for _ in range(_REDIRECTS):
            response = self._send(method, url, headers)
            self.commit = response.headers.get("X-Repo-Commit", self.commit)
            if not response.has_redirect_location:
                self._target = url if url != first and response.is_success else None
                return response
            response.close()
            previous, url = url, url.join(response.headers["Location"])
            if url.scheme not in ("https", previous.scheme):
                message = f"{shown(self._url)} redirects to an address that is not https. Download the file."
                raise ViewerError("unreadable", message)
        raise ViewerError("unreadable", f"{shown(self._url)} redirects too many times. Check the address.")

    def _send(self, method: str, url: httpx.URL, headers: dict[str, str]) -> httpx.Response:
        origin = _origin(url)
        if self._hosts is not None and not addresses.is_listed(*origin, self._hosts):
            message = (
                f"This server may not fetch from {url.netloc.decode()}. "
                "Ask its operator to list that host, or upload the file."
            )
            raise ViewerError("forbidden", message)
        is_hub = origin == origin_of(endpoint())
        if is_hub and addresses.is_switched_on("HF_HUB_OFFLINE"):
            message = f"{shown(self._url)} is not in the cache, and HF_HUB_OFFLINE is set. Unset it."
            raise UnreachableError("unreadable", message)
        named = httpx.URL(self._url)
        if origin == _origin(named):
            if named.userinfo:
                secret = base64.b64encode(f"{named.username}:{named.password}".encode()).decode()
                headers = headers | {"Authorization": f"Basic {secret}"}
            elif is_hub and (token := addresses.hub_token(is_for_others=self._hosts is not None)):
                headers = headers | {"Authorization": f"Bearer {token}"}
        client = _client(url.scheme)
        request = client.build_request(method, url.copy_with(userinfo=b""), headers=headers)
        return client.send(request, stream=True)

    def _refusal(self, response: httpx.Response) -> ViewerError:
        status, code, address = response.status_code, response.headers.get("X-Error-Code"), shown(self._url)
        place = hub_place(self._url) or hub_place(address.replace("/api/", "/", 1))
        login = f"set HF_TOKEN, or run `hf auth login`, which needs: {install_command('huggingface-hub')}"
        if self._hosts is not None:
            login = "ask the server's operator to set VIEWER_HUB_TOKEN"
        if place and code == "GatedRepo":
            message = f"{place.repository} is gated. Accept its terms on its page, then {login}."
        elif place and code == "RevisionNotFound":
            message = f"{place.repository} has no revision {place.revision}. Check the branch, tag or commit."
        elif place and (code == "RepoNotFound" or status == 401):
            message = f"There is no repository {place.repository}. Check the name; if private, {login}."
        elif place and status == 404:
            message = f"{place.repository} has no file {place.file}. Check the path."
            return NotFoundError("unreadable", message)
        elif status in (404, 410):
            return NotFoundError("unreadable", f"{address} does not exist ({status}). Check the address.")
        elif status in (401, 403):
            message = (
                f"The server refuses access to {address} ({status}). "
                "If the address has expired, get a new one. Otherwise download the file and open that."
            )
        else:
            message = f"The server answered {address} with status {status}. Check the address."
        return ViewerError("unreadable", message)


def _origin(url: httpx.URL) -> tuple[str, str, int]:
    """Return where httpx will connect. Another parser could read a strange URL differently."""
    return url.scheme, url.raw_host.decode().lower(), url.port or (443 if url.scheme == "https" else 80)


def _reason(error: httpx.RequestError) -> str:
    """Describe a failure in our own words, because the library's text may quote a secret."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "the server's certificate is not trusted (SSL_CERT_FILE names the trusted ones)"
    if isinstance(error, httpx.TimeoutException):
        return "the server does not answer"
    if isinstance(error, httpx.ConnectError | httpx.ProxyError):
        return "the server cannot be reached"
    return "the connection broke"
