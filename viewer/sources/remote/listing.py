"""List the files of a Hugging Face repository."""

from __future__ import annotations

import json
from collections.abc import Sequence
from urllib.parse import quote

import httpx

from viewer.errors import ViewerError
from viewer.sources.remote.addresses import HubPlace, endpoint
from viewer.sources.remote.client import Resource

_PAGES = 50


def list_files(place: HubPlace, hosts: Sequence[str] | None = None) -> dict[str, int]:
    """Return the size of each file in a folder and its subfolders, by its path in the repository."""
    tree = f"{endpoint()}/api/{place.type}s/{place.name}/tree/{quote(place.revision, safe='')}"
    url = f"{tree}/{quote(place.file)}".rstrip("/") + "?recursive=true"
    files: dict[str, int] = {}

    def read(response: httpx.Response) -> str:
        try:
            entries = json.loads(response.read())
            files.update({str(each["path"]): int(each["size"]) for each in entries if each["type"] == "file"})
        except (ValueError, KeyError, TypeError):
            message = f"The list of files of {place.repository} cannot be read. Write {place.address}/FILE."
            raise ViewerError("unreadable", message) from None
        return response.links.get("next", {}).get("url", "")

    for _ in range(_PAGES):
        if not (following := Resource(url, hosts).get({}, read)):
            return files
        url = f"{url.partition('?')[0]}?{following.partition('?')[2]}"  # A mirror may link to the Hub itself.
    message = f"{place.repository} has too many files to list. Name a folder or a file in it."
    raise ViewerError("unreadable", message)
