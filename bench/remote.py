"""The first picture of a model at an address: by ranges, again from the cache, and by a download.

The server is on loopback, and imitates the latency and the bandwidth of a link.
"""

import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from playwright.sync_api import Playwright

from bench.measure import await_findings
from bench.results import Run
from bench.tools import OURS, TOOLS
from bench.visit import Stopped, visiting
from tests.file_server import FileServer

MODELS = {"smollm": (0, 0), "kokoro": (0.05, 100)}
"""The latency in seconds and the Mbit/s of each model's link. Zero sets no limit."""
MOST_PERCENT, LEAST_LEAD = 10, 2


def run_once(playwright: Playwright, run: Run, model: Path, cache: Path, cap: float) -> None:
    try:
        run.figures.update(_figures(playwright, model, *MODELS[run.model], cache, cap))
    except Stopped as stop:
        run.outcome = str(stop)


def _figures(
    playwright: Playwright, model: Path, latency: float, megabits: float, cache: Path, cap: float
) -> Iterator[tuple[str, float]]:
    with (
        FileServer(model.parent, latency=latency, bytes_per_second=megabits * 1e6 / 8) as server,
        tempfile.TemporaryDirectory() as folder,
    ):
        url = f"{server.url}/{model.name}"

        def draw(address: str) -> tuple[float, int]:
            """Return the seconds to the picture, and the bytes that the server had sent by then."""
            tool = replace(TOOLS[OURS], arguments=lambda _: ["serve", address, "--no-browser"])
            with visiting(playwright, tool, cap) as (visit, scratch):
                server.sent = 0
                server.requests.clear()
                drawn = visit.open(model, cache, scratch, folder), server.sent
                await_findings(visit)  # What the page asks for after the picture counts for the blocks too.
                return drawn

        seconds, sent = draw(url)
        yield from {"seconds": seconds, "percent": 100 * sent / model.stat().st_size}.items()
        yield "seconds again", draw(url)[0]
        # A request for the first byte only asks whether a file is there and has changed.
        yield "blocks again", sum(each.headers.get("Range") != "bytes=0-0" for each in server.requests)

        start, copy = time.time(), Path(folder, model.name)
        with build_opener(ProxyHandler({})).open(url) as response, copy.open("wb") as file:
            shutil.copyfileobj(response, file, 1 << 20)
        downloading = time.time() - start
        yield "seconds by download", downloading + draw(str(copy))[0]
