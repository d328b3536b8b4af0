"""Jobs that misbehave. Workers of the tests run this before their usual start."""

import ctypes
import itertools
import os
import time
from pathlib import Path

from viewer.heartbeat import send_heartbeat
from viewer.workers.jobs import JOBS

_COUNTER = itertools.count(1)

print("noise before the worker takes over its pipes", end="", flush=True)


def noisy(_):
    print("from Python", flush=True)
    os.write(1, b"native stdout\n")
    os.write(2, b"native stderr\n")
    return b"clean"


def hold_the_gil(_, started):
    Path(started).touch()
    ctypes.PyDLL(None).sleep(60)


def wait_for(_, file):
    while not Path(file).exists():
        time.sleep(0.01)
    return b"done"


def plod(_, steps):
    for _ in range(steps):
        send_heartbeat()
        time.sleep(0.06)  # Reports that come faster are dropped.
    return b"done"


def hoard(_, megabytes):
    kept = b"x" * (megabytes << 20)
    time.sleep(30)
    return kept[:1]


JOBS.update(
    pid=lambda _: str(os.getpid()).encode(),
    niceness=lambda _: str(os.getpriority(os.PRIO_PROCESS, 0)).encode(),
    count=lambda *_: str(next(_COUNTER)).encode(),
    crash=lambda _: os._exit(1),
    bug=lambda _: 1 / 0,
    noisy=noisy,
    hold_the_gil=hold_the_gil,
    wait_for=wait_for,
    hoard=hoard,
    plod=plod,
)
