"""Drives the system's Firefox by Marionette, its own protocol. Playwright can drive only a patched build."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests.browser.webdriver import WebDriver
from tests.serving import eventually

EXECUTABLE = os.environ.get("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")

_PREFERENCES = {
    "marionette.port": 0,
    # Firefox itself calls nobody: every name fails at once, without a look-up, and the tests use 127.0.0.1.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "app.normandy.enabled": False,
    "dom.push.connection.enabled": False,
    "browser.newtabpage.enabled": False,
    # Fewer processes start sooner.
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
    "ui.prefersReducedMotion": 1,
}


class Firefox(WebDriver):
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.ask("NewSession", timeouts={"implicit": 60_000, "script": 60_000})

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        assert length, "Firefox has gone."
        return json.loads(self._stream.read(int(length)))

    def ask(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error["message"]
        return result.get("value") if isinstance(result, dict) else result


@contextmanager
def running_firefox(profile):
    profile.mkdir()
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [EXECUTABLE, "--headless", "--marionette", "--no-remote", "--profile", profile]
    env = os.environ | {"HOME": str(profile), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = profile / "MarionetteActivePort"
            eventually(lambda: port.exists() and port.read_text(), 120)
            with (
                socket.create_connection(("127.0.0.1", int(port.read_text())), timeout=120) as connection,
                connection.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
        finally:
            process.terminate()
            try:
                process.wait(10)
            finally:
                process.kill()
