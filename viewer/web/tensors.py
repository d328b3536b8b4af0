"""The routes that yield a tensor's elements, or figures worked out from them."""

import json
import time
from collections.abc import Iterator

from flask import Blueprint, Response, request

from viewer.web.access import Rule, allow
from viewer.web.downloads import attachment
from viewer.web.responses import encoded_json
from viewer.web.site import site, target_of

routes = Blueprint("tensors", __name__, url_prefix="/api/models/<model_id>")

_PROGRESS = b'{"progress":'
_PROGRESS_SECONDS = 0.2


@routes.get("/tensor")
@allow(Rule.WEIGHTS)
def tensor(model_id: str) -> Response:
    target, asked = target_of(site().store.get(model_id)), tuple(request.args.items())
    deadline = time.monotonic() + _PROGRESS_SECONDS
    while True:
        answer = site().pool.run(target, "tensor", asked)
        if not answer.startswith(_PROGRESS) or time.monotonic() > deadline:
            return encoded_json(answer)


@routes.get("/tensor.npy")
@allow(Rule.WEIGHTS)
def npy(model_id: str) -> Response:
    pool, target = site().pool, target_of(site().store.get(model_id))
    asked = (*request.args.items(), ("part", "download"))
    while (answer := pool.run(target, "tensor", asked)).startswith(_PROGRESS):
        pass
    plan = json.loads(answer)
    asked += (("revision", plan["revision"]),)

    def pieces() -> Iterator[bytes]:
        # A failure ends the answer short of its stated length, so the client discards it.
        for number in range(plan["pieces"]):
            while not (piece := pool.run(target, "tensor_piece", asked, number)):
                pass
            yield piece

    headers = {
        "Content-Length": str(plan["size"]),
        "Content-Disposition": attachment(plan["name"], ".npy", "tensor"),
    }
    return Response(pieces(), content_type="application/octet-stream", headers=headers)
