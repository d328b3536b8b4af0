"""Renders the HTML around the data: the served page's template, with its code and styles inlined."""

from __future__ import annotations

from base64 import b64encode
from hashlib import sha256

import msgspec
from jinja2 import Environment, FileSystemLoader

from viewer.export.standalone.chunks import ChunkStore
from viewer.settings import FIRST_SHEETS, STATIC, TEMPLATES

_SERVED_ONLY = ("models", "start", "upload")
_LOADER = "standalone/loader"


def document(boot: dict[str, object], chunk_store: ChunkStore) -> bytes:
    modules = {
        f"{file.parent.name}/{file.stem}": file.read_text("utf-8")
        for file in sorted(STATIC.glob("js/*/*.js"))
        if file.parent.name not in _SERVED_ONLY
    }
    later = sorted({file.stem for file in STATIC.glob("css/*.css")} - {*FIRST_SHEETS, *_SERVED_ONLY})
    loader = modules.pop(_LOADER)
    chunk_store.put("modules", msgspec.json.encode(modules))
    chunks = chunk_store.finish()
    templates = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True)
    html = templates.get_template("one_file.html").render(
        boot=boot,
        assets="",
        chunks=chunks,
        loader=loader,
        # A model cannot predict this nonce without containing its own hash, and exports stay reproducible.
        nonce=sha256(msgspec.json.encode([boot, chunks])).hexdigest()[:32],
        styles="".join(
            (STATIC / "css" / f"{sheet}.css").read_text("utf-8") for sheet in (*FIRST_SHEETS, *later)
        ),
        icon="data:image/svg+xml;base64," + b64encode((STATIC / "icon.svg").read_bytes()).decode(),
    )
    return html.encode(errors="replace")
