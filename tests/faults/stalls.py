"""Runs in a worker before its usual start. Writes and runtimes hang halfway while $STALL/armed exists."""

import ctypes
import os
from pathlib import Path

from viewer.edit import output, pieces, stripped
from viewer.runtimes import loader
from viewer.supervisor import parent

_FOLDER = Path(os.environ["STALL"])
_HANG = f"import ctypes; open({str(_FOLDER / 'stalled')!r}, 'w'); ctypes.PyDLL(None).sleep(60)"
_write, _start = pieces.write, loader.Loader._start


def _write_half(parts, file):
    _write(parts, file)
    if (_FOLDER / "armed").exists():
        file.truncate(file.tell() // 2)
        (_FOLDER / "stalled").touch()
        ctypes.PyDLL(None).sleep(60)


def _load_for_ever(self, path):
    self.close()
    parent._BOOT = _HANG
    return _start(self)


output.write = stripped.write = _write_half
loader.Loader.load = _load_for_ever
if os.environ.get("NO_NAMELESS_FILES"):
    del os.O_TMPFILE
