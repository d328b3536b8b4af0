"""The interface by which a converted model is run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from viewer.formats.document import Document
from viewer.ir import Value

Arrays = dict[Value, Any]


class NativeModel(ABC):
    title: str
    """The runtime's name and version."""

    def __init__(self, document: Document) -> None:
        self.document, self.main = document, document.model.main

    @abstractmethod
    def run(self, inputs: Mapping[Value, Any], wanted: Sequence[Value] = ()) -> Arrays:
        """Returns the outputs, and those `wanted` values that the runtime exposes, as they are stored.

        With nothing wanted, the file runs untouched. Raises the library's own exception if it fails.
        """


def unique(names: Iterable[str]) -> set[str]:
    return {name for name, count in Counter(names).items() if count == 1}
