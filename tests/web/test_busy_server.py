"""One user of a real server cannot hold up the others."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from http.client import HTTPConnection
from types import SimpleNamespace

import httpx
import psutil
import pytest

from tests.serving import SIGNED_IN, TOKEN, eventually, has_ended
from tests.small_models import chain
from tests.workers import troubles
from viewer.queries import exports
from viewer.settings import Settings
from viewer.store import Store
from viewer.web import runs, upload_slots, wrong_tokens
from viewer.web.app import create_app
from viewer.web.server import _Server
from viewer.workers.pool import ModelRef, Pool


@pytest.fixture
def serve(tmp_path):
    """Starts a server in this process, with one model for each name."""
    with ExitStack() as stack:

        def start(*names, **options):
            settings = Settings(token=TOKEN, **options)
            paths, pool = [chain(tmp_path / f"{name}.onnx", name) for name in names], Pool(settings)
            stack.callback(pool.close_all)
            app = create_app(settings, Store(tmp_path / "data"), pool, paths)
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server, address = _Server(app, listener), listener.getsockname()
            server.prepare()
            threading.Thread(target=server.serve, daemon=True).start()
            stack.callback(server.stop)
            url = f"http://127.0.0.1:{address[1]}"
            http = httpx.Client(base_url=url, headers=SIGNED_IN, timeout=60, trust_env=False)

            def begin(method, path, headers=SIGNED_IN):
                connection = HTTPConnection(*address, timeout=60)
                stack.callback(connection.close)
                connection.request(method, path, headers=headers)
                return connection

            return SimpleNamespace(
                http=stack.enter_context(http),
                begin=begin,
                pool=pool,
                paths=paths,
                refs=[ModelRef(str(path)) for path in paths],
                models=[f"/api/models/{each}" for each in app.extensions["viewer"].served],
            )

        yield start


def pid_in(file):
    eventually(lambda: file.exists() and file.read_text())
    return int(file.read_text())


def test_a_poll_opens_and_evicts_nothing_and_reads_a_changed_file_once(serve, monkeypatch):
    server = serve("Relu", "Tanh", open_models=1)
    server.http.post(server.models[0] + "/scene").raise_for_status()
    reads, read = [], server.pool.run_unopened
    monkeypatch.setattr(server.pool, "run_unopened", lambda *words: reads.append(words[0]) or read(*words))
    path, answers = server.paths[1], []
    for change in (lambda: None, lambda: path.write_bytes(b"half"), path.unlink, lambda: chain(path, "Abs")):
        change()
        first, second = (server.http.get(server.models[1] + "/revision").json() for _ in range(2))
        assert first == second
        answers.append(first)
    assert [(bool(each["problem"]), each["gone"]) for each in answers] == [
        (False, False),
        (True, False),
        (True, True),
        (False, False),
    ]
    assert len({each["revision"] for each in answers}) == reads.count(server.refs[1]) == 4
    assert [*map(server.pool.is_open, server.refs)] == [True, False]


def test_the_least_recently_used_models_are_evicted_when_memory_runs_short(serve):
    server = serve("Relu", "Tanh", "Abs", open_memory_mb=400)
    for model in (*server.models, server.models[0]):
        server.http.post(model + "/scene").raise_for_status()
    assert all(map(server.pool.is_open, server.refs))
    pid = int(server.pool.run(server.refs[1], troubles.pid()))
    server.pool.run(server.refs[0], troubles.grow(megabytes=400))
    eventually(lambda: has_ended(pid))
    assert [*map(server.pool.is_open, server.refs)] == [True, False, False]


def test_an_export_delays_no_answer_and_ends_when_its_client_leaves(serve, monkeypatch, tmp_path):
    assert exports.standalone_html.worker == troubles.endless.worker
    submitted = []

    def endless(*, note, **_):
        submitted.append(note)
        return troubles.endless(pid_file=str(tmp_path / note))

    monkeypatch.setattr(exports, "standalone_html", endless)
    server = serve("Relu")
    [model] = server.models
    running = server.begin("GET", model + "/page.html?note=running")
    pid = pid_in(tmp_path / "running")
    queued = server.begin("GET", model + "/page.html?note=queued")
    eventually(lambda: "queued" in submitted)
    queued.sock.shutdown(socket.SHUT_WR)
    assert b"cancelled" in queued.getresponse().read()
    assert server.http.get(model + "/answers/overview").status_code == 200
    assert not has_ended(pid)
    running.close()
    eventually(lambda: has_ended(pid))
    assert server.http.get(model + "/image.dot").status_code == 200
    assert not (tmp_path / "queued").exists()


def test_abandoned_work_does_not_block_the_clicks_of_others(serve, monkeypatch, tmp_path):
    server = serve("Relu")
    with monkeypatch.context() as patch:
        patch.setattr(troubles.endless, "worker", "interactive")
        patch.setattr(exports, "standalone_html", lambda **_: troubles.endless(pid_file=str(tmp_path / "p")))
        running = server.begin("GET", server.models[0] + "/page.html")
        pid_in(tmp_path / "p")
    running.close()
    assert server.http.post(server.models[0] + "/scene").status_code == 200


def test_waiting_runs_hold_no_process_and_start_in_order(serve, monkeypatch, tmp_path):
    def endless(*, request, **_):
        return troubles.endless(pid_file=str(tmp_path / str(request.seed)))

    def processes():
        return {each.pid for each in psutil.Process().children()}

    monkeypatch.setattr(runs, "run", endless)
    server = serve("Relu", runs_at_once=1)
    [model] = server.models

    def start(seed):
        return f"{model}/tasks/" + server.http.post(f"{model}/runs?seed={seed}").json()["id"]

    tasks = [start(0)]
    pid_in(tmp_path / "0")
    before = processes()
    tasks += map(start, range(1, 7))
    eventually(lambda: all("Waiting" in server.http.get(task).json()["doing"] for task in tasks[1:]))
    assert processes() <= before
    server.http.delete(tasks[2])
    eventually(lambda: server.http.get(tasks[2]).json()["state"] == "stopped")
    for ended, following in ((0, 1), (1, 3), (3, 4)):
        server.http.delete(tasks[ended])
        pid_in(tmp_path / str(following))
    assert sorted(file.name for file in tmp_path.glob("[0-9]")) == ["0", "1", "3", "4"]
    for task in reversed(tasks):
        server.http.delete(task)
    eventually(lambda: server.http.get(tasks[4]).json()["state"] == "stopped")


@pytest.mark.parametrize("token", [SIGNED_IN, {}], ids=["members", "strangers"])
def test_stalled_uploads_stop_no_reader(serve, monkeypatch, token):
    monkeypatch.setattr(upload_slots, "STALLED_SECONDS", 600)
    server = serve("Relu", uploads_at_once=3)
    form = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": "1000000"}
    stalled = [server.begin("POST", "/api/models", token | form) for _ in range(200)]
    assert server.http.get("/health").status_code == 200
    assert server.http.post(server.models[0] + "/scene", json={}).status_code == 200
    assert stalled[-1].getresponse().status == (503 if token else 401)
    if token:
        # The refusal reaches a client that reads nothing until it has sent everything.
        refused = server.http.post("/api/models", files={"file": ("m.onnx", bytes(20 << 20))})
        assert (refused.json()["error"]["code"], refused.headers["Retry-After"]) == ("busy", "10")
        monkeypatch.setattr(upload_slots, "STALLED_SECONDS", 0)
    files = {"file": ("m.onnx", server.paths[0].read_bytes())}
    assert server.http.post("/api/models", files=files).status_code == 201


def test_wrong_tokens_are_slowed_in_two_threads_and_lock_no_member_out(serve, monkeypatch):
    go, delayed = threading.Event(), []
    clock = SimpleNamespace(monotonic=lambda: 0, sleep=lambda seconds: (delayed.append(seconds), go.wait(60)))
    monkeypatch.setattr(wrong_tokens, "time", clock)
    server = serve()

    def guess(_=None):
        return server.http.get("/api/models", headers={"Authorization": "Bearer wrong"}).status_code

    assert ([guess() for _ in range(5)], delayed) == ([401] * 5, [])
    with ThreadPoolExecutor(2) as guessers:
        slow = guessers.map(guess, range(2))
        try:
            eventually(lambda: delayed == [1, 1])
            assert guess() == 429
            assert server.begin("GET", "/?token=wrong", {}).getresponse().status == 429
            assert server.begin("GET", "/", {}).getresponse().status == 401
            assert server.http.post("/api/session").status_code == 200
        finally:
            go.set()
        assert [*slow] == [401, 401]
    clock.monotonic = lambda: 61
    assert (guess(), delayed) == (401, [1, 1])
