"""Finds the account at the other end of a local TCP connection. This works only on Linux."""

import os
import socket
import struct
from functools import cache

from viewer.web.address import DEFAULT_HOST, as_address

Endpoint = tuple[str, int]

# See sock_diag(7). Unlike /proc/net/tcp, it finds one socket without listing them all.
_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_ANY = 0xFFFFFFFF
_LISTENING = 10
_ANSWER = struct.Struct("=4xH10x xB2x 48x 12x II")  # The message's type; the socket's state, uid and inode.


def account_of(peer: Endpoint, ours: Endpoint) -> int | None:
    """Return the user id that owns the peer's socket, or None if it is closed or on another computer."""
    source, target = as_address(peer[0]), as_address(ours[0])
    if source is None or target is None or not hasattr(socket, "AF_NETLINK"):
        return None
    family = socket.AF_INET if source.version == 4 else socket.AF_INET6
    question = (
        struct.pack("=BB2xI", family, socket.IPPROTO_TCP, _ANY)
        + struct.pack("!HH16s16s", peer[1], ours[1], source.packed, target.packed)
        + struct.pack("=III", 0, _ANY, _ANY)
    )
    header = struct.pack("=IHH8x", 16 + len(question), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(header + question)
            kind, state, uid, inode = _ANSWER.unpack_from(kernel.recv(4096, socket.MSG_DONTWAIT))
    except (OSError, struct.error):
        return None
    # A closed socket has no inode and appears as root's. With no connection, the kernel returns a listener.
    return int(uid) if kind == _SOCK_DIAG_BY_FAMILY and inode and state != _LISTENING else None


@cache
def tells_accounts() -> bool:
    """Return whether `account_of` works here. Under WSL it cannot see the browser, which runs in Windows."""
    if not hasattr(socket, "AF_NETLINK") or "microsoft" in os.uname().release.lower():
        return False
    try:
        with socket.create_server((DEFAULT_HOST, 0)) as listener, socket.socket() as caller:
            caller.connect(listener.getsockname())
            return account_of(caller.getsockname(), listener.getsockname()) is not None
    except OSError:
        return False
