"""Queries that misbehave."""

import ctypes
import itertools
import os
import time
from pathlib import Path

from viewer.heartbeat import send_heartbeat
from viewer.queries.query import query

_COUNTER = itertools.count(1)


@query()
def noisy(_):
    print("from Python", flush=True)
    os.write(1, b"native stdout\n")
    os.write(2, b"native stderr\n")
    return b"clean"


@query()
def hold_the_gil(_, *, started):
    Path(started).touch()
    ctypes.PyDLL(None).sleep(60)


@query()
def wait_for(_, *, file):
    while not Path(file).exists():
        time.sleep(0.01)
    return b"done"


@query(worker="export")
def endless(_, *, pid_file):
    Path(pid_file).write_text(str(os.getpid()))
    while True:
        send_heartbeat()
        time.sleep(0.01)


@query()
def grow(session, *, megabytes):
    session.ballast = b"x" * (megabytes << 20)
    time.sleep(0.06)  # A worker is not measured after less work.


@query()
def plod(_, *, steps):
    for _ in range(steps):
        send_heartbeat()
        time.sleep(0.06)  # Reports that come faster are dropped.
    return b"done"


@query()
def hoard(_, *, megabytes):
    kept = b"x" * (megabytes << 20)
    time.sleep(30)
    return kept[:1]


@query()
def pid(_):
    return os.getpid()


@query()
def niceness(_):
    return os.getpriority(os.PRIO_PROCESS, 0)


@query(worker="background", cached=True)
def count(session, *, topic):
    assert session.source
    return next(_COUNTER)


@query()
def crash(_):
    os._exit(1)


@query()
def bug(_):
    return 1 / 0
