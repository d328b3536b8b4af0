"""A failure here is a broken promise: mend the code, never the edition. See docs/reliability.md."""

import json
import shutil

import pytest
from jsonschema import Draft202012Validator

import viewer
from tests.promises import make
from tests.promises.contents import contents, draft, promised
from tests.promises.editions import EDITIONS, SERVED_PATH, broken, example_models, kept, serving_a_copy
from tests.promises.surface import documented, lost, surface
from tests.serving import TOKEN, run_viewer
from viewer.cli.remote import Remote
from viewer.export import model_json
from viewer.store import Store, database

every_edition = pytest.mark.parametrize("edition", EDITIONS, ids=lambda folder: folder.name)


@every_edition
def test_a_kept_store_opens_whole_and_takes_more(edition):
    with serving_a_copy(edition) as server:
        then = kept(edition, "store")
        assert broken(promised(then["contents"]), contents(server, then["contents"])) == []
        for draft_id, recorded in then.get("drafts", {}).items():
            assert broken(recorded, draft(server, draft_id)) == []
        remote = Remote(server.url, TOKEN)
        added = remote.upload("api/models", example_models(edition)[1].parent)["id"]
        assert added in [each["id"] for each in remote.ask("GET", "api/models")["models"]]


@every_edition
def test_a_file_served_in_place_keeps_its_id(edition, tmp_path):
    store = Store(shutil.copytree(edition / "store", tmp_path / "store"))
    assert store.register([SERVED_PATH])[0].id == kept(edition, "store")["served_id"]


@every_edition
def test_the_model_json_says_all_that_it_said(edition):
    then = kept(edition, "model")
    Draft202012Validator(viewer.json_schema()).validate(then)
    assert broken(then, json.loads(run_viewer("export", example_models(edition)[1], "-o", "-").stdout)) == []


def test_nothing_has_left_the_public_surface():
    now = set(surface(*example_models(EDITIONS[-1])))
    assert [fact for edition in EDITIONS for fact in lost(kept(edition, "surface"), now)] == []


def test_fewer_required_arguments_break_no_program():
    one, two = "command c needs ['-o']", "command c needs ['-o', '--to']"
    assert (lost([two], {one}), lost([one], {two}), lost([one], set())) == ([], [one], [one])


def test_only_what_the_manual_names_is_promised():
    facts = ["json info .macs", "json info .overview.peak_key", "route GET /api/models/<>/download"]
    assert documented([*facts, "route POST /api/models/<>/scene"]) == [facts[0], facts[2]]


def test_todays_formats_have_an_edition():
    stored = [(edition / "store/store.sqlite").read_bytes() for edition in EDITIONS]
    assert len(database.MIGRATIONS) in [
        int.from_bytes(header[60:64]) for header in stored
    ]  # SQLite's user_version.
    assert model_json.FORMAT in [kept(edition, "model")["format"] for edition in EDITIONS]


def test_a_migration_is_applied_once_and_whole_or_not_at_all(tmp_path, monkeypatch):
    folder, today = shutil.copytree(EDITIONS[0] / "store", tmp_path / "store"), database.MIGRATIONS
    names = [entry.name for entry in Store(folder).recent()]
    step = "UPDATE models SET name = name || '!'"
    monkeypatch.setattr(database, "MIGRATIONS", [*today, (step,), ("DROP TABLE absent",)])
    with pytest.raises(viewer.ViewerError):
        Store(folder)
    monkeypatch.setattr(database, "MIGRATIONS", [*today, (step,)])
    for _ in range(2):
        assert [entry.name for entry in Store(folder).recent()] == [name + "!" for name in names] != []


def test_an_edition_is_never_overwritten():
    with pytest.raises(SystemExit, match="never changes"):
        make.main([EDITIONS[0].name])


def test_additions_pass_and_all_else_fails():
    then = {"a": [{"b": 1}], "c": 2}
    assert broken(then, {"a": [{"b": 1, "new": 0}], "c": 2, "new": 0}) == []
    assert broken(then, {"a": [{"b": 3}]}) == ["/c is gone", "/a/0/b was 1 and is 3"]
    assert broken(then, {"a": [], "c": 2}) == ["/a was [{'b': 1}] and is []"]
