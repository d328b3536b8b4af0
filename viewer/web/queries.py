"""The routes that follow from the declarations in `viewer.queries`."""

import json
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from flask import Response, after_this_request, jsonify, request

from viewer.errors import ViewerError
from viewer.queries import diff, drafts, edit_forms, routed_queries, shapes, viewing
from viewer.queries.query import AccessRule, Query, Request
from viewer.queries.variant import DEFAULT_VARIANT, Variant
from viewer.store import Entry, Store
from viewer.web.access import Routes, may
from viewer.web.context import ask, context, model_ref, requested_variant
from viewer.web.responses import encoded_json
from viewer.web.runs import task_of
from viewer.web.tensors import tensor_response
from viewer.workers.pool import ModelRef
from viewer.workers.refining import run_refined
from viewer.workers.revisions import Revisions

routes = Routes("queries", __name__, url_prefix="/api/models/<model_id>")

_PROGRESS_SECONDS = 0.3
_INDEX_SECONDS = 0.15
"""How long the search index is built for one request of the page, which then asks again."""


def answer(entry: Entry, query: Query[..., object], **arguments: object) -> bytes:
    """Run a query for the current HTTP request, which fills the parameters as `Route` describes."""
    if entry.sides:
        query.check_comparison()
    for name in set(query.parameters) - {"variant", *arguments}:
        if name == "body":
            arguments[name] = request.get_data() or b"{}"
        elif name == "is_member":
            arguments[name] = may(AccessRule.MANAGE)
        elif name in request.args:
            arguments[name] = request.args[name]
    if "variant" not in query.parameters:
        return ask(entry, query(**arguments))
    if query.worker != "interactive":
        return ask(entry, query(**arguments, variant=requested_variant()))
    # The interactive worker never refines shapes, so other workers supply them.
    if run_id := request.args.get("run"):
        return _with_run_shapes(entry, query(**arguments, variant=Variant(run=run_id)))
    variant = requested_variant()
    if variant == DEFAULT_VARIANT and "refined" not in request.args:
        return (_first_scene if query is viewing.scene else ask)(entry, query(**arguments, variant=None))
    return run_refined(context().pool, model_ref(entry), query(**arguments, variant=variant))


def _first_scene(entry: Entry, asked: Request[object]) -> bytes:
    scene, save = context().result_cache.first_scene(model_ref(entry), asked)

    @after_this_request
    def save_once_sent(response: Any) -> Any:
        response.call_on_close(save)
        return response

    return scene


def _with_run_shapes(entry: Entry, asked: Request[object]) -> bytes:
    """Run an interactive query, first supplying the shapes of its variant's run if the worker lacks them."""
    from viewer.queries.run_values import restore_run_snapshot, take_run_snapshot

    if not may(AccessRule.MANAGE):
        raise ViewerError("forbidden", "A run is shown only to those who have the server's access token.")
    if entry.draft:
        raise ViewerError(
            "is_draft", "That run is of the original. Download the edited model and run that copy."
        )
    variant = asked.arguments["variant"]
    folder = str(task_of(entry.id, variant.run).folder)
    try:
        return ask(entry, asked)
    except ViewerError as error:
        if error.code != "not_refined":
            raise
    snapshot = ask(entry, take_run_snapshot(folder=folder))
    ask(entry, restore_run_snapshot(folder=folder, variant=variant, snapshot=snapshot))
    return ask(entry, asked)


def _scene(entry: Entry) -> Response:
    response = encoded_json(answer(entry, viewing.scene))
    response.call_on_close(partial(_mark_opened, context().store, entry))
    if _can_change(entry):
        response.call_on_close(partial(_cache_revision, context().revisions, model_ref(entry)))
    return response


def _cache_revision(revisions: Revisions, model: ModelRef) -> None:
    """Cache the revision while the worker holds the model, so that a later request for it loads nothing."""
    with suppress(ViewerError):
        revisions.of(model)


def _mark_opened(store: Store, entry: Entry) -> None:
    """Record the visit after the response, so that the picture neither waits for the disk nor needs space."""
    with suppress(ViewerError):
        store.mark_opened(entry)


def _index(entry: Entry) -> Response:
    is_patient = request.headers.get("Prefer") != "respond-async"
    until = time.monotonic() + (math.inf if is_patient else _INDEX_SECONDS)
    while not (whole := answer(entry, viewing.index)):
        if time.monotonic() > until:
            return Response(status=202)
    return encoded_json(whole)


def _shapes(entry: Entry) -> Response:
    asked = shapes.refined(variant=requested_variant())
    return encoded_json(run_refined(context().pool, model_ref(entry), asked))


def _editable(entry: Entry) -> Response:
    facts = answer(entry, edit_forms.editable)
    context().pool.submit(model_ref(entry), drafts.prepare())
    return encoded_json(facts)


def _can_change(entry: Entry) -> bool:
    return any(side.kind == "file" for side in entry.sides or (entry,))


def _revision(entry: Entry) -> Response:
    return encoded_json(context().revisions.of(model_ref(entry)) if _can_change(entry) else b"null")


def _changes(entry: Entry) -> Response:
    if entry.sides is None:
        raise ViewerError("not_a_comparison", f"{entry.name} is one model. Compare it with another first.")
    if "progress" in request.args:
        return jsonify(progress=_read_weights(entry, _PROGRESS_SECONDS))
    # The page shows the result from samples while the rest is read. Other clients get the final result.
    if "early" not in request.args:
        _read_weights(entry, math.inf)
    if "change" not in request.args:
        return encoded_json(answer(entry, diff.changes))
    if (number := request.args.get("change", type=int)) is None:
        raise ViewerError("bad_request", "Give change as a position in the list of changes, from 0.")
    return encoded_json(answer(entry, diff.change, number=number))


def _read_weights(entry: Entry, seconds: float) -> float | None:
    """Read a comparison's weights for this long. Return the share that is read, or None once all are."""
    until = time.monotonic() + seconds
    while True:
        share: float | None = json.loads(ask(entry, diff.read_weights()))
        if share is None or time.monotonic() >= until:
            return share


_CUSTOM_VIEWS: dict[Query[..., Any], Callable[[Entry], Response]] = {
    viewing.scene: _scene,
    viewing.index: _index,
    viewing.revision: _revision,
    viewing.tensor: lambda entry: tensor_response(entry, viewing.tensor),
    shapes.refined: _shapes,
    diff.changes: _changes,
    edit_forms.editable: _editable,
}
"""The few routes that do more than send one request and return its response."""


def _view(query: Query[..., Any], model_id: str) -> Response:
    entry = context().store.model_or_draft(model_id)
    return _CUSTOM_VIEWS[query](entry) if query in _CUSTOM_VIEWS else encoded_json(answer(entry, query))


for _query in routed_queries():
    assert _query.route
    routes.add_url_rule(
        _query.route.path,
        _query.name,
        partial(_view, _query),
        methods=[_query.route.method],
        access=_query.route.access,
    )
