"""Serves a tensor's elements and statistics, as JSON or as a .npy download."""

import json
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from flask import Blueprint, Response, request

from viewer.queries import viewing
from viewer.queries.query import AccessRule, Request
from viewer.store import Entry
from viewer.web.access import allow
from viewer.web.context import ask, context, model_ref
from viewer.web.downloads import attachment
from viewer.web.responses import encoded_json

routes = Blueprint("tensors", __name__, url_prefix="/api/models/<model_id>")


class TensorSource(NamedTuple):
    """The two queries that read tensors: the stored ones, or those of a run."""

    entry: Entry
    describe: Callable[..., Request[object]]
    piece: Callable[..., Request[bytes]]


_PROGRESS = b'{"progress":'
_PROGRESS_SECONDS = 0.2


@routes.get("/tensor.npy")
@allow(AccessRule.WEIGHTS)
def npy(model_id: str) -> Response:
    return npy_response(stored_tensors(context().store.get(model_id)))


def stored_tensors(entry: Entry) -> TensorSource:
    return TensorSource(entry, viewing.tensor, viewing.tensor_piece)


def tensor_response(source: TensorSource) -> Response:
    asked = tuple(request.args.items())
    deadline = time.monotonic() + _PROGRESS_SECONDS
    while True:
        answer = ask(source.entry, source.describe(asked=asked))
        if not answer.startswith(_PROGRESS) or time.monotonic() > deadline:
            return encoded_json(answer)


def npy_response(source: TensorSource) -> Response:
    asked = (*request.args.items(), ("part", "download"))
    while (answer := ask(source.entry, source.describe(asked=asked))).startswith(_PROGRESS):
        pass
    plan = json.loads(answer)
    asked += (("revision", plan["revision"]),)

    # The pieces are sent after the app context has ended.
    pool, model = context().pool, model_ref(source.entry)

    def pieces() -> Iterator[bytes]:
        # After a failure the response is shorter than its Content-Length, so the client discards it.
        for number in range(plan["pieces"]):
            wanted = source.piece(asked=asked, number=number)
            while not (piece := pool.run(model, wanted, wanted.query.worker)):
                pass
            yield piece

    headers = {
        "Content-Length": str(plan["size"]),
        "Content-Disposition": attachment(plan["name"], ".npy", "tensor"),
    }
    return Response(pieces(), content_type="application/octet-stream", headers=headers)
