"""Messages between a worker and its parent: a kind, a length and that many bytes."""

import struct
from typing import IO

GREETING = b"viewer worker ready\n"
"""Whatever a worker wrote before this is the noise of an interpreter starting."""

REQUEST, RESULT, FAILURE, HEARTBEAT = range(4)

_HEADER = struct.Struct("<BQ")


def send(pipe: IO[bytes], kind: int, body: bytes) -> None:
    pipe.write(_HEADER.pack(kind, len(body)))
    pipe.write(body)
    pipe.flush()


def receive(pipe: IO[bytes]) -> tuple[int, bytes] | None:
    """The next message, or None when the other side has gone."""
    header = pipe.read(_HEADER.size)
    if len(header) < _HEADER.size:
        return None
    kind, length = _HEADER.unpack(header)
    body = pipe.read(length)
    return (kind, body) if len(body) == length else None
