"""The routes that yield a tensor's elements, or figures worked out from them."""

import json
import time
from collections.abc import Callable, Iterator
from functools import partial

from flask import Blueprint, Response, request

from viewer.web.access import AccessRule, allow
from viewer.web.downloads import attachment
from viewer.web.responses import encoded_json
from viewer.web.site import site, target_of

routes = Blueprint("tensors", __name__, url_prefix="/api/models/<model_id>")

Ask = Callable[..., bytes]
"""Runs the job `tensor` or `tensor_piece` where the tensor is."""

_PROGRESS = b'{"progress":'
_PROGRESS_SECONDS = 0.2


@routes.get("/tensor")
@allow(AccessRule.WEIGHTS)
def tensor(model_id: str) -> Response:
    return tensor_response(partial(site().pool.run, target_of(site().store.get(model_id))))


@routes.get("/tensor.npy")
@allow(AccessRule.WEIGHTS)
def npy(model_id: str) -> Response:
    return npy_response(partial(site().pool.run, target_of(site().store.get(model_id))))


def tensor_response(ask: Ask) -> Response:
    asked = tuple(request.args.items())
    deadline = time.monotonic() + _PROGRESS_SECONDS
    while True:
        answer = ask("tensor", asked)
        if not answer.startswith(_PROGRESS) or time.monotonic() > deadline:
            return encoded_json(answer)


def npy_response(ask: Ask) -> Response:
    asked = (*request.args.items(), ("part", "download"))
    while (answer := ask("tensor", asked)).startswith(_PROGRESS):
        pass
    plan = json.loads(answer)
    asked += (("revision", plan["revision"]),)

    def pieces() -> Iterator[bytes]:
        # A failure ends the answer short of its stated length, so the client discards it.
        for number in range(plan["pieces"]):
            while not (piece := ask("tensor_piece", asked, number)):
                pass
            yield piece

    headers = {
        "Content-Length": str(plan["size"]),
        "Content-Disposition": attachment(plan["name"], ".npy", "tensor"),
    }
    return Response(pieces(), content_type="application/octet-stream", headers=headers)
