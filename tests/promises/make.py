"""Writes a new edition with today's code: `python -m tests.promises.make NUMBER`."""

import json
import os
import re
import shutil
import socket
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.formats.marked import SUFFIXES, marked_model
from tests.promises.contents import contents, draft
from tests.promises.editions import EDITIONS, HOME, SERVED_PATH, example_models, kept, serving_a_copy
from tests.promises.example import WIDTH, write_example
from tests.promises.surface import JSON_COMMANDS, documented, surface
from tests.serving import ROOT, TOKEN, run_viewer, running_server
from viewer.cli.arguments import build_parser
from viewer.cli.remote import Remote
from viewer.store import Store

_HEAD = "n:head%2C%20gr%C3%B6%C3%9Fe%20%26%20100%2525"
_LINKS = {
    "search": (
        "new",
        "v=1&all=open&dim=batch=3&q=op:Relu&hit=n:/layers.1/Relu&panel=overview&sel=n:/layers.1/Relu",
        {"selection": "/layers.1/Relu", "shape": [3, 20], "search": "op:Relu", "tab": "Overview"},
    ),
    "trace, without weights": (
        "bare link",
        f"v=1&trace=between,n:/layers.0/Add,{_HEAD}&shape=x=5x20&panel=target&sel={_HEAD}",
        {"selection": "head, größe & 100%", "shape": [5, 20], "tab": "Target"},
    ),
    "tensor, with weights": (
        "full link",
        "v=1&root=n:call&tensor=v:q&slice=1:4&values=stored&sel=n:call%3En:sin",
        {"selection": "sin", "slice": "1:4"},
    ),
    "comparison": (
        "comparison",
        "v=1&panel=changes&sel=g:choose@then_branch",
        {"selection": "then", "tab": "Changes"},
    ),
    "input value": (
        "new",
        "v=1&dim=batch=7&input_value=flag=true&sel=n:softmax",
        {"selection": "softmax", "shape": [7, 20], "sizes": "flag = true"},
    ),
    "report of an edit": ("edit", "v=1&sel=n:call", {"selection": "call", "edit": "normalise"}),
    "several parts of an edited copy": (
        "edited",
        "v=1&selected=n:call,n:normalise&sel=n:normalise",
        {"selection": "normalise", "selected": ["call", "normalise"]},
    ),
}
"""The page, the fragment, and what it must restore. Add a link for each new field of the fragment."""
_EDITS = [{"edit": "rename", "old": "softmax", "new": "normalise"}]


def make(edition):
    old, new = example_models(edition)
    for path in (old, new):
        path.parent.mkdir(parents=True)
        write_example(path, is_new=path == new)
    _write(new.with_name("config.json"), {"id2label": {n: f"ä{n}" for n in range(WIDTH)}})
    pages, served_id, draft_id = _fill_store(edition / "store", new.parents[1])
    with serving_a_copy(edition) as server:
        said = {"contents": contents(server), "drafts": {draft_id: draft(server, draft_id)}}
        _write(edition / "store.json", {"served_id": served_id, **said})
    links = {
        name: {"link": f"{pages[page]}#{fragment}", "shows": shows}
        for name, (page, fragment, shows) in _LINKS.items()
        if not any(name in kept(earlier, "links") for earlier in EDITIONS)
    }
    _write(edition / "links.json", links)
    run_viewer("export", new, "-o", edition / "model.json").check_returncode()
    with_json = {name for name, parser in build_parser()[1].items() if "--json" in parser.format_usage()}
    assert with_json == {command.split()[0] for command in JSON_COMMANDS}, "Bring JSON_COMMANDS up to date."
    known = {fact for earlier in EDITIONS for fact in kept(earlier, "surface")}
    _write(edition / "surface.json", [fact for fact in documented(surface(old, new)) if fact not in known])
    _check_anonymous(edition)


def _fill_store(folder, models):
    with running_server(data_dir=folder) as server, TemporaryDirectory() as scratch:
        remote = Remote(server.url, TOKEN)
        ids = {Path(each["name"]).stem: each["id"] for each in remote.upload("api/models", models)["models"]}
        ids["comparison"] = remote.ask("POST", "api/comparisons", ids)["id"]
        remote.ask("POST", f"api/models/{ids['comparison']}/scene", {})  # Lists it among the recent models.
        remote.ask("POST", "api/samples/if")
        edit = remote.ask("POST", f"api/models/{ids['new']}/edits", {"edits": _EDITS})
        ids |= {"edit": edit["id"], "edited": edit["model"]["id"]}
        draft_id = remote.ask("POST", f"api/models/{ids['new']}/drafts", {"edits": _EDITS})["id"]
        for suffix in SUFFIXES:
            other = remote.upload("api/models", marked_model(suffix, Path(scratch, suffix[1:])).parent)
            remote.ask("POST", f"api/models/{other['id']}/shares", {})
        pages = {name: f"m/{model_id}" for name, model_id in ids.items()}
        for name, shared, asked in (
            ("bare link", "new", {"note": "Größe?", "view": "v=1&sel=n:softmax"}),
            ("full link", "new", {"weights": True, "traces": True, "expires_in": 99 * 365 * 86_400}),
            ("compared link", "comparison", {}),
        ):
            pages[name] = "s/" + remote.ask("POST", f"api/models/{ids[shared]}/shares", asked)["secret"]
    [served] = Store(folder).register([SERVED_PATH])
    with closing(sqlite3.connect(folder / "store.sqlite")) as connection:
        connection.execute("VACUUM")  # Free pages still name the host that wrote the uploads.
    return pages, served.id, draft_id


def _write(path, value):
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def _check_anonymous(edition):
    places = (ROOT, edition.parent, Path.home(), sys.prefix)
    words = [*(re.escape(f"{place}{os.sep}") for place in places), rf"\d {re.escape(socket.gethostname())}"]
    for file in filter(Path.is_file, edition.rglob("*")):
        assert not re.search("|".join(words).encode(), file.read_bytes()), f"{file} names this machine."


def main(words):
    if len(words) != 1 or not words[0].isdecimal():
        sys.exit(__doc__)
    if (edition := HOME / words[0]).exists():
        sys.exit(f"Edition {words[0]} exists, and a released one never changes. Take the next number.")
    with TemporaryDirectory() as scratch:
        make(Path(scratch, "edition"))
        shutil.copytree(Path(scratch, "edition"), edition)


if __name__ == "__main__":
    main(sys.argv[1:])
