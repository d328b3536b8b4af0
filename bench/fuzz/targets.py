"""What can be fuzzed. A new target is one class and one line here."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Protocol

from bench.fuzz.links import Links
from bench.fuzz.reader import Reader
from bench.fuzz.search import Searches


class Target(Protocol):
    def seeds(self) -> list[bytes]: ...
    def mutate(self, data: bytes, draw: Random) -> bytes: ...
    def check(self, data: bytes) -> str:
        """Says in a word or two how the input fared. Any exception is a fault."""

    def close(self) -> None: ...


TARGETS: dict[str, Callable[[Path], Target]] = {"reader": Reader, "links": Links, "search": Searches}
"""Each is given a folder for its files."""
