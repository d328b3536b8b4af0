"""The socket of the current request, where the server offers it, as Cheroot and gunicorn do."""

import selectors
import socket
from functools import partial

from flask import request

from viewer.workers.client import watch_client

_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


def is_own_server() -> bool:
    return "viewer.socket" in request.environ


def client_socket() -> socket.socket | None:
    return request.environ.get("viewer.socket") or request.environ.get("gunicorn.socket")


def cancel_work_on_disconnect() -> None:
    """This runs before every request."""
    connection = client_socket()
    watch_client(partial(_is_closed, connection) if connection else None)


def stop_watching(_: BaseException | None) -> None:
    watch_client(None)


def _is_closed(connection: socket.socket) -> bool:
    try:
        with _Selector() as selector:
            selector.register(connection, selectors.EVENT_READ)
            return bool(selector.select(0)) and not connection.recv(1, socket.MSG_PEEK)
    except ValueError:  # A TLS socket cannot peek.
        return False
    except OSError:
        return True
