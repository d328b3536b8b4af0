"""Fuzz every stage that reads a link: the page's state, the server's View and picture, and `--view`."""

from __future__ import annotations

import json
import re
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any
from urllib.parse import quote

from bench.fuzz.mutations import as_bytes, as_text, changed_text
from bench.fuzz.page import Page, index_of, sessions
from viewer.cli.export import add_image_flags, image_arguments
from viewer.diagram.view import OPTIONS
from viewer.errors import ViewerError
from viewer.queries import viewing

_FIELDS = (
    *(f"{name}=KEY" for name in ("root", "sel", "hit", "tensor", "q")),
    *(f"{name}=KEY,KEY,KEY" for name in ("open", "closed", "picks", "unrolled")),
    *(f"{name}={way}" for name in ("only", "trace") for way in ("up,KEY", "down,KEY", "between,KEY,KEY")),
    *("all=open", "all=closed", "grouping=flat", "grouping=grouped", "options=OPTION,OPTION"),
    *("at=KEY,10,-20,0.5", "dim=batch=2", "shape=x=1x3x8", "minimap=off", "panel=bytes", "slice=0,:", "v=2"),
)
_WORDS = (
    *"&=,#%>~",
    "%2C",
    "%26",
    "%25",
    "%3D",
    "%00",
    "%ED%A0%80",
    "%C3",
    "1.7976e308",
    "1e-323",
    "-0",
    "NaN",
)
_JSON_WORDS = (*'{}[]",:', "null", "1e999", "\\ud800", "\\u0000", '"only":["up"],', '"between",')


class Links:
    """Fuzzes links.

    An input is a digit that selects the model, followed by a URL fragment or a request body.
    """

    def __init__(self, folder: Path) -> None:
        self._page, self._sessions = Page(), sessions(folder)
        self._keys: list[list[str]] = [self._page.ask("model", index_of(each)) for each in self._sessions]
        self._command = ArgumentParser()
        self._command.set_defaults(dim=None, shape=None, input_value=None)
        add_image_flags(self._command)

    def seeds(self) -> list[bytes]:
        request = json.dumps({"view": {"all": "open", "only": ["down", "v:x"]}, "reveal": "v:x"})
        return [f"{at}{text}".encode() for at in range(len(self._keys)) for text in ("#v=1", "#v=1", request)]

    def mutate(self, data: bytes, draw: Random) -> bytes:
        model, text = self._parts(data)
        keys = self._keys[model]
        if text.startswith("{"):
            text = changed_text(text, draw, (*_JSON_WORDS, json.dumps(draw.choice(keys)) + ","))
        elif draw.random() < 0.4:
            text = changed_text(text, draw, _WORDS)
        else:
            groups = [key for key in keys if key.rpartition(">")[2][:2] not in ("n:", "v:")]
            added = "&".join(draw.sample(_FIELDS, draw.randint(1, 4)))
            added = re.sub("OPTION", lambda _: draw.choice(list(OPTIONS)), added)
            added = re.sub(
                "KEY", lambda _: quote(_deeper(draw.choice(draw.choice((keys, groups))), draw)), added
            )
            text = "&".join([*(part for part in text.split("&") if draw.random() < 0.9), added])
        return as_bytes(f"{model}{text}")

    def check(self, data: bytes) -> str:
        model, text = self._parts(data)
        session = self._sessions[model]
        if text.startswith("{"):
            try:
                viewing.scene(body=data[1:]).answer(session)
            except ViewerError:
                return "request refused"
            return "request drawn"
        read = self._page.ask("link", text)
        link = read.pop("link")
        viewing.scene(body=json.dumps(read).encode()).answer(session)
        with suppress(ViewerError):
            self._view_flag(text)
        with suppress(ViewerError):
            assert _unordered(self._view_flag(link)) == _unordered(read["view"]), "--view differs."
        return "link drawn"

    def close(self) -> None:
        self._page.close()

    def _parts(self, data: bytes) -> tuple[int, str]:
        return (sum(data[:1]) - ord("0")) % len(self._keys), as_text(data[1:])

    def _view_flag(self, fragment: str) -> dict[str, Any]:
        view = image_arguments(self._command.parse_args([f"--view=http://localhost/{fragment}"]), ".svg")[0]
        assert isinstance(view, bytes)
        return dict(json.loads(view))


def _deeper(key: str, draw: Random) -> str:
    """Sometimes repeat the key's last step many times as a call, because a function may call itself."""
    calls, mark, last = key.rpartition(">")
    times = draw.choice((1, 30, 600)) if mark and draw.random() < 0.2 else 0
    return calls + mark + f"{last}>" * times + last


def _unordered(view: dict[str, Any]) -> dict[str, Any]:
    return {
        name: set(held) if isinstance(held, list) and name != "only" else held for name, held in view.items()
    }
