"""What a server says of everything in its store, through documented routes."""

import hashlib
import io
import json
import zipfile
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np

from tests.serving import SIGNED_IN

_OF_THE_COPY = ("url", "revision")
"""These differ with the server's port and the files' times."""


def fetch(server, path, body=None, method=None):
    data = None if body is None else json.dumps(body).encode()
    with urlopen(Request(server.url + path, data, SIGNED_IN, method=method), timeout=120) as answer:
        return answer.read()


def ask(server, path, body=None, method=None):
    return json.loads(fetch(server, path, body, method))


def contents(server):
    models, shares = ask(server, "api/models")["models"], ask(server, "api/shares")["shares"]
    listed = {each.get("id") or each["secret"]: each for each in (*models, *shares)}
    return {
        name: {key: value for key, value in entry.items() if key not in _OF_THE_COPY}
        | _read_whole(server, f"api/models/{name}")
        for name, entry in listed.items()
    }


def promised(recorded):
    """The first edition also recorded the boxes of the scene route, which only serves the page."""
    return {
        name: {key: value for key, value in entry.items() if key != "drawn"}
        for name, entry in recorded.items()
    }


def _read_whole(server, model):
    return {
        "operators": " ".join(
            node["op_type"] for graph in ask(server, model)["graphs"] for node in graph["nodes"]
        ),
        "original_bytes": ask(server, f"{model}/answers/overview")["total_bytes"],
        "changes": _or_refusal(lambda: len(ask(server, f"{model}/answers/changes")["changes"])),
        "sum_of_q": _or_refusal(
            lambda: int(np.load(io.BytesIO(fetch(server, f"{model}/tensor.npy?key=v:q"))).sum())
        ),
        "files": _or_refusal(lambda: _hashes(fetch(server, f"{model}/download"))),
    }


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
