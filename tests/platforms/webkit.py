"""Drives WebKitGTK, which has Safari's engine, on a virtual screen."""

import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import httpx

from tests.browser.webdriver import WebDriver
from tests.serving import eventually

IS_INSTALLED = all(map(shutil.which, ["WebKitWebDriver", "Xvfb"]))

_ROUTES = {
    "Navigate": "POST /url",
    "ExecuteScript": "POST /execute/sync",
    "FindElement": "POST /element",
    "ElementClick": "POST /element/{id}/click",
    "GetElementText": "GET /element/{id}/text",
    "GetElementProperty": "GET /element/{id}/property/{name}",
    "PerformActions": "POST /actions",
    "TakeScreenshot": "GET /screenshot",
    "DeleteSession": "DELETE ",
}


class WebKit(WebDriver):
    def __init__(self, client):
        self._client = client
        wanted = {"timeouts": {"implicit": 60_000, "script": 60_000}}
        self._session = self._send("POST", "/session", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]

    def ask(self, command, **parameters):
        method, path = _ROUTES[command].split(" ")
        return self._send(method, f"/session/{self._session}{path.format(**parameters)}", parameters)

    def zoom_in(self):
        self.type("=")  # This driver leaves Ctrl out of its wheel events.

    def _send(self, method, path, body):
        response = self._client.request(method, path, json=body if method == "POST" else None)
        assert response.is_success, f"{path}: {response.text}"
        return response.json()["value"]


@contextmanager
def running_webkit(home):
    with ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, **options))
            stack.callback(process.terminate)
            return process

        screen = start("Xvfb", "-displayfd", "1", "-screen", "0", "1400x1000x24", stdout=subprocess.PIPE)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        settings = {
            "DISPLAY": f":{int(screen.stdout.readline())}",
            "HOME": str(home),
            "PATH": os.environ["PATH"],
            "NO_AT_BRIDGE": "1",
            "WEBKIT_DISABLE_COMPOSITING_MODE": "1",  # Without a GPU, it costs more than the page does.
        }
        start("WebKitWebDriver", f"--port={port}", env=settings)
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
        stack.enter_context(client)
        eventually(lambda: _is_ready(client))
        webkit = WebKit(client)
        stack.callback(webkit.ask, "DeleteSession")
        yield webkit


def _is_ready(client):
    with suppress(httpx.ConnectError):
        return client.get("/status").is_success
    return False
