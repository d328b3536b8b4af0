"""The HTML around the data: the served page's template, with its code and styles inside."""

from __future__ import annotations

from base64 import b64encode
from hashlib import sha256
from pathlib import Path

import msgspec
from jinja2 import Environment, FileSystemLoader

from viewer.export.one_file.shelf import Shelf

_PACKAGE = Path(__file__).parents[2]
_HOME = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
_FIRST_SHEETS = ("tokens", "base", "shell")
_SERVED_ONLY = ("start", "upload")
_LOADER = "offline/loader"


def document(boot: dict[str, object], shelf: Shelf) -> bytes:
    static = _HOME / "static"
    modules = {
        f"{file.parent.name}/{file.stem}": file.read_text("utf-8")
        for file in sorted(static.glob("js/*/*.js"))
        if file.parent.name not in _SERVED_ONLY
    }
    later = sorted({file.stem for file in static.glob("css/*.css")} - {*_FIRST_SHEETS, *_SERVED_ONLY})
    loader = modules.pop(_LOADER)
    shelf.put("modules", msgspec.json.encode(modules))
    chunks = shelf.finish()
    templates = Environment(loader=FileSystemLoader(_HOME / "templates"), autoescape=True)
    html = templates.get_template("one_file.html").render(
        boot=boot,
        assets="",
        chunks=chunks,
        loader=loader,
        # A model cannot know it without holding its own hash, and equal exports stay equal.
        nonce=sha256(msgspec.json.encode([boot, chunks])).hexdigest()[:32],
        styles="".join(
            (static / "css" / f"{sheet}.css").read_text("utf-8") for sheet in (*_FIRST_SHEETS, *later)
        ),
        icon="data:image/svg+xml;base64," + b64encode((static / "icon.svg").read_bytes()).decode(),
    )
    return html.encode(errors="replace")
