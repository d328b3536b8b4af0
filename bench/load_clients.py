"""The three kinds of client in `bench.load`: readers, one who uploads and one who runs a model."""

import json
import random
import time
from collections import Counter, defaultdict
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from bench.tools import HOST, TOKEN

_PAUSE_SECONDS = (0.3, 1.0)
_CLICKS = 8
SIGNED_IN = {"Authorization": f"Bearer {TOKEN}"}
_ANSWERS = ("overview", "bytes", "tables")


class Log:
    def __init__(self) -> None:
        self.phase = ""
        """Requests that start outside a phase can fail, but are not timed."""
        self.times: dict[str, list[tuple[str, float]]] = defaultdict(list)
        self.done: Counter[str] = Counter()
        self.failures: list[str] = []


class Client:
    """Keeps its connection, as a browser does."""

    def __init__(self, port: int, log: Log) -> None:
        self.log = log
        self.connection = HTTPConnection(HOST, port, timeout=120)

    def fetch(self, kind: str, path: str, body: object = None, *, timed: bool = False) -> bytes:
        phase, start = self.log.phase, time.perf_counter()
        if body is None:
            self.connection.request("GET", path, headers=SIGNED_IN)
        else:
            self.connection.request("POST", path, json.dumps(body).encode(), SIGNED_IN)
        content = self.receive(kind)
        if timed and phase:
            self.log.times[phase].append((kind, time.perf_counter() - start))
        return content

    def ask(self, kind: str, path: str, body: object = None, *, timed: bool = False) -> Any:
        return json.loads(self.fetch(kind, path, body, timed=timed))

    def receive(self, kind: str) -> bytes:
        answer = self.connection.getresponse()
        content = answer.read()
        if answer.status >= 300:
            raise RuntimeError(f"{kind}: {answer.status} {content[:300]!r}")
        self.log.done[kind] += 1
        return content


class Reader:
    """Goes from model to model, and asks of each what the page would."""

    def __init__(self, client: Client, ids: list[str], number: int) -> None:
        self._client = client
        self._ids = ids
        self._number = number
        self._random = random.Random(number)
        self.visits = 0

    def visit(self) -> None:
        model_id = self._ids[(self._number + self.visits) % len(self._ids)]
        model = f"/api/models/{model_id}"
        fetch, ask, choose = self._client.fetch, self._client.ask, self._random.choice
        view: dict[str, list[str]] = {"open": []}
        fetch("page", f"/m/{model_id}", timed=True)
        fetch("scene", f"{model}/scene", {"view": view}, timed=True)
        fetch("index", f"{model}/index", timed=True)
        fetch("shapes", f"{model}/shapes?refined=1", timed=True)
        boxes = ask("scene", f"{model}/scene?refined=1", {"view": view}, timed=True)["boxes"]
        fetch("findings", f"{model}/answers/findings?refined=1", timed=True)
        for topic in () if self.visits else _ANSWERS:  # Or the first phase would pay for them.
            fetch("answer", f"{model}/answers/{topic}?refined=1")
        for _ in range(_CLICKS):
            time.sleep(self._random.uniform(*_PAUSE_SECONDS))
            fetch("revision", f"{model}/revision")  # Not timed: nobody waits for it.
            closed = [box["key"] for box in boxes if box.get("toggle") == "open"]
            action = choose(("details", "details", "open", "answer"))
            if action == "answer":
                fetch("answer", f"{model}/answers/{choose(_ANSWERS)}?refined=1", timed=True)
            elif action == "open" and closed:
                view["open"].append(choose(closed))
                boxes = ask("open", f"{model}/scene?refined=1", {"view": view}, timed=True)["boxes"]
            else:
                key = choose([box["key"] for box in boxes if box.get("key")])
                fetch("details", f"{model}/details?{urlencode({'key': key, 'refined': 1})}", timed=True)
        self.visits += 1


def upload_model(client: Client, path: Path) -> None:
    """As fast as loopback takes it. Then it asks for the picture."""
    boundary = "----" + random.randbytes(16).hex()
    head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{path.name}"\r\n\r\n'
    tail = f"\r\n--{boundary}--\r\n"
    connection = client.connection
    connection.putrequest("POST", "/api/models")
    connection.putheader("Authorization", SIGNED_IN["Authorization"])
    connection.putheader("Content-Type", f"multipart/form-data; boundary={boundary}")
    connection.putheader("Content-Length", str(len(head) + path.stat().st_size + len(tail)))
    connection.endheaders(head.encode())
    with path.open("rb") as file:
        connection.sock.sendfile(file)
    connection.send(tail.encode())
    client.fetch("scene", f"/api/models/{json.loads(client.receive('upload'))['id']}/scene", {})


def run_model(client: Client, model_id: str) -> None:
    task = start_run(client, model_id)
    while not has_finished(client.ask("progress", task)):
        time.sleep(0.25)


def start_run(client: Client, model_id: str, kind: str = "run") -> str:
    """Returns the task's path."""
    model = f"/api/models/{model_id}"
    task = client.ask(kind, f"{model}/runs?dim=batch_size=4&dim=sequence_length=128", {})["id"]
    return f"{model}/tasks/{task}"


def has_finished(task: dict[str, Any]) -> bool:
    """Raises if the run failed."""
    if task["state"] == "running":
        return False
    if problem := task.get("error") or task["result"]["failure"]:
        raise RuntimeError(f"run: {problem}")
    return True
