"""What keeps one user's long work from slowing another's clicks."""

import json
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import pytest
from flask import Flask

from tests.serving import eventually
from tests.small_models import chain, with_external_weight
from tests.workers import troubles
from viewer.queries import shapes, viewing
from viewer.queries.session import Session
from viewer.queries.variant import DEFAULT_VARIANT
from viewer.web.address import listen
from viewer.web.server import _Server
from viewer.workers.pool import ModelRef
from viewer.workers.refining import run_refined
from viewer.workers.result_cache import ResultCache

A = ModelRef("a")


@pytest.mark.skipif(sys.platform == "win32", reason="priorities are not set there")
def test_long_work_gives_way_even_after_a_crash(new_pool):
    pool, ours = new_pool(), os.getpriority(os.PRIO_PROCESS, 0)
    assert int(pool.run(A, troubles.niceness())) == ours
    assert int(pool.run(A, troubles.niceness(), "background")) > ours
    pool.submit(A, troubles.crash(), "background")
    assert int(pool.run(A, troubles.niceness(), "background")) > ours
    assert int(pool.run_alone(A, troubles.niceness(), watch=lambda: None)) > ours


def test_an_answer_is_kept_until_a_file_changes_or_room_runs_out(new_pool, tmp_path):
    model = with_external_weight(tmp_path / "m.onnx", "w.bin")
    answers, target = ResultCache(new_pool(), most_bytes=2), ModelRef(str(model))

    def counts(*topics):
        return [int(answers.run(target, troubles.count(topic=topic))) for topic in topics]

    assert counts("a", "a", "b", "a", "c", "a", "b") == [1, 1, 2, 1, 3, 1, 4]
    (tmp_path / "w.bin").unlink()
    assert counts("b", "b") == [5, 5]
    assert json.loads(answers.run(target, viewing.read()))["missing"] == ["w.bin"]
    chain(model, "Relu")
    assert counts("b", "b") == [6, 6]


def test_requests_that_wait_leave_a_thread_for_the_next():
    app, waiting, go = Flask("waiting"), [], threading.Event()
    app.add_url_rule("/slow", "slow", lambda: waiting.append(1) or str(go.wait(60)))
    app.add_url_rule("/quick", "quick", lambda: "here")
    listener = listen("127.0.0.1", 0)
    server, port = _Server(app, listener), listener.getsockname()[1]
    threading.Thread(target=server.start, daemon=True).start()

    def get(path):
        with urlopen(f"http://127.0.0.1:{port}/{path}", timeout=60) as answer:
            return answer.read()

    with ThreadPoolExecutor(40) as clients:
        try:
            slow = clients.map(get, ["slow"] * 40)
            eventually(lambda: len(waiting) == 40)
            assert get("quick") == b"here"
        finally:
            go.set()
        assert set(slow) == {b"True"}
    server.stop()


def test_more_models_than_stay_open_all_get_their_shapes(new_pool, tmp_path):
    pool = new_pool(open_models=1)
    targets = [ModelRef(str(chain(tmp_path / f"{name}.onnx", name))) for name in ("Relu", "Tanh", "Abs")]
    with ThreadPoolExecutor(3) as readers:
        answers = readers.map(
            lambda target: run_refined(pool, target, shapes.refined(variant=DEFAULT_VARIANT)), targets
        )
        assert [json.loads(answer) for answer in answers] == [{"failures": 0}] * 3


def test_the_index_is_built_once_for_each_set_of_shapes(tmp_path):
    session = Session(chain(tmp_path / "m.onnx", "Relu"), False)

    def index():
        while not (whole := viewing.index().answer(session)):
            pass
        return whole

    first = index()
    assert index() is first
    session.restore(DEFAULT_VARIANT, session.snapshot(DEFAULT_VARIANT))
    assert index() is not first
