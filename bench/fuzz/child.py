"""Run one target under libFuzzer, in this process: TARGET SECONDS SEED SCRATCH FAILURES."""

from __future__ import annotations

import hashlib
import json
import os
import resource
import sys
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

import atheris

from bench.fuzz.mutations import LONGEST

MEMORY_MB = 2048
HANG_SECONDS = 10


def main(name: str, seconds: str, seed: str, scratch: str, failures: str) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_MB << 20, MEMORY_MB << 20))
    # Left on, since much of the product is imported on first use.
    atheris.instrument_imports(include=["viewer"], enable_loader_override=False).__enter__()
    from bench.fuzz.targets import TARGETS

    target, corpus = TARGETS[name](Path(scratch)), Path(scratch, "corpus")
    corpus.mkdir()
    for number, data in enumerate(seeds := target.seeds()):
        (corpus / str(number)).write_bytes(data)
        # Instrumenting what the first inputs import could pass for a hang. A fault comes up again below.
        with suppress(Exception):
            target.check(data)
    outcomes, places = Counter[str](), set[str]()
    deadline = time.monotonic() + float(seconds)

    def check(data: bytes) -> None:
        try:
            outcomes[target.check(data)] += 1
        except Exception as error:
            outcomes["FAULT"] += 1
            # The run goes on, and keeps the first input for each place that fails.
            if (place := _place(error)) not in places:
                places.add(place)
                path = Path(failures, f"{name}-{hashlib.sha1(place.encode()).hexdigest()[:8]}")
                path.write_bytes(data)
                path.with_suffix(".txt").write_text(traceback.format_exc(), errors="backslashreplace")
        if time.monotonic() > deadline and outcomes.total() > len(seeds):
            target.close()
            print(json.dumps(outcomes), flush=True)
            os._exit(0)

    def mutate(data: bytes, longest: int, seed: int) -> bytes:
        draw = Random(seed)
        if draw.random() < 0.1:
            return bytes(atheris.Mutate(data, longest))
        # The corpus fills with inputs that are refused early.
        return target.mutate(data if draw.random() < 0.7 else draw.choice(seeds), draw)[:longest]

    flags = {"timeout": HANG_SECONDS, "rss_limit_mb": MEMORY_MB, "max_len": LONGEST, "seed": seed}
    arguments = [f"-{flag}={value}" for flag, value in flags.items()]
    arguments += [f"-artifact_prefix={failures}/{name}-", str(corpus)]
    atheris.Setup([sys.argv[0], *arguments], check, custom_mutator=mutate)
    atheris.Fuzz()


def _place(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    said = str(error).partition("\n")[0][:60] if isinstance(error, AssertionError) else type(error).__name__
    return f"{frame.filename}:{frame.lineno} {said}"


if __name__ == "__main__":
    main(*sys.argv[1:])
