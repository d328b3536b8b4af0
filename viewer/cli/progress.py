"""Shows a command's progress on stderr, if stderr is a terminal and the command takes long."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.sources import remote
from viewer.terminal import terminal_text

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY_SECONDS = 1.0
"""A command that ends sooner shows nothing, and does not import rich."""
_REDRAW_SECONDS = 0.1


class _Display:
    """One line that a background thread redraws while the command waits for its worker."""

    def __init__(self) -> None:
        self.step: tuple[str, float | None] = ("", None)
        self.followed: list[Path] = []
        self.lock = threading.RLock()
        self._bar: Progress | None = None

    def draw_until(self, done: threading.Event) -> None:
        if done.wait(_DELAY_SECONDS):
            return
        bar = _new_bar()
        task = bar.add_task("", total=None)
        bar.tasks[task].start_time = time.monotonic() - _DELAY_SECONDS
        while bar.console.is_interactive and not done.wait(_REDRAW_SECONDS):
            with self.lock, suppress(OSError):
                text, fraction = self._transfer() or self.step
                bar.tasks[task].total = None if fraction is None else 1
                # rich stops the clock at 100%, but another step may follow.
                bar.update(task, description=terminal_text(text), completed=min(fraction or 0, 0.999))
                if self._bar is None:
                    self._bar = bar
                    bar.start()
                    bar.console.show_cursor()  # A killed command could not show the cursor again.
                bar.refresh()

    def _transfer(self) -> tuple[str, float | None] | None:
        for name, done, size in filter(None, map(remote.progress, self.followed)):
            from viewer.ir.text import bytes_text

            if not size:
                return f"Fetching {name}: {bytes_text(done)}", None
            if done < size:
                return f"Fetching {name}: {bytes_text(done)} of {bytes_text(size)}", done / size
        return None

    def erase(self) -> None:
        with self.lock, suppress(OSError):
            bar, self._bar = self._bar, None
            if bar:
                bar.stop()


_display = _Display()


@contextmanager
def shown(text: str) -> Iterator[None]:
    """Show `text`, a bar and the elapsed time while the block runs, and erase them afterwards."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield
        return
    report(text)
    done = threading.Event()
    thread = threading.Thread(target=_display.draw_until, args=(done,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        _display.erase()


def report(text: str, fraction: float | None = None) -> None:
    """Name the current step, and say what fraction of it is done, if that is known."""
    _display.step = text, fraction


def follow(path: Path) -> None:
    """Show what is fetched for the model at an address, in place of the current step."""
    _display.followed.append(path)


@contextmanager
def hidden() -> Iterator[None]:
    """Erase the progress line while the block prints, so that the two do not mix."""
    with _display.lock:
        _display.erase()
        yield


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    return Progress(
        TextColumn("{task.description}", markup=False),  # The text may hold a name from a model.
        BarColumn(20),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        get_time=time.monotonic,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
