"""Finds the token of a server that this user runs on this computer, without asking the server.

A server keeps its token's file open, so the system can tell which token belongs to a port. Another
account's server, or a tunnel to one, is not found and so is never sent that token.
"""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil

from viewer.store.token import FILE_NAME
from viewer.web.address import as_address, is_loopback

_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class OwnServer(NamedTuple):
    process: psutil.Process
    address: str
    """Numeric, since `localhost` has two addresses and another account may listen on the other."""
    port: int
    token: str

    def is_listening(self) -> bool:
        with suppress(psutil.Error):
            return self.process.is_running() and self.address in _addresses(self.process, self.port)
        return False


def own_server(url: str) -> OwnServer | None:
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or 80
    except ValueError:
        return None
    if parts.scheme != "http" or not is_loopback(host):
        return None
    named = as_address(host)
    wanted = [str(named)] if named else _LOOPBACK_OF.values()
    user = psutil.Process().username()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError, ValueError):
            if process.username() != user:
                continue
            for address in _addresses(process, port).intersection(wanted):
                for file in process.open_files():
                    if file.path.endswith(FILE_NAME):
                        return OwnServer(process, address, port, Path(file.path).read_text("ascii").strip())
    return None


def _addresses(process: psutil.Process, port: int) -> set[str]:
    """Return the addresses at which the process listens on the port."""
    connections = getattr(process, "net_connections", None) or process.connections  # Renamed in psutil 6.
    return {
        _LOOPBACK_OF.get(each.laddr.ip, each.laddr.ip)
        for each in connections("tcp")
        if each.status == psutil.CONN_LISTEN and each.laddr.port == port
    }
