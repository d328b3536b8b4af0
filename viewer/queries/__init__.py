"""Everything that can be asked about a model. Each query is declared once, with `query.query`.

The web process imports these modules for their declarations, so a module imports the code that
analyses a model inside its functions. The functions themselves run only in a worker.
"""

from importlib import import_module
from typing import Any

from viewer.queries.query import Query

_MODULES_WITH_ROUTES = (
    "viewing",
    "shapes",
    "cost",
    "findings",
    "usage",
    "runtimes",
    "diff",
    "exports",
    "edit_forms",
)


def routed_queries() -> list[Query[..., Any]]:
    """Return every query that declares a route."""
    modules = (import_module(f"{__name__}.{name}") for name in _MODULES_WITH_ROUTES)
    found = (each for module in modules for each in vars(module).values() if isinstance(each, Query))
    return [each for each in dict.fromkeys(found) if each.route]
