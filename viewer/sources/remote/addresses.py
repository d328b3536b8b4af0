"""Turn an address into a file's URL, or into a place in a Hugging Face repository."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from viewer.errors import ViewerError

_HUB_HOSTS = ("huggingface.co", "www.huggingface.co", "hf.co")
_TYPE = r"(?:(?P<type>model|dataset|space|kernel|bucket)s/)?+"
_REVISION = r"(?P<revision>refs/pr/\d+|refs/convert/[\w.-]+|[^/]+)"
# The grammar of huggingface_hub's parse_hf_uri.
_URI = re.compile(rf"(?i:hf)://{_TYPE}(?P<name>[^/@]+/[^/@]+)(?:@{_REVISION})?(?:/(?P<file>.*))?")
_PAGE = re.compile(
    rf"/{_TYPE}(?P<name>[^/]+(?:/[^/]+)?)/(?P<view>blob|resolve|raw|tree)/{_REVISION}(?:/(?P<file>.*))?"
)
_FRONT_PAGE = re.compile(rf"/{_TYPE}(?P<name>[^/]+/[^/]+)/?")
_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


class HubPlace(NamedTuple):
    """A file or a folder in a Hugging Face repository."""

    name: str
    type: str
    revision: str
    file: str
    """The path inside the repository. It is empty for the whole repository."""
    is_folder: bool
    """False also for an hf:// path, which does not say whether it is a folder."""

    @property
    def repository(self) -> str:
        return self.name if self.type == "model" else f"{self.type}s/{self.name}"

    @property
    def url(self) -> str:
        return f"{endpoint()}/{self.repository}/resolve/{quote(self.revision, safe='')}/{quote(self.file)}"

    @property
    def address(self) -> str:
        revision = "" if self.revision == "main" else f"@{quote(self.revision, safe='')}"
        return f"hf://{self.repository}{revision}/{self.file}".rstrip("/")


def endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def hub_place(address: str) -> HubPlace | None:
    """Parse an hf:// address or the address of a Hugging Face page. Return None for other addresses."""
    if address.lower().startswith("hf://"):
        if not (found := _URI.fullmatch(address)):
            raise ViewerError("usage", f"{address} names no file. Write hf://ORG/REPO/FILE.")
        file = found["file"] or ""
    elif found := _page(address):
        file = unquote(found.groupdict().get("file") or "")
    else:
        return None
    parts = found.groupdict()
    revision = unquote(parts.get("revision") or "main")
    if ".." in (*file.split("/"), revision) or not _NAME.fullmatch(found["name"]):
        raise ViewerError("usage", f"{shown(address)} names no file. Write hf://ORG/REPO/FILE.")
    if found["type"] == "bucket":
        message = f"{shown(address)} is in a bucket. Download it first, with `hf buckets cp`."
        raise ViewerError("usage", message)
    is_folder = file[-1:] in ("", "/") or parts.get("view") == "tree"
    file = posixpath.normpath(f"./{file}")
    return HubPlace(found["name"], found["type"] or "model", revision, "" if file == "." else file, is_folder)


def _page(address: str) -> re.Match[str] | None:
    if origin_of(address)[1] in _HUB_HOSTS:
        path = urlsplit(address).path
    elif address.startswith(f"{endpoint()}/"):
        path = urlsplit(address).path.removeprefix(urlsplit(endpoint()).path)
        if re.search(r"\.[a-z]{2,6}$", path):  # A mirror may serve plain files too.
            return _PAGE.fullmatch(path)
    else:
        return None
    return _PAGE.fullmatch(path) or _FRONT_PAGE.fullmatch(path)


def file_url(address: str) -> str:
    if (place := hub_place(address := address.strip())) is None:
        return address.partition("#")[0]
    if place.is_folder:
        raise ViewerError("unreadable", f"{shown(address)} names no file. Write {place.address}/FILE.")
    return place.url


def sibling_url(url: str, location: str, commit: str) -> str:
    """Return the URL of a file at a relative location. On the Hub it comes from the same commit."""
    if place := hub_place(url):
        file = posixpath.normpath(posixpath.join(posixpath.dirname(place.file), location))
        return place._replace(file=file, revision=commit or place.revision).url
    parts = urlsplit(url)  # The query is kept, because it may be the key to the whole folder.
    path = posixpath.join(posixpath.dirname(parts.path), quote(location, errors="replace"))
    return parts._replace(path=posixpath.normpath(path)).geturl()


def origin_of(url: str) -> tuple[str, str, int]:
    """Return the scheme, host and port."""
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.scheme in ("http", "https"):
            return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        pass
    raise ViewerError("usage", "This is not a valid address. Write https://HOST/FILE or hf://ORG/REPO/FILE.")


def shown(url: str) -> str:
    """Remove the parts of a URL that may be secret: the user, the password and the query."""
    return re.sub(r"//[^/]*@", "//", re.split("[?#]", url)[0], count=1)


def file_name(url: str) -> str:
    """Return the last part of a URL's path, as a name that every file system accepts."""
    name = unquote(posixpath.basename(urlsplit(url).path))
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name).strip(". ")
    return name.encode(errors="replace")[-200:].decode(errors="ignore") or "model"


def is_listed(scheme: str, host: str, port: int, hosts: Sequence[str]) -> bool:
    """Return whether a host is in a list. An entry without a port allows only the scheme's usual port."""
    host = f"[{host}]" if ":" in host else host
    names = [f"{host}:{port}", *([host] if port == (443 if scheme == "https" else 80) else [])]
    return any(
        name == entry or (entry.startswith("*.") and name.endswith(entry[1:]))
        for entry in map(str.lower, hosts)
        for name in names
    )


def hub_home() -> Path:
    variable = os.environ.get
    return Path(variable("HF_HOME") or Path(variable("XDG_CACHE_HOME") or "~/.cache", "huggingface"))


def hub_token(*, is_for_others: bool) -> str:
    """Return the user's token, from where huggingface_hub keeps it, or an empty text.

    A server that fetches for others lends them only the token that its operator has set for that.
    """
    variable = os.environ.get
    token = variable("HF_TOKEN") or variable("HUGGING_FACE_HUB_TOKEN") or ""
    if is_for_others:
        token = variable("VIEWER_HUB_TOKEN") or ""
    elif not token:
        try:
            token = Path(variable("HF_TOKEN_PATH") or hub_home() / "token").expanduser().read_text("ascii")
        except (OSError, ValueError, RuntimeError):
            return ""
    # An HTTP library would quote an invalid header in its error.
    usable = re.fullmatch(r"[!-~]+", token.strip()) and not is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")
    return token.strip() if usable else ""


def is_switched_on(variable: str) -> bool:
    return os.environ.get(variable, "").upper() in ("1", "ON", "YES", "TRUE")
