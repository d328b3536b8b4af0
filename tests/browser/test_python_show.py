import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import psutil
import pytest

import viewer
from tests.build import model, node, port
from tests.serving import ROOT

# With no `__main__` guard.
_SCRIPT = """
import viewer
from tests.build import model, node, port
proto = model([node("Softplus", "x", "y")], [port("x", ["batch, size", 3])], [port("y", None)])
viewer.show(proto, dims={"batch, size": 17})
print("went on")
"""


@contextmanager
def script(tmp_path, *flags):
    (scratch := tmp_path / "scratch").mkdir()
    (file := tmp_path / "script.py").write_text(_SCRIPT)
    env = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and name != "BROWSER"}
    env |= {"PYTHONPATH": str(ROOT), "TMPDIR": str(scratch), "VIEWER_DATA_DIR": str(tmp_path / "store")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # A shell's background job inherits "ignore Ctrl+C".
    pipes["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([sys.executable, "-u", *flags, file], env=env, text=True, **pipes) as process:
        try:
            process.url = next(word for word in process.stdout.readline().split() if "://" in word)
            workers = psutil.Process(process.pid).children()
            yield process
            process.communicate(timeout=30)
        finally:
            process.kill()
    assert not any(worker.is_running() for worker in workers)
    assert list(scratch.iterdir()) == []


pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, and no screen")


def test_a_script_waits_until_interrupted(driver, tmp_path):
    with script(tmp_path) as process:
        driver.open(process.url)
        driver.page.get_by_text("[17, 3]").first.wait_for()
        driver.page.goto("about:blank")
        process.send_signal(signal.SIGINT)
        assert process.stdout.readline() == "went on\n"
    assert process.returncode == 0


def test_a_terminated_script_cleans_up(tmp_path):
    with script(tmp_path) as process:
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM


def test_an_interactive_session_goes_on(page, tmp_path):
    with script(tmp_path, "-i") as process:
        assert process.stdout.readline() == "went on\n"
        assert page.request.get(process.url.partition("?")[0]).status == 401
        assert page.request.get(process.url).ok


def test_a_notebook_gets_a_page_that_works_in_its_sandbox(driver, monkeypatch):
    outputs = []
    kernel = SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=object()))
    monkeypatch.setitem(sys.modules, "IPython", kernel)
    display = SimpleNamespace(display=lambda bundle, raw: outputs.append(bundle))
    monkeypatch.setitem(sys.modules, "IPython.display", display)
    name = '"></iframe><b>&amp;'
    proto = model([node("Softplus", "x", "y", name)], [port("x", ["batch", 3])], [port("y", None)])
    assert viewer.show(proto, dims={"batch": 17}) is None

    driver.page.set_content(outputs[0]["text/html"])
    assert driver.page.locator("body > *").count() == 1
    frame = driver.page.frames[1]
    frame.wait_for_selector("body[data-state=ready]")
    assert frame.evaluate("origin") == "null"
    frame.get_by_text("[17, 3]").first.wait_for()
    frame.locator("canvas").first.click(position={"x": 5, "y": 200})
    driver.page.keyboard.press("/")
    driver.page.keyboard.type("Softplus")
    frame.get_by_role("option").first.click()
    frame.get_by_role("heading", name="Softplus").first.wait_for()
    frame.get_by_text(name).first.wait_for()
