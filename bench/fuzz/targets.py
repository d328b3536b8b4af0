"""What can be fuzzed. A new target is one class and one line here."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import Protocol

from bench.fuzz.converted import FlatBuffers, OpenVino
from bench.fuzz.links import Links
from bench.fuzz.reader import Reader
from bench.fuzz.search import Searches


class Target(Protocol):
    def seeds(self) -> list[bytes]: ...
    def mutate(self, data: bytes, draw: Random) -> bytes: ...
    def check(self, data: bytes) -> str:
        """Try one input, and return the outcome in a word or two. Any exception is a fault."""

    def close(self) -> None: ...


TARGETS: dict[str, Callable[[Path], Target]] = {
    "reader": Reader,
    "ort": partial(FlatBuffers, ".ort"),
    "openvino": OpenVino,
    "tflite": partial(FlatBuffers, ".tflite"),
    "links": Links,
    "search": Searches,
}
"""The fuzz targets by name. Each is constructed with a folder for its files."""
