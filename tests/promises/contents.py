"""What a server says of everything in its store, through documented routes."""

import hashlib
import io
import json
import zipfile
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np

from tests.formats.marked import SUFFIXES
from tests.serving import SIGNED_IN

_OF_THE_COPY = ("url", "revision")
"""These differ with the server's port and the files' times."""


def fetch(server, path, body=None, method=None):
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(server.url + path, data, SIGNED_IN, method=method), timeout=120) as answer:
        return answer.read()


def ask(server, path, body=None, method=None):
    return json.loads(fetch(server, path, body, method))


def contents(server, recorded=None):
    """With `recorded`, it asks only what that edition asked."""
    models, shares = ask(server, "api/models")["models"], ask(server, "api/shares")["shares"]
    listed = {each.get("id") or each["secret"]: each for each in (*models, *shares)}
    return {
        name: {key: value for key, value in entry.items() if key not in _OF_THE_COPY}
        | _read_whole(server, f"api/models/{name}", entry, recorded and recorded.get(name, ()))
        for name, entry in listed.items()
    }


def promised(recorded):
    """The first edition also recorded the boxes of the scene route, which only serves the page."""
    return {
        name: {key: value for key, value in entry.items() if key != "drawn"}
        for name, entry in recorded.items()
    }


def _read_whole(server, model, entry, wanted):
    def total(key):
        return int(np.load(io.BytesIO(fetch(server, f"{model}/tensor.npy?key={key}"))).sum())

    def listed(route, key):
        return ask(server, f"{model}/{route}")[key]

    readers = {
        "operators": lambda: " ".join(
            node["op_type"] for graph in ask(server, model)["graphs"] for node in graph["nodes"]
        ),
        "original_bytes": lambda: listed("answers/overview", "total_bytes"),
        "files": lambda: _hashes(fetch(server, f"{model}/download")),
    }
    if entry["name"].endswith(SUFFIXES):
        readers["sum_of_w"] = lambda: total("v:w")
    else:
        readers["sum_of_q"] = lambda: total("v:q")
        readers["changes"] = lambda: len(listed("answers/changes", "changes"))
        readers["labels"] = lambda: [
            " ".join(fact["items"]) for fact in listed("answers/configuration", "facts") if "items" in fact
        ]
        if "secret" in entry and "→" not in entry["name"]:  # A comparison has no findings of its own.
            # They are keys, so that a later version may find more.
            readers["findings"] = lambda: {
                each["rule"]: True for each in listed("answers/findings", "findings")
            }
    if entry.get("kind") == "upload":
        readers["related"] = lambda: sorted(each["id"] for each in listed("related", "models"))
        readers["links"] = lambda: {each["secret"]: each["certain"] for each in listed("shares", "shares")}
    return {key: _or_refusal(read) for key, read in readers.items() if wanted is None or key in wanted}


def draft(server, draft_id):
    model = f"api/models/{draft_id}"
    return {key: value for key, value in ask(server, f"{model}/draft").items() if key in ("edits", "changed")}


def _hashes(download):
    if not zipfile.is_zipfile(io.BytesIO(download)):
        return [hashlib.sha256(download).hexdigest()]
    with zipfile.ZipFile(io.BytesIO(download)) as files:
        return sorted(hashlib.sha256(files.read(name)).hexdigest() for name in files.namelist())


def _or_refusal(read):
    try:
        return read()
    except HTTPError as error:
        with error:
            return f"{error.code} {json.load(error)['error']['code']}"
