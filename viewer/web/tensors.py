"""Serves a tensor's elements and statistics, as JSON or as a .npy download."""

import json
import time
from collections.abc import Callable, Iterator

from flask import Response, request

from viewer.queries.query import Request
from viewer.store import Entry
from viewer.web.context import ask, context, model_ref
from viewer.web.downloads import attachment
from viewer.web.responses import encoded_json

_PROGRESS = b'{"progress":'
_PROGRESS_SECONDS = 0.2


def tensor_response(entry: Entry, describe: Callable[..., Request[object]]) -> Response:
    """Answer with `describe`, the query for stored tensors or for those of a run."""
    asked = tuple(request.args.items())
    deadline = time.monotonic() + _PROGRESS_SECONDS
    while True:
        answer = ask(entry, describe(asked=asked))
        if not answer.startswith(_PROGRESS) or time.monotonic() > deadline:
            return encoded_json(answer)


def npy_response(
    entry: Entry, describe: Callable[..., Request[object]], read_piece: Callable[..., Request[bytes]]
) -> Response:
    asked = (*request.args.items(), ("part", "download"))
    while (answer := ask(entry, describe(asked=asked))).startswith(_PROGRESS):
        pass
    plan = json.loads(answer)
    asked += (("revision", plan["revision"]),)

    # The pieces are sent after the app context has ended.
    pool, model = context().pool, model_ref(entry)

    def pieces() -> Iterator[bytes]:
        # After a failure the response is shorter than its Content-Length, so the client discards it.
        for number in range(plan["pieces"]):
            wanted = read_piece(asked=asked, number=number)
            while not (piece := pool.run(model, wanted, wanted.query.worker)):
                pass
            yield piece

    response = attachment(pieces(), "application/octet-stream", plan["name"], ".npy", "tensor")
    response.content_length = plan["size"]
    return response
