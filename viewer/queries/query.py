"""How a query is declared, and how a request for it travels to a worker."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from importlib import import_module
from typing import TYPE_CHECKING, Any, Concatenate, Generic, Literal, NamedTuple, ParamSpec, TypeVar

from viewer.errors import ViewerError
from viewer.queries.run_request import RunRequest
from viewer.queries.variant import Variant

if TYPE_CHECKING:
    from viewer.queries.session import Session

Parameters = ParamSpec("Parameters")
Response = TypeVar("Response", covariant=True)
Decoded = TypeVar("Decoded")

WorkerKind = Literal["interactive", "background", "values", "export"]
"""A model has one process of each kind in use, so that no click waits for an answer or an export."""


class AccessRule(Enum):
    PUBLIC = "tells nothing of any model"
    READ = "reads the model that the route names"
    WEIGHTS = "reads the tensor data of the model that the route names"
    MANAGE = "lists, adds or removes models"


class Route(NamedTuple):
    """Where the server offers a query, and to whom.

    The server fills the query's parameters by name: `variant` from `dim`, `shape` and `run`, `body` from
    the request's body, `is_member` from its credentials, and any other from the URL parameter of that name.
    """

    path: str
    """The path below `/api/models/<model_id>`."""
    access: AccessRule
    method: Literal["GET", "POST"] = "GET"
    standalone: bool = False
    """Whether standalone HTML holds the response. The page finds it by the last part of the path."""


class Refusal(NamedTuple):
    """The error with which a query answers a comparison."""

    code: str
    message: str


OnComparison = Literal["both", "new"] | Refusal


class Query(Generic[Parameters, Response]):
    """A declared query. Calling it builds a `Request`, and runs nothing."""

    def __init__(
        self,
        function: Callable[Concatenate[Session, Parameters], Response],
        route: Route | None,
        worker: WorkerKind,
        cached: bool,
        idle_timeout: float,
        comparison: OnComparison,
        needs_onnx: bool,
    ) -> None:
        self.function, self.route, self.worker, self.cached = function, route, worker, cached
        self.idle_timeout, self.comparison, self.needs_onnx = idle_timeout, comparison, needs_onnx
        self.name: str = function.__name__
        code = function.__code__
        self.parameters = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Request[Response]:
        if args:
            raise TypeError(f"The query {self.name} takes keyword arguments only.")
        return Request(self, kwargs)

    def check_comparison(self) -> None:
        """Raise the declared error if this query refuses comparisons."""
        if isinstance(self.comparison, Refusal):
            raise ViewerError(*self.comparison)


def query(
    route: Route | None = None,
    *,
    worker: WorkerKind = "interactive",
    cached: bool = False,
    idle_timeout: float = 0,
    comparison: OnComparison = "new",
    needs_onnx: bool = False,
) -> Callable[[Callable[Concatenate[Session, Parameters], Response]], Query[Parameters, Response]]:
    """Declare a module-level function as a query.

    The function takes the session, then keyword-only parameters of plain types. It returns bytes, which
    are sent as they are, or any other value, which is sent as JSON.

    `worker` is the process in which a server runs it. A command uses its one process for everything.
    `cached` lets a server reuse the response until the model's files change.
    `idle_timeout` replaces that worker's usual idle timeout, in seconds.
    `comparison` says whether a comparison answers from both models, from the new one, or with an error.
    `needs_onnx` refuses other formats. Such a query may use `session.source`, and others `session.document`.
    """
    return lambda function: Query(function, route, worker, cached, idle_timeout, comparison, needs_onnx)


class Request(Generic[Response]):
    """A query with its arguments."""

    def __init__(self, query: Query[..., Response], arguments: dict[str, Any]) -> None:
        self.query, self.arguments = query, arguments

    def answer(self, session: Session) -> bytes:
        """Run the query in this process, and return its encoded response."""
        if len(session.sides) > 1:
            self.query.check_comparison()
            session = session if self.query.comparison == "both" else session.sides[-1]
        for side in session.sides if self.query.needs_onnx else ():
            _ = side.source  # This raises the refusal.
        response = self.query.function(session, **self.arguments)
        return response if isinstance(response, bytes) else to_json(response)

    def packed(self) -> tuple[Any, ...]:
        """Return the request as nested tuples, which can be marshalled and used as a cache key."""
        arguments = ((name, *_packed(value)) for name, value in sorted(self.arguments.items()))
        return self.query.function.__module__, self.query.name, tuple(arguments)


def unpack_request(packed: tuple[Any, ...]) -> Request[Any]:
    """Rebuild the request that `Request.packed` described. Only its own module is imported."""
    module, query_name, arguments = packed
    unpacked = {name: _unpacked(value, kind) for name, value, kind in arguments}
    return Request(getattr(import_module(module), query_name), unpacked)


def _packed(value: Any) -> tuple[Any, str]:
    if isinstance(value, RunRequest):
        return (tuple(value.variant), *value[1:]), "run"
    return (tuple(value), "variant") if isinstance(value, Variant) else (value, "")


def _unpacked(value: Any, kind: str) -> Any:
    if kind == "run":
        return RunRequest(Variant(*value[0]), *value[1:])
    return Variant(*value) if kind else value


def to_json(value: object, *, indented: bool = False) -> bytes:
    from msgspec import json  # Imported on first use, so that a worker starts sooner.

    content = json.encode(value)
    return json.format(content) if indented else content


def read_view(content: str | bytes, form: type[Decoded]) -> Decoded:
    """Decode a View, or a request that holds one, from the JSON that the page sent."""
    import msgspec

    try:
        return msgspec.json.decode(content, type=form)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ViewerError("bad_request", f"That is not a view: {error}.") from None
