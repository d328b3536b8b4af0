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

from playwright.sync_api import sync_playwright

from tests.browser.driver import Driver
from tests.promises.contents import contents
from tests.promises.editions import HOME, SERVED_PATH, example_models, serving_a_copy
from tests.promises.example import write_example
from tests.promises.surface import JSON_COMMANDS, surface
from tests.promises.views import follow, seen
from tests.serving import ROOT, run_viewer, running_server
from viewer.cli.arguments import build_parser
from viewer.cli.remote import Remote
from viewer.store import Store

_HEAD = "n:head, größe & 100%25"
_VIEWS = {
    "groups": (
        "new",
        {
            "grouping": "grouped",
            "all": "open",
            "closed": ["n:choose", "n:call"],
            "picks": ["m:layers.1"],
            "dims": ["batch=3"],
            "query": "op:Relu",
            "hit": "n:/layers.1/Relu",
            "selection": "n:/layers.1/Relu",
            "panel": "target",
            "toml": 'name = "Tiny"\noperators = ["Relu"]',
            "colour": "parameters",
            "camera": {"key": "n:/layers.1/Add", "dx": 30, "dy": -17, "zoom": 1.4},
        },
    ),
    "trace, without weights": (
        "bare link",
        {
            "grouping": "grouped",
            "open": ["m:layers.0-1", "m:layers.0", "m:layers.2"],
            "unrolled": ["m:layers.0-1"],
            "options": ["horizontal", "weights"],
            "only": ["up", "n:@Tanh"],
            "trace": ["between", "n:/layers.0/Add", _HEAD],
            "shapes": ["x=5x20"],
            "outline": "open",
            "minimap": "off",
            "panel": "target",
            "target": "onnxruntime==1.10",
            "selection": _HEAD,
            "camera": {"key": _HEAD, "dx": 0, "dy": 12, "zoom": 2},
        },
    ),
    "tensor, with weights": (
        "full link",
        {
            "root": "n:call",
            "selection": "n:call>n:sin",
            "tensor": "v:q",
            "slice": "1:4",
            "cell": "1,2",
            "values": "stored",
        },
    ),
    "comparison": ("comparison", {"panel": "changes", "selection": "g:choose@then_branch"}),
}
_WRITE_LINK = """async (fields) => {
  const { fromFragment, toFragment } = await import("viewer/state/view_state"), empty = fromFragment("");
  return [toFragment({ ...empty, ...fields }), Object.keys(empty)];
}"""


def make(edition):
    old, new = example_models(edition)
    for path in (old, new):
        path.parent.mkdir(parents=True)
        write_example(path, is_new=path == new)
    pages, served_id = _fill_store(edition / "store", old, new)
    with serving_a_copy(edition) as server:
        _write(edition / "store.json", {"served_id": served_id, "contents": contents(server)})
        _write(edition / "links.json", _links(server, pages))
    run_viewer("export", new, "-o", edition / "model.json").check_returncode()
    with_json = {name for name, parser in build_parser()[1].items() if "--json" in parser.format_usage()}
    assert with_json == {command.split()[0] for command in JSON_COMMANDS}, "Bring JSON_COMMANDS up to date."
    _write(edition / "surface.json", surface(old, new))
    _check_anonymous(edition)


def _fill_store(folder, old, new):
    with running_server(data_dir=folder) as server:
        remote = Remote(server.url, "")
        ids = {path.stem: remote.upload("api/models", path.parent)["id"] for path in (old, new)}
        ids["comparison"] = remote.ask("POST", "api/comparisons", ids)["id"]
        remote.ask("POST", f"api/models/{ids['comparison']}/scene", {})  # Lists it among the recent models.
        remote.ask("POST", "api/samples/if")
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
    return pages, served.id


def _links(server, pages):
    links, used = {}, {field for _, fields in _VIEWS.values() for field in fields}
    with sync_playwright() as playwright:
        chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium)
        driver = Driver(browser.new_page(viewport={"width": 1400, "height": 900}, reduced_motion="reduce"))
        for name, (page, fields) in _VIEWS.items():
            follow(driver, server.url + pages[page])
            fragment, every_field = driver.page.evaluate(_WRITE_LINK, fields)
            assert used == set(every_field), f"Use these fields in _VIEWS: {used ^ set(every_field)}"
            follow(driver, server.url + pages[page] + fragment)
            driver.page.wait_for_load_state("networkidle", timeout=120_000)
            driver.page.wait_for_selector("[role=tabpanel][data-state=loading]", state="hidden")
            shows = seen(driver)
            if "camera" not in fields:  # The layout then decides these.
                del shows["camera"], shows["minimap"], shows["state"]["camera"]
            links[name] = {"link": pages[page] + fragment, "shows": shows}
    assert not driver.errors, driver.errors
    return links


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
