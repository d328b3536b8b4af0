"""Do readers notice what the rest of a team does? `python -m bench.load` exits with 1 on a miss.

It starts a server of its own on loopback, with default settings. docs/reliability.md has the method.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import psutil

from bench import models
from bench.load_clients import Client, Log, Reader, run_model, upload_model
from bench.load_report import Outcome, write_into
from bench.load_team import Team, copy_models
from bench.tools import HOST, ROOT, TOKEN
from bench.visit import share_of_memory

READERS = 20
_MODELS = (*models.REAL, "minilm_q8", "silero_vad")
_UPLOADED, _RUN = "kokoro", "minilm"
_ROUNDS = 2
_MOST_SECONDS = 160


@contextmanager
def _server(paths: dict[str, Path], log: Log) -> Iterator[tuple[int, psutil.Popen, dict[str, str]]]:
    """Gives the port, the process and the id of each model."""
    defaults = {name: value for name, value in os.environ.items() if not name.startswith("VIEWER_")}
    defaults["VIEWER_TOKEN"] = TOKEN
    with tempfile.TemporaryDirectory() as folder:
        store, defaults["VIEWER_CACHE_DIR"] = f"{folder}/store", f"{folder}/cache"
        flags = ["--no-browser", "--host", HOST, "--port", "0", "--data-dir", store]
        command = [sys.executable, "-m", "viewer", "serve", *map(str, paths.values()), *flags]
        with psutil.Popen(
            command, cwd=ROOT, env=defaults, stdout=subprocess.PIPE, text=True, start_new_session=True
        ) as server:
            try:
                if not (address := re.search(r":(\d+)/", server.stdout.readline())):
                    sys.exit("The server did not start.")
                listed = Client(port := int(address[1]), log).ask("list", "/api/models")["models"]
                ids = {Path(model["folder"], model["name"]): model["id"] for model in listed}
                yield port, server, {name: ids[at.parent.resolve() / at.name] for name, at in paths.items()}
            finally:
                server.terminate()


class _Load:
    def __init__(self, server: psutil.Popen, log: Log) -> None:
        self._server = server
        self._log = log
        self._deadline = time.monotonic() + _MOST_SECONDS
        self.peak_memory = 0

    def repeat(self, work: Callable[[], object], until: threading.Event) -> threading.Thread:
        def again_and_again() -> None:
            while not until.is_set():
                try:
                    work()
                except Exception as error:
                    self._log.failures.append(repr(error))
                    until.wait(1)

        thread = threading.Thread(target=again_and_again, daemon=True)
        thread.start()
        return thread

    def watch(self, is_over: Callable[[], bool]) -> None:
        """Waits, noting the memory of the server and all its workers."""
        while not is_over():
            if time.monotonic() > self._deadline:
                raise TimeoutError(f"The load was not through after {_MOST_SECONDS} s.")
            with suppress(psutil.Error):
                family = [self._server, *self._server.children(recursive=True)]
                self.peak_memory = max(self.peak_memory, sum(map(share_of_memory, family)))
            time.sleep(0.5)

    def phase(self, name: str, seconds: float, *others: Callable[[], object]) -> None:
        """The readers go on throughout. The others finish what they began, outside the phase."""
        over, end = threading.Event(), time.monotonic() + seconds
        self._log.phase = name
        threads = [self.repeat(work, over) for work in others]
        try:
            self.watch(lambda: time.monotonic() > end)
        finally:
            self._log.phase = ""
            over.set()
        self.watch(lambda: not any(thread.is_alive() for thread in threads))


def measure(paths: dict[str, Path], seconds: float) -> Outcome:
    log, over = Log(), threading.Event()
    with _server(paths, log) as (port, server, ids):
        load = _Load(server, log)
        readers = [Reader(Client(port, log), list(ids.values()), number) for number in range(READERS)]
        upload = partial(upload_model, Client(port, log), paths[_UPLOADED])
        run = partial(run_model, Client(port, log), ids[_RUN])
        try:
            for reader in readers:
                load.repeat(reader.visit, over)
            load.watch(lambda: all(reader.visits for reader in readers) or bool(log.failures))
            for _ in range(_ROUNDS):
                load.phase("alone", seconds / _ROUNDS)
                load.phase("beside", seconds / _ROUNDS, upload, run)
        except TimeoutError as error:
            log.failures.append(str(error))
        over.set()
        return Outcome.of(log, load.peak_memory)


def with_team_cases(outcome: Outcome, paths: dict[str, Path]) -> Outcome:
    log = Log()
    with tempfile.TemporaryDirectory() as folder:
        copies = copy_models(paths["silero_vad"], paths["llama32_script"], Path(folder))
        with _server(copies | {"run": paths[_RUN]}, log) as (port, server, ids):
            team = list(Team(server, port, log, ids).figures())
    return replace(outcome, team=team, done=outcome.done + log.done, failures=outcome.failures + log.failures)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.load", description=__doc__)
    add = parser.add_argument
    add("--shared", type=Path, default=ROOT.parent / "shared", help="the folder of the Llamas and silero_vad")
    add("--seconds", type=float, default=40, help="how long each of the two loads is measured (default: 40)")
    add("--write", action="store_true", help="put the figures into docs/reliability.md")
    options = parser.parse_args()
    paths = {name: models.original(name, options.shared / "models") for name in _MODELS}
    paths["silero_vad"] = options.shared / "corpus/snakers4+silero-vad/silero_vad.onnx"
    if absent := [str(path) for path in paths.values() if not path.exists()]:
        parser.error(f"{', '.join(absent)} not found. Name their folder with --shared")
    outcome = with_team_cases(measure(paths, options.seconds), paths)
    print(outcome.markdown(), outcome.by_request(), *(f"Miss: {miss}" for miss in outcome.misses()), sep="\n")
    if options.write:
        write_into(ROOT / "docs/reliability.md", outcome)
    return 1 if outcome.misses() else 0


if __name__ == "__main__":
    sys.exit(main())
