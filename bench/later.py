"""Times what follows a first picture: search, zooming while workers are busy, a restart, standalone HTML."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

from playwright.sync_api import Error as BrowserError
from playwright.sync_api import Playwright

from bench import measure
from bench.results import Run
from bench.tools import OURS, TOOLS, program_of
from bench.visit import Stopped, visiting

SMALL, LARGE, EXPORTED = "resnet50", "nodes_100k", "nodes_20k"
ZOOMED = ("llama80_script", LARGE)
RESTARTED = (SMALL, *ZOOMED)
ENTRIES = [(model, OURS) for model in (*RESTARTED, EXPORTED)]

_ZOOMING_SECONDS = 3


def run_once(playwright: Playwright, run: Run, model: Path, cache: Path, cap: float) -> None:
    try:
        if run.model == EXPORTED:
            run.figures.update(_export_times(model, cache, cap))
            return
        run.figures.update(_visit_twice(playwright, model, cache, cap))
        if run.model in ZOOMED:
            run.figures["early frame"] = _early_frame(playwright, model, cache, cap)
    except (Stopped, BrowserError, subprocess.SubprocessError) as stop:
        run.outcome, run.note = "failed", str(stop).splitlines()[0]


def _visit_twice(playwright: Playwright, model: Path, cache: Path, cap: float) -> Iterator[tuple[str, float]]:
    """The second visit has a new server and a new browser, and the files that the first server left."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as kept:
        with visiting(playwright, TOOLS[OURS], cap) as (visit, _):
            yield "seconds", (seconds := visit.open(model, cache, kept))
            yield "until search", seconds + measure.await_search(visit) / 1000
        with visiting(playwright, TOOLS[OURS], cap) as (visit, _):
            yield "restart", visit.open(model, cache, kept)


def _early_frame(playwright: Playwright, model: Path, cache: Path, cap: float) -> float:
    """The mean milliseconds a frame while zooming, from the first picture on, with a cold cache."""
    with visiting(playwright, TOOLS[OURS], cap) as (visit, scratch):
        visit.open(model, cache, scratch)
        frames: list[float] = []
        while not frames or time.time() < visit.drawn_at + _ZOOMING_SECONDS:
            visit.evaluate("void bench.zoom('#canvas', 0)")
            frames.append(visit.report())
        return mean(frames)


def _export_times(model: Path, cache: Path, cap: float) -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        page = str(Path(folder, "page.html"))
        for name, words in {"info": ["info", str(model)], "html": ["export", str(model), "-o", page]}.items():
            start = time.perf_counter()
            subprocess.run(
                [program_of(TOOLS[OURS], cache), *words], capture_output=True, timeout=cap, check=True
            )
            yield name, time.perf_counter() - start
