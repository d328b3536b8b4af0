"""Fuzz our parsers, side by side. Exits with 1 if anything but our own errors came out."""

from __future__ import annotations

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from contextlib import ExitStack, closing, suppress
from importlib.util import find_spec
from pathlib import Path

from bench.fuzz.targets import TARGETS


def main() -> int:
    parser = ArgumentParser(prog="scripts/fuzz", description=__doc__)
    parser.add_argument("--only", choices=TARGETS, action="append", help="default: all")
    parser.add_argument("--seconds", type=float, default=600, help="for each; default: 600")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6) + 1, help="default: a new one")
    parser.add_argument("--failures", type=Path, default=Path("fuzz-failures"), help="where to save them")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="check one saved input again")
    arguments = parser.parse_args()
    if arguments.replay:
        name = arguments.replay.name.partition("-")[0]
        if name not in TARGETS:
            parser.error(f"the file's name must start with one of {', '.join(TARGETS)}, then a dash")
        with tempfile.TemporaryDirectory() as scratch, closing(TARGETS[name](Path(scratch))) as target:
            print(target.check(arguments.replay.read_bytes()))
        return 0
    if not find_spec("atheris"):
        parser.error("fuzzing needs atheris, which is installed on x86-64 Linux with Python up to 3.13")
    return _fuzz(arguments.only or list(TARGETS), arguments.seconds, arguments.seed, arguments.failures)


def _fuzz(names: list[str], seconds: float, seed: int, failures: Path) -> int:
    failures.mkdir(parents=True, exist_ok=True)
    print(f"Fuzzing {', '.join(names)} for {seconds:g} s with seed {seed}.", flush=True)
    with ExitStack() as stack:
        children = {}
        for name in dict.fromkeys(names):
            scratch = stack.enter_context(tempfile.TemporaryDirectory())
            log = stack.enter_context((failures / f"{name}.log").open("w"))
            given = map(str, (name, seconds, seed, scratch, failures))
            command = [sys.executable, "-m", "bench.fuzz.child", *given]
            children[name] = child = stack.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, start_new_session=True)
            )
            stack.callback(_end, child.pid)
        clean = [_report(name, child, failures) for name, child in children.items()]
    return 0 if all(clean) else 1


def _end(group: int) -> None:
    """Kill a fuzzing process and its children. A Node.js process that hangs would otherwise outlive it."""
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def _report(name: str, child: subprocess.Popen[bytes], failures: Path) -> bool:
    output = child.communicate()[0]
    if child.returncode:
        print(f"{name}: a hang, a crash or too much memory. See {failures / name}.log.")
        return False
    outcomes: dict[str, int] = json.loads(output.splitlines()[-1])
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in sorted(outcomes.items()))
    print(f"{name}: {sum(outcomes.values()):,} inputs: {counts}.")
    if "FAULT" in outcomes:
        print(f"  The inputs and their tracebacks are in {failures}.")
    return "FAULT" not in outcomes


if __name__ == "__main__":
    sys.exit(main())
