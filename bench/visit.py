"""One visit: a new browser, a tool started on a model, and its page."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from playwright.sync_api import Browser, ConsoleMessage, Playwright, Request
from playwright.sync_api import Error as BrowserError

from bench.tools import HOST, TOKEN, Tool, program_of

_PROBE = Path(__file__).with_name("probe.js").read_text(encoding="utf-8")
_BROWSER_OPTIONS = [f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {HOST}", "--enable-unsafe-swiftshader"]
_MEGABYTE = 1e6


class Stopped(Exception):
    """The visit cannot go on. Its argument is the outcome: "capped", "crashed" or "failed"."""


class Visit:
    def __init__(self, browser: Browser, tool: Tool, cap: float) -> None:
        self.tool = tool
        self._cap = cap
        self._reports: list[str] = []
        self._requests: list[Request] = []
        self._crashed = False
        self._server: psutil.Popen | None = None
        self.drawn_at = 0.0
        self.watch_peaks = False
        """Whether waiting also notes the peaks of processes that may end before memory is measured."""
        self._peaks: dict[int, int] = {}
        processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
        self._browser = psutil.Process(next(each["id"] for each in processes if each["type"] == "browser"))
        self.page = browser.new_page(viewport={"width": 1440, "height": 900})
        self.page.add_init_script(f"{_PROBE}\nbench.firstPicture(() => {tool.drawn}, () => {tool.failed});")
        self.page.on("console", self._hear)
        self.page.on("crash", lambda _: setattr(self, "_crashed", True))
        self.page.on("requestfinished", lambda request: self._requests.append(request))
        self._protocol = self.page.context.new_cdp_session(self.page)

    def open(self, model: Path, cache: Path, scratch: str, own_cache: str = "") -> float:
        """Seconds from the command's start to the painted graph. By default the cache is in `scratch`."""
        port = _free_port()
        url = f"http://{HOST}:{port}/"
        self.page.context.add_cookies([{"name": "consent", "value": "1", "url": url}])
        command = [str(program_of(self.tool, cache)), *self.tool.arguments(model)]
        start = time.time()
        self._server = psutil.Popen(
            [*command, "--host", HOST, "--port", str(port)],
            env=os.environ
            | {"VIEWER_DATA_DIR": scratch, "TMPDIR": scratch, "VIEWER_TOKEN": TOKEN}
            | {"VIEWER_CACHE_DIR": own_cache or str(Path(scratch, "cache"))},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        while not _listens(port):
            self._check(start)
            time.sleep(0.003)
        try:
            self.page.goto(url + self.tool.address(model), wait_until="commit", timeout=self._cap * 1000)
        except BrowserError:
            self._check(start)
            raise Stopped("failed") from None
        self.drawn_at = self.report(start)
        return self.drawn_at - start

    def evaluate(self, script: str) -> Any:
        """Not Playwright's own, which needs the `eval` that Netron replaces."""
        answer = self._protocol.send("Runtime.evaluate", {"expression": script, "returnByValue": True})
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{script} failed: {answer['result'].get('description')}")
        return answer["result"].get("value")

    def report(self, since: float | None = None) -> float:
        """Waits for the probe's next measurement."""
        since = since or time.time()
        while not self._reports:
            self._check(since)
            with suppress(BrowserError):  # A crash, which the next check reports.
                self.page.wait_for_timeout(50)
            if self.watch_peaks:
                self._note_peaks()
        if (value := self._reports.pop(0)) == "null":
            raise Stopped("failed")
        return float(value)

    def kilobytes_sent(self) -> float:
        """Headers and bodies as they went over the wire, up to the first picture."""
        sizes = [
            request.sizes()
            for request in self._requests
            if request.url.startswith("http")
            and request.timing["startTime"] + request.timing["responseEnd"] <= self.drawn_at * 1000
        ]
        return sum(size["responseBodySize"] + size["responseHeadersSize"] for size in sizes) / 1000

    def memory(self) -> dict[str, float]:
        assert self._server
        server, browser = _family(self._server), _family(self._browser)
        found = {"memory": sum(map(share_of_memory, server + browser)) / _MEGABYTE}
        if psutil.LINUX:
            self._note_peaks()
            found["server peak"] = sum(self._peaks.values()) / _MEGABYTE
        return found

    def await_idle_browser(self) -> None:
        """Its own start-up must not compete with the tool's."""
        processes = _family(self._browser)
        for _ in range(20):
            before = _processor_seconds(processes)
            time.sleep(0.1)
            if _processor_seconds(processes) - before < 0.015:
                return

    def stop_server(self) -> None:
        if self._server:
            for process in _family(self._server):
                with suppress(psutil.Error):
                    process.kill()
            self._server.wait()

    def _note_peaks(self) -> None:
        assert self._server
        for process in _family(self._server):
            self._peaks[process.pid] = max(self._peaks.get(process.pid, 0), _peak_memory(process))

    def _hear(self, message: ConsoleMessage) -> None:
        if message.text.startswith("bench:"):
            self._reports.append(message.text.removeprefix("bench:"))

    def _check(self, since: float) -> None:
        if self._crashed or self.page.is_closed() or (self._server and self._server.poll() is not None):
            raise Stopped("crashed")
        if time.time() - since > self._cap:
            raise Stopped("capped")


@contextmanager
def visiting(playwright: Playwright, tool: Tool, cap: float) -> Iterator[tuple[Visit, str]]:
    """A visit whose browser is up and idle, and an empty folder for the tool's files."""
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_BROWSER_OPTIONS)
        stack.callback(browser.close)
        visit = Visit(browser, tool, cap)
        stack.callback(visit.stop_server)
        visit.await_idle_browser()
        yield visit, scratch


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def _listens(port: int) -> bool:
    with socket.socket() as caller:
        return caller.connect_ex((HOST, port)) == 0


def _family(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return []


def _processor_seconds(processes: list[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total


def share_of_memory(process: psutil.Process) -> int:
    """PSS, which splits shared pages among their users. Other systems have only the private part."""
    try:
        memory = process.memory_full_info()
    except psutil.NoSuchProcess:
        return 0
    return int(getattr(memory, "pss", memory.uss))


def _peak_memory(process: psutil.Process) -> int:
    with suppress(OSError):
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    return 0
