"""Saves over and over, each time in a new copy of a folder, and is killed one file operation later.

Usage: python -m tests.faults.killing KIND FOLDER SITUATION. The copies are FOLDER/killed/0, 1 and so on.
"""

import errno
import itertools
import os
import shutil
import signal
import sys
from pathlib import Path

from tests.writers import Writer


def save_until(step, save, path, has_links):
    steps = itertools.count()

    def before(event, _):
        if event in ("os.rename", "os.link", "os.remove") and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)
        if event == "os.link" and not has_links:
            raise OSError(errno.EPERM, "Operation not permitted")

    sys.addaudithook(before)
    save(path)


def main(kind, folder, situation):
    writer = Writer(kind, Path(folder))
    if situation != "new":
        writer.write(1)
    if situation == "shared":
        shutil.copy(writer.output, writer.output.with_stem("best"))
    save = writer.prepare(2)
    for step in itertools.count():
        copy = shutil.copytree(writer.folder, Path(folder, "killed", str(step)))
        if not (child := os.fork()):
            save_until(step, save, copy / writer.output.name, situation != "no links")
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
