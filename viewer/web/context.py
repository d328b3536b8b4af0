"""The objects and helpers that all routes use."""

from typing import NamedTuple

from flask import current_app, request

from viewer.errors import ViewerError
from viewer.queries.query import Request
from viewer.queries.variant import Variant, read_variant
from viewer.settings import Settings
from viewer.store import Entry, Store
from viewer.web.admission import Codes
from viewer.web.assets import Assets
from viewer.web.fetch_hosts import require_listed
from viewer.web.wrong_tokens import WrongTokens
from viewer.workers.pool import ModelRef, Pool
from viewer.workers.result_cache import ResultCache
from viewer.workers.revisions import Revisions


class AppContext(NamedTuple):
    settings: Settings
    store: Store
    pool: Pool
    assets: Assets
    served: tuple[str, ...]
    """The ids of the models named on the command line."""
    host: str
    """The name or address that the server listens on."""
    is_team: bool
    """Whether other computers can reach the server."""
    public_url: str
    """The URL with a final slash, or "" if none is set."""
    token: str
    codes: Codes
    result_cache: ResultCache
    fetch_hosts: tuple[str, ...] | None
    """The hosts from which addresses may be opened. None allows all."""
    revisions: Revisions
    wrong_tokens: WrongTokens


def context() -> AppContext:
    found: AppContext = current_app.extensions["viewer"]
    return found


def model_ref(entry: Entry) -> ModelRef:
    """Name a model for a worker. Refuse one at an address that the server may no longer fetch from."""
    if (hosts := context().fetch_hosts) is not None:
        for side in entry.sides or (entry,):
            if side.is_by_address and side.id not in context().served:
                require_listed(side.path, hosts)
    return _unchecked_ref(entry)


def close_workers(entry: Entry) -> None:
    context().pool.close(_unchecked_ref(entry))


def _unchecked_ref(entry: Entry) -> ModelRef:
    if entry.sides:
        old, new = map(_unchecked_ref, entry.sides)
        return new._replace(old=(old.path, old.confine))
    return ModelRef(str(entry.path), confine=entry.kind != "file", draft=str(entry.draft or ""))


def ask(entry: Entry, asked: Request[object]) -> bytes:
    """Run a request as its query declares: in which worker, and whether through the result cache."""
    model, query = model_ref(entry), asked.query
    if query.cached:
        return context().result_cache.run(model, asked)
    return context().pool.submit(model, asked, query.worker, query.idle_timeout).result()


def requested_variant() -> Variant:
    """Read the shape overrides from the current request's URL."""
    return read_variant(*map(request.args.getlist, ("dim", "shape", "input_value")))


def absolute_url(path: str) -> str:
    """Return the URL to give to others for a path such as `s/SECRET`."""
    return (context().public_url or request.root_url) + path.lstrip("/")


def link_to(entry: Entry) -> dict[str, str]:
    return {"id": entry.id, "url": absolute_url(f"m/{entry.id}"), "name": entry.name}


def plain_model(model_id: str, advice: str) -> Entry:
    """Look up a model. Refuse a shared copy or a comparison, and end that message with `advice`."""
    entry = context().store.get(model_id)
    if entry.kind in ("share", "comparison"):
        what = "a shared copy" if entry.kind == "share" else "a comparison"
        raise ViewerError("bad_request", f"{entry.name} is {what}. {advice}")
    return entry
