"""Every command and route on small files that describe huge models, in workers with little memory."""

from importlib import import_module
from itertools import pairwise

import pytest

from tests.build import function, model, node, opened, save
from tests.limits import boastful
from tests.limits.boastful import CALLING, HUGE, LOCAL
from tests.serving import signed_in_client
from viewer.cli.arguments import parse
from viewer.errors import ViewerError
from viewer.export.standalone import scenes
from viewer.ir.crossings import Crossings
from viewer.ir.expansion import expandable_functions, expanded_sizes
from viewer.queries.standalone import build_html
from viewer.settings import Settings
from viewer.store import Store
from viewer.web.app import create_app
from viewer.workers.pool import Pool

SIDE = 20_000  # Its square in floats is 1.6 GB: more than a worker gets here, but not absurd.
LOW = Settings(worker_memory_mb=1200)
MOST_BYTES = 3 << 20
STOPPED = ("out_of_memory", "timed_out", "worker_died", "internal")
COMMANDS = [
    "info {model}",
    "info {model} --csv nodes",
    "check {model} --weights",
    "check {model} --target onnxruntime==1.16",
    "diff {model} {model}",
    "export {model} -o {out}/m.json",
    "export {model} -o {out}/m.svg --flat",
    "export {model} -o {out}/m.dot --expand",
    "export {model} -o {out}/m.py",
    "export {model} -o {out}/m.html --weights",
    "edit {model} -o {out}/lean.onnx --remove-waste --store-shapes",
    "edit {model} -o {out}/newer.onnx --opset 21",
    "extract {model} -o {out}/part.onnx --to y",
]
QUESTIONS = [
    *("index", "details?key=v:y", "details?key=v:w", "answers/bytes", "answers/tables"),
    *("tensor?key=v:w", "tensor?key=v:w&part=statistics", "tensor?key=v:w&part=heat", "tensor.npy?key=v:w"),
]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """One path for all the models, so that one worker serves them all."""
    folder = tmp_path_factory.mktemp("boastful")
    path, pool = save(model([]), folder), Pool(LOW)
    client = signed_in_client(create_app(LOW, Store(folder / "data", 0), pool, [path]))
    yield path, pool, client, "/api/models/" + client.get("/api/models").json["models"][0]["id"]
    pool.close_all()


def command(line, pool):
    arguments = parse(line.split())
    return import_module(f"viewer.cli.{arguments.command}").run(arguments, LOW, pool)


@pytest.mark.parametrize("make", [*HUGE, *CALLING])
def test_a_small_file_gets_small_answers(desk, make, tmp_path, capfdbinary):
    path, pool, client, api = desk
    save(make(SIDE), path.parent)
    refusals = {}
    for line in COMMANDS:
        try:
            command(line.format(model=path, out=tmp_path), pool)
        except ViewerError as error:
            refusals[line] = error.code
    assert not {line: code for line, code in refusals.items() if code in STOPPED or line.startswith("info")}
    assert len(capfdbinary.readouterr().out) + sum(f.stat().st_size for f in tmp_path.iterdir()) < MOST_BYTES

    assert client.post(f"{api}/scene", json={"view": {"all": "open"}}).status_code == 200
    assert client.post(f"{api}/shares", json={"weights": True}).status_code == 201
    for question in QUESTIONS:
        answer = client.get(f"{api}/{question}")
        assert answer.status_code < 500, (question, answer.text)
        assert len(answer.data) < MOST_BYTES, question


def test_open_all_comes_to_an_end_in_a_long_chain_of_calls(desk):
    path, _, client, api = desk
    save(boastful.chained_calls(SIDE), path.parent)
    assert client.post(f"{api}/scene", json={"view": {"all": "open"}}).status_code == 200


def test_a_runtime_is_never_given_more_than_fits(desk, capfd):
    path, pool, *_ = desk
    save(boastful.exponential_calls(SIDE), path.parent)
    for name in ("run", "profile"):
        with pytest.raises(ViewerError, match=r"more than 1,000,000 nodes.*VIEWER_NODES"):
            command(f"{name} {path}", pool)
    command(f"check {path} --target onnxruntime", pool)
    assert "VIEWER_NODES" in capfd.readouterr().out

    save(boastful.huge_input(SIDE), path.parent)
    with pytest.raises(ViewerError, match=r"1,200 MB.*VIEWER_WORKER_MEMORY_MB"):
        command(f"run {path}", pool)
    save(boastful.filled(SIDE), path.parent)
    assert command(f"run {path}", pool) == 1
    assert "1.60 GB of memory, and the limit is 1,200 MB" in capfd.readouterr().out
    with pytest.raises(ViewerError, match=r"constant of 1.60 GB.*VIEWER_WORKER_MEMORY_MB"):
        command(f"profile {path}", pool)


@pytest.mark.parametrize(
    ("make", "words"), [(boastful.doubled, "constant of"), (boastful.long_loop, "constant Loop")]
)
def test_onnxslim_is_not_left_to_fold_without_end(desk, tmp_path, make, words):
    path, pool, *_ = desk
    save(make(SIDE), path.parent)
    with pytest.raises(ViewerError, match=words):
        command(f"edit {path} -o {tmp_path}/out.onnx --simplify", pool)


def test_calls_are_counted_without_being_followed(tmp_path):
    found = opened(boastful.exponential_calls(SIDE), tmp_path).model
    # The main graph's two nodes, the calls of a binary tree 40 deep, and its leaves.
    assert expanded_sizes([found.main])[found.main] == 2 + (2**41 - 2) + 2**40
    assert len(Crossings(found).entered) < 1000
    assert len(expandable_functions(found, found.main)) < 10


def test_a_one_file_page_does_not_draw_every_call_of_a_tree(tmp_path, monkeypatch):
    monkeypatch.setattr(boastful, "CALL_LEVELS", 12)  # 8,191 calls: few enough for search to follow many.
    source = opened(boastful.exponential_calls(SIDE), tmp_path)
    drawn, scene = [], scenes.Diagram.scene
    monkeypatch.setattr(scenes.Diagram, "scene", lambda *given: drawn.append(None) or scene(*given))
    build_html(source)
    assert len(drawn) < 1100 < len(Crossings(source.model).entered)


def test_a_layer_that_is_called_many_times_is_followed_every_time(tmp_path):
    names = ["a", *(f"t{at}" for at in range(299)), "b"]
    layer = function("layer", [node("Neg", *pair) for pair in pairwise(names)])
    calls = [node("layer", f"x{at}", f"x{at + 1}", domain="local") for at in range(128)]
    found = opened(model(calls, "x0", "x128", opsets=LOCAL, functions=[layer]), tmp_path).model
    assert len(Crossings(found).entered) == 128
