"""Fuzz the search syntax, and the search that it starts."""

from __future__ import annotations

from pathlib import Path
from random import Random

from bench.fuzz.mutations import as_bytes, as_text, changed_text
from bench.fuzz.page import Page, index_of, sessions

_QUERIES = (
    *("", "layers.1 softmax", "op:Conv,MatMul", "dtype:fp32", "shape:[*, 8]", "shape:1x3", "attr:axis=-1"),
    *("attr:perm=[0,2", "value:0.5", "16000", "[1, 2]", '"a b"', r"/^\w+_\d$/", "op:/mul|add/", "1e-5"),
)
_WORDS = (
    *_QUERIES,
    *("op:", "dtype:", "shape:", "attr:", "value:", "constructor", "__proto__", "bf16", "u8", "x", " "),
    *("(", ")", "(.*)*", "(?<a>", r"\1", "{9999}", "|", "+", "$", "1", "0.", "ſhape:"),
)


class Searches:
    """Fuzzes search queries. The input's length selects the model."""

    def __init__(self, folder: Path) -> None:
        self._page = Page()
        keys = [self._page.ask("model", index_of(each)) for each in sessions(folder)]
        self._models = len(keys)
        self._names = [key.rpartition(":")[2] for own in keys for key in own]

    def seeds(self) -> list[bytes]:
        return [query.encode() for query in _QUERIES]

    def mutate(self, data: bytes, draw: Random) -> bytes:
        # libFuzzer sees no coverage in Node.js, so it keeps no corpus and starts from a line break.
        query = as_text(data).lstrip("\n") or " ".join(draw.sample(_QUERIES, draw.randint(1, 2)))
        return as_bytes(changed_text(query, draw, (*_WORDS, *draw.sample(self._names, 8))))

    def check(self, data: bytes) -> str:
        return str(self._page.ask("search", [len(data) % self._models, as_text(data)]))

    def close(self) -> None:
        self._page.close()
