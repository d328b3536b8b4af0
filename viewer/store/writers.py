"""Which process is writing an unfinished upload, and whether it is still alive."""

import os
import secrets
import socket

_THIS_RUN = secrets.token_hex(4)
"""Tells this process from an earlier one with its id, as after a container's restart."""


def this_writer() -> str:
    return f"{os.getpid()} {socket.gethostname()}\n{_THIS_RUN}"


def has_died(writer: str) -> bool:
    import psutil

    process_id, _, host = writer.partition("\n")[0].partition(" ")
    if host != socket.gethostname():
        return False
    if int(process_id) == os.getpid():
        return writer != this_writer()
    return not psutil.pid_exists(int(process_id))
