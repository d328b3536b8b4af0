"""The team cases of `bench.load`: in each, some users do what could hold up the others."""

import shutil
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

import psutil

from bench.load_clients import SIGNED_IN, Client, Log, has_finished, start_run
from bench.tools import HOST

_MODELS, _FEWER_MODELS = 20, 16
_CLICKS = 50
_RUNS, _RUNS_SECONDS = 8, 60
_STALLED_UPLOADS = 200
_GUESSERS = 20
_READING_SECONDS = 2


class Figure(NamedTuple):
    label: str
    measured: float
    limit: float
    unit: str = ""


def copy_models(small: Path, large: Path, folder: Path) -> dict[str, Path]:
    """A server takes each copy for another model."""
    copies = {f"small{number}": small for number in range(_MODELS)} | {"quiet": large, "exported": large}
    return {name: Path(shutil.copyfile(file, folder / f"{name}.onnx")) for name, file in copies.items()}


class Team:
    def __init__(self, server: psutil.Process, port: int, log: Log, ids: dict[str, str]) -> None:
        """`ids` has the models of `copy_models`, and one named `run`."""
        self._server, self._port, self._log, self._ids = server, port, log, ids
        self._small = [f"/api/models/{ids[f'small{number}']}" for number in range(_MODELS)]
        self._client = Client(port, log)

    def figures(self) -> Iterator[Figure]:
        cases = self._idle_tabs, self._many_models, self._exports, self._runs, self._uploads, self._guesses
        for case in cases:
            try:
                yield from case()
            except Exception as error:
                self._log.failures.append(f"{case.__name__}: {error!r}")

    def _idle_tabs(self) -> Iterator[Figure]:
        """The first poll reads each file once. The count begins when that process is due to have ended."""
        before, seen = self._processes(), set()
        for second in range(6):
            for model in self._small:
                self._client.fetch("revision", f"{model}/revision")
            if second >= 3:
                seen |= self._processes()
            time.sleep(1)
        yield Figure(f"Processes that idle tabs on {_MODELS} models start or hold", len(seen - before), 0)

    def _many_models(self) -> Iterator[Figure]:
        def read(model: str, clicks: int) -> None:
            client = Client(self._port, self._log)
            client.fetch("scene", f"{model}/scene", {})
            for _ in range(clicks):
                client.fetch("details", f"{model}/details")

        def cpu_seconds(models: list[str]) -> float:
            visited = (models * 2)[:_MODELS]
            with ThreadPoolExecutor(_MODELS) as readers:
                list(readers.map(partial(read, clicks=1), visited))
                before = self._cpu_seconds()
                list(readers.map(partial(read, clicks=_CLICKS), visited))
            return self._cpu_seconds() - before

        fewer = cpu_seconds(self._small[:_FEWER_MODELS])
        label = f"CPU time of a click with {_MODELS} models in use, over that with {_FEWER_MODELS}"
        yield Figure(label, cpu_seconds(self._small) / fewer, 2, "x")

    def _exports(self) -> Iterator[Figure]:
        def overview(name: str) -> float:
            path = f"/api/models/{self._ids[name]}/answers/overview"
            return _seconds(partial(self._client.fetch, "answer", path))

        quiet = overview("quiet")
        with ExitStack() as stack:
            for _ in range(4):
                path = f"/api/models/{self._ids['exported']}/page.html"
                stack.enter_context(self._connect()).request("GET", path, headers=SIGNED_IN)
            time.sleep(0.2)
        label = "An overview after four abandoned exports, over one without them"
        yield Figure(label, overview("exported") / quiet, 2, "x")

    def _runs(self) -> Iterator[Figure]:
        before, most, overtaken = self._processes(), 0, set()
        tasks = [start_run(self._client, self._ids["run"], "queued run") for _ in range(_RUNS)]
        deadline = time.monotonic() + _RUNS_SECONDS
        while True:
            # The last is asked first, so a run that waits did so after the later ones were seen to end.
            states = [self._client.ask("progress", task) for task in reversed(tasks)]
            ended = [*map(has_finished, states)]
            if all(ended):
                break
            if time.monotonic() > deadline:
                raise TimeoutError(f"The runs did not end in {_RUNS_SECONDS} s.")
            waiting = [place for place, each in enumerate(states) if "Waiting" in each.get("doing", "")]
            overtaken |= {place for place in waiting if any(ended[:place])}
            most = max(most, len(self._processes() - before))
            time.sleep(0.25)
        yield Figure(f"Runs that a later one overtook, of {_RUNS}", len(overtaken), 0)
        # Two runs execute, each with a worker and a watchdog. A count may also see their successors.
        yield Figure(f"Processes that the server holds for {_RUNS} runs", most, 6)

    def _uploads(self) -> Iterator[Figure]:
        form = SIGNED_IN | {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": "1000000"}
        with ExitStack() as stack:
            for _ in range(_STALLED_UPLOADS):
                stack.enter_context(self._connect()).request("POST", "/api/models", b"--b\r\n", form)
            yield Figure(
                f"Slowest read beside {_STALLED_UPLOADS} stalled uploads", self._slowest_read(), 2, " s"
            )

    def _guesses(self) -> Iterator[Figure]:
        until = time.monotonic() + _READING_SECONDS

        def guess(_: int) -> None:
            while time.monotonic() < until:
                with self._connect() as connection:
                    connection.request("POST", "/api/session", headers={"Authorization": "Bearer wrong"})
                    if (status := connection.getresponse().status) not in (401, 429):
                        raise RuntimeError(f"a wrong token got {status}")
                time.sleep(0.05)

        with ThreadPoolExecutor(_GUESSERS) as guessers:
            guesses = guessers.map(guess, range(_GUESSERS))
            yield Figure(
                f"Slowest read beside {_GUESSERS} senders of wrong tokens", self._slowest_read(), 2, " s"
            )
            list(guesses)

    def _slowest_read(self) -> float:
        """Each read has a new connection, as a user who has just arrived does."""
        until, slowest = time.monotonic() + _READING_SECONDS, 0.0
        while time.monotonic() < until:
            for path in ("/health", f"{self._small[0]}/details"):
                slowest = max(slowest, _seconds(partial(Client(self._port, self._log).fetch, "read", path)))
            time.sleep(0.05)
        return slowest

    def _connect(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection(HOST, self._port, timeout=30))

    def _processes(self) -> set[int]:
        return {child.pid for child in self._server.children()}

    def _cpu_seconds(self) -> float:
        """A process's times include those of its children that have ended."""
        total = 0.0
        for process in (self._server, *self._server.children()):
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
        return total


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
