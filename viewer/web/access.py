"""Who may call what. Each route declares a rule with `allow`; one that does not is refused."""

import socket
from collections.abc import Callable
from enum import Enum
from typing import TypeVar
from urllib.parse import urlsplit

from flask import current_app, request

from viewer.errors import ViewerError
from viewer.web.address import as_address, is_loopback
from viewer.web.site import site

Route = TypeVar("Route", bound=Callable[..., object])


class Rule(Enum):
    PUBLIC = "tells nothing of any model"
    READ = "reads the model that the route names"
    MANAGE = "lists, adds or removes models"


def allow(rule: Rule) -> Callable[[Route], Route]:
    def declare(route: Route) -> Route:
        vars(route)["access_rule"] = rule
        return route

    return declare


def rule_of(route: object) -> Rule | None:
    return getattr(route, "access_rule", None)


def guard() -> None:
    """Runs before every request."""
    host = request.headers.get("Host", "")
    if not _is_our_name(host):
        raise ViewerError(
            "foreign_host", "This server does not answer to that name. Use the address that it printed."
        )
    origin = request.headers.get("Origin")
    if origin is not None and origin.lower() != f"{request.scheme}://{host}".lower():
        raise ViewerError("foreign_origin", "Pages of other sites may not call this server.")
    if (
        request.endpoint is not None
        and rule_of(current_app.view_functions[request.endpoint]) not in _granted()
    ):
        raise ViewerError("forbidden", "You have no access to this.")


def _granted() -> set[Rule]:
    """The rules that this request's sender satisfies. Whoever reaches the server is its user."""
    return set(Rule)


def _is_our_name(host: str) -> bool:
    """Keeps out a site that points its own name at this machine. Any port will do, as tunnels change it."""
    try:
        name = urlsplit("//" + host).hostname or ""
    except ValueError:
        return False
    if "@" in host or "/" in host:
        return False
    listening_on = site().host
    if is_loopback(name) or name == listening_on.lower():
        return True
    if is_loopback(listening_on):
        return False
    machine = socket.gethostname().lower()
    return as_address(name) is not None or name in (machine, machine.partition(".")[0], machine + ".local")
