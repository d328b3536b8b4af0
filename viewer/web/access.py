"""Access control. Each route declares a rule, and a route without a rule is refused."""

import re
import socket
from typing import Any, Literal
from urllib.parse import urlsplit

from flask import Blueprint, current_app, g, request

from viewer.errors import ViewerError
from viewer.queries.query import AccessRule
from viewer.store import Share
from viewer.web.address import as_address, is_loopback
from viewer.web.context import context
from viewer.web.credentials import has_token, offers_token

MODEL_ID = re.compile(r"[0-9a-f]{16}")


class Routes(Blueprint):
    """A blueprint whose routes each give their rule, as in `@routes.get(PATH, access=RULE)`."""

    def add_url_rule(
        self, rule: str, endpoint: str | None = None, view_func: Any = None, *rest: Any, **options: Any
    ) -> None:
        view_func.access_rule = options.pop("access", None)
        super().add_url_rule(rule, endpoint, view_func, *rest, **options)


def rule_of(route: object) -> AccessRule | None:
    return getattr(route, "access_rule", None)


def guard() -> None:
    """Refuse a request with a foreign host or origin, or without access. This runs before every request."""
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
    if sender() != "member" and offers_token():
        context().wrong_tokens.slow_down()
    if sender() == "stranger":
        # The error is the same whether or not the model exists.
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
    """Return whether the current request satisfies the rule."""
    if rule is AccessRule.PUBLIC:
        return True
    if rule is AccessRule.MANAGE:
        return sender() == "member"
    if rule is AccessRule.WEIGHTS and (share := _share()):
        return share.weights
    return rule in (AccessRule.READ, AccessRule.WEIGHTS) and sender() != "stranger"


def sender() -> Literal["member", "link", "stranger"]:
    return "member" if has_token() else "link" if _share() else "stranger"


def _share() -> Share | None:
    """Return the active share whose secret is in the URL. A secret opens only the routes that name it."""
    if "share" not in g:
        g.share = None  # This value stays if the store lookup fails.
        named = request.view_args or {}
        secret = named.get("model_id") or named.get("secret")
        g.share = context().store.share(secret) if secret and not MODEL_ID.fullmatch(secret) else None
    found: Share | None = g.share
    return found


def _our_origin(claimed: str, host: str) -> str:
    """Return the origin of our own pages.

    Behind a proxy, the request's scheme and Host may differ from it.
    """
    public = urlsplit(context().public_url)
    public_origin = f"{public.scheme}://{public.netloc}"
    if public.netloc and (claimed == public_origin or host == public.netloc):
        return public_origin
    return f"{request.scheme}://{host}"


def _is_our_name(host: str) -> bool:
    """Check the Host header, to prevent DNS rebinding. Any port is accepted, because tunnels change it."""
    try:
        name = urlsplit("//" + host).hostname or ""
    except ValueError:
        return False
    if "@" in host or "/" in host:
        return False
    listening_on = context().host
    if is_loopback(name) or name in (listening_on.lower(), urlsplit(context().public_url).hostname):
        return True
    if is_loopback(listening_on):
        return False
    machine = socket.gethostname().lower()
    return as_address(name) is not None or name in (machine, machine.partition(".")[0], machine + ".local")
