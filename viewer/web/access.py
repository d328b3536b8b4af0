"""Who may call what. Each route declares a rule with `allow`; one that does not is refused."""

import re
import socket
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, TypeVar
from urllib.parse import urlsplit

from flask import current_app, g, request

from viewer.errors import ViewerError
from viewer.queries.query import AccessRule
from viewer.web.address import as_address, is_loopback
from viewer.web.credentials import has_token
from viewer.web.site import site

if TYPE_CHECKING:
    from viewer.store import Share

MODEL_ID = re.compile(r"[0-9a-f]{16}")

Route = TypeVar("Route", bound=Callable[..., object])


def allow(rule: AccessRule) -> Callable[[Route], Route]:
    def declare(route: Route) -> Route:
        vars(route)["access_rule"] = rule
        return route

    return declare


def rule_of(route: object) -> AccessRule | None:
    return getattr(route, "access_rule", None)


def guard() -> None:
    """Runs before every request."""
    host = request.headers.get("Host", "")
    if not _is_our_name(host):
        raise ViewerError(
            "foreign_host",
            "This server does not answer to that name. Use the address that it printed, "
            "or start it with --public-url.",
        )
    origin = request.headers.get("Origin")
    if origin is not None and origin.lower() != _our_origin(origin.lower(), host.lower()):
        raise ViewerError(
            "foreign_origin",
            "Pages of other sites may not call this server. Behind a proxy, start it with --public-url.",
        )
    if request.endpoint is None or may(rule_of(current_app.view_functions[request.endpoint])):
        return
    if sender() == "stranger":
        # The same whether or not the model exists.
        raise ViewerError(
            "unauthorized",
            "This needs the server's access token, or a link that is still shared. Reload the page "
            "to sign in; in a script, send the header `Authorization: Bearer TOKEN`. "
            "`viewer token` prints the token.",
        )
    raise ViewerError(
        "forbidden", "This link was shared without weights." if _share() else "You have no access to this."
    )


def may(rule: AccessRule | None) -> bool:
    """Whether this request satisfies the rule."""
    if rule is AccessRule.PUBLIC:
        return True
    if rule is AccessRule.MANAGE:
        return sender() == "member"
    if rule is AccessRule.WEIGHTS and (share := _share()):
        return share.weights
    return rule in (AccessRule.READ, AccessRule.WEIGHTS) and sender() != "stranger"


def sender() -> Literal["member", "link", "stranger"]:
    return "member" if has_token() else "link" if _share() else "stranger"


def _share() -> "Share | None":
    """The live share whose secret stands in the route. A secret opens no route that does not name it."""
    if "share" not in g:
        g.share = None  # Stays, should the store fail.
        named = request.view_args or {}
        secret = named.get("model_id") or named.get("secret")
        g.share = site().store.share(secret) if secret and not MODEL_ID.fullmatch(secret) else None
    found: Share | None = g.share
    return found


def _our_origin(claimed: str, host: str) -> str:
    """Behind a proxy, neither the request's scheme nor its Host need be what the browser used."""
    public = urlsplit(site().public_url)
    public_origin = f"{public.scheme}://{public.netloc}"
    if public.netloc and (claimed == public_origin or host == public.netloc):
        return public_origin
    return f"{request.scheme}://{host}"


def _is_our_name(host: str) -> bool:
    """Keeps out a site that points its own name at this machine. Any port will do, as tunnels change it."""
    try:
        name = urlsplit("//" + host).hostname or ""
    except ValueError:
        return False
    if "@" in host or "/" in host:
        return False
    listening_on = site().host
    if is_loopback(name) or name in (listening_on.lower(), urlsplit(site().public_url).hostname):
        return True
    if is_loopback(listening_on):
        return False
    machine = socket.gethostname().lower()
    return as_address(name) is not None or name in (machine, machine.partition(".")[0], machine + ".local")
