"""One file on a server: its state, and its bytes by range or as a whole."""

from __future__ import annotations

import hashlib
import re
import time
from contextlib import suppress
from typing import IO, TYPE_CHECKING

from viewer.errors import ViewerError
from viewer.settings import MEGABYTE, Settings
from viewer.sources.remote.addresses import file_name, hub_place, shown
from viewer.sources.remote.errors import NotFoundError, UnreachableError
from viewer.sources.remote.hub_cache import Downloaded, downloaded
from viewer.sources.remote.record import Record, State
from viewer.sources.remote.transfer import Transfer

if TYPE_CHECKING:
    from httpx import Response

    from viewer.sources.remote.client import Resource

_HASH = "sha256:"
_CONTENT_RANGE = re.compile(r"bytes (?:(\d{1,18})-(\d{1,18})|\*)/(\d{1,18})")


class Origin:
    def __init__(self, record: Record, url: str) -> None:
        self.record, self.url, self.name = record, url, file_name(url)
        self._transfer = Transfer(record.path.parent, self.name)
        self._resources: dict[str, Resource] = {}
        self.latency = 0.0
        """The shortest wait for a response, in seconds, or 0 before the first one."""

    def _resource(self, commit: str = "") -> Resource:
        """Return the file's URL. On the Hub, a commit gives one whose contents cannot change."""
        from viewer.sources.remote.client import Resource

        place = hub_place(self.url) if commit else None
        url = place._replace(revision=commit).url if place else self.url
        return self._resources.setdefault(url, Resource(url, self.record.hosts))

    def state(self) -> State:
        """Return the file's state, and ask the server only if the known one is old."""
        known = self.record.state(self.url)
        if known and self.url == self.record.url and known.version.startswith(_HASH):
            return known  # Only a new download could tell more. Opening the address again makes one.
        if not (known and self.record.is_fresh(known)):
            self._transfer.begin(0)
            return self.check()
        if known.is_absent:
            raise NotFoundError("unreadable", f"{shown(self.url)} does not exist. Check the address.")
        return known

    def check(self) -> State:
        """Ask the server for the file's state. If it cannot be reached, use the state that is known."""

        def read(response: Response) -> State:
            state = self._state_in(response)
            if response.status_code == 206 and response.headers.get("Content-Length") == "1":
                response.read()  # This keeps the connection open for the next request.
            return state

        known = self.record.state(self.url)
        copy = self.downloaded()
        try:
            state = self._resource().get({"Range": "bytes=0-0"}, read, retry=not (known or copy))
            if state.has_ranges and not state.version:
                state = self._with_version(state)
        except UnreachableError:
            if copy and not (known and known.version and known.commit == copy.commit):
                known = State(copy.commit, copy.file.size, True, copy.commit, 0.0)
            if not known or not known.version:
                raise
            state = known._replace(checked=time.time())
        except NotFoundError:
            if self.url != self.record.url:
                self.record.note(self.url, State("", -1, False, "", time.time(), is_absent=True))
            raise
        self.record.note(self.url, state)
        return state

    def downloaded(self, commit: str = "") -> Downloaded | None:
        """Look in the user's Hugging Face cache, which a server does not lend to its members."""
        return downloaded(self.url, commit) if self.record.hosts is None else None

    def _with_version(self, state: State) -> State:
        """Ask with HEAD, because some mirrors of the Hub give the ETag only there."""
        with suppress(ViewerError):
            if (found := self._head()).version and found.size == state.size:
                return found._replace(has_ranges=True)
        # Without a version, two ranges could come from different files. So such a file is fetched whole.
        return state._replace(has_ranges=False)

    def _head(self) -> State:
        def read(response: Response) -> State:
            response.read()
            return self._state_in(response)

        return self._resource().get({}, read, head=True)

    def fetch(self, state: State, start: int, end: int) -> bytes | None:
        """Fetch a range, or return None if the server ignores the range."""
        data = bytearray()

        def read(response: Response) -> bool:
            if response.status_code == 200:
                return False
            waited = time.perf_counter() - asked
            self.latency = min(self.latency or waited, waited)
            self._require_current(state, response)
            found = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
            if not found or not found[1] or int(found[1]) != at or int(found[2]) >= end:
                raise self._wrong_range()
            del data[at - start :]
            for chunk in response.iter_raw():
                data.extend(chunk)
                self._transfer.add(len(chunk))
                if start + len(data) > end:
                    raise self._wrong_range()
            if start + len(data) == at:
                raise self._wrong_range()
            return True

        while (at := start + len(data)) < end:  # A server may send less than was asked for.
            self._transfer.begin(state.size)
            asked = time.perf_counter()
            if not self._resource(state.commit).get({"Range": f"bytes={at}-{end - 1}"}, read):
                return None
        return bytes(data)

    def download(self, state: State, file: IO[bytes]) -> State:
        """Write the whole file. The returned state has a version and a size even if the server gives none."""
        limit = Settings.from_environment().upload_mb

        def read(response: Response) -> State:
            if response.status_code != 200:
                raise self._wrong_range()
            content = hashlib.sha256()
            needs_hash = not state.version or state.version.startswith(_HASH)
            if not needs_hash:
                self._require_current(state, response)
            file.truncate(file.seek(0))
            for chunk in response.iter_bytes():
                file.write(chunk)
                content.update(chunk if needs_hash else b"")
                self._transfer.add(len(chunk))
                if file.tell() > limit * MEGABYTE:
                    message = f"{self.name} is larger than the limit of {limit:,} MB. Raise VIEWER_UPLOAD_MB."
                    raise ViewerError("unreadable", message)
            file.flush()
            version = _HASH + content.hexdigest() if needs_hash else state.version
            return state._replace(version=version, size=file.tell())

        self._transfer.begin(state.size)
        found = self._resource(state.commit).get({}, read)
        if state.version:
            self._require_same(state, found)
        else:
            self.record.note(self.url, found)
        return found

    def _state_in(self, response: Response) -> State:
        headers = response.headers
        ranged = _CONTENT_RANGE.fullmatch(headers.get("Content-Range", ""))
        length = headers.get("Content-Length", "") if response.status_code == 200 else ""
        size = int(ranged[3]) if ranged else int(length) if length.isdecimal() else -1
        if headers.get("Content-Encoding", "identity") != "identity":
            size = -1
        version = (headers.get("ETag") or headers.get("Last-Modified", "")) if size >= 0 else ""
        has_ranges = size >= 0 and response.status_code == 206
        return State(version.removeprefix("W/"), size, has_ranges, self._resource().commit, time.time())

    def _require_current(self, state: State, response: Response) -> None:
        if not (found := self._state_in(response)).version:
            is_pinned = state.commit and hub_place(self.url) and found.size == state.size
            found = state if is_pinned else self._head()
        self._require_same(state, found)

    def _require_same(self, state: State, found: State) -> None:
        if state[:2] != found[:2]:
            self.record.note(self.url, found)
            message = f"{self.name} has changed on the server since it was opened. Reload the model."
            raise ViewerError("changed", message)

    def _wrong_range(self) -> ViewerError:
        message = f"The server sent the wrong part of {self.name}. Download the file and open that."
        return ViewerError("unreadable", message)
