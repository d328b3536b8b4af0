"""Runs models at sizes that follow their rules, and their example scripts: python -m bench.usage PATH..."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from viewer.formats.onnx import read
from viewer.ir.sizes import Sizes
from viewer.run.feeds import make_feeds
from viewer.size_rules.rules import size_rules

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
_SECONDS = 600


def sizes_to_try(rules: dict[str, Any], names: list[str]) -> list[dict[str, int]]:
    """Choose the smallest sizes, others that differ from dim to dim, and the largest if there is a bound."""
    points = []
    for kind in ("smallest", "other", "largest"):
        point = {}
        for number, name in enumerate(names):
            rule = rules.get(name, {})
            low = rule.get("min", 1)
            other = min(low + (number + 1) * rule.get("multiple_of", 1), rule.get("max", sys.maxsize))
            size = {"smallest": low, "other": other, "largest": rule.get("max", low)}[kind]
            point[name] = rule.get("equals", size)
        points.append({n: eval(s, {}, point) if isinstance(s, str) else s for n, s in point.items()})
    return [point for number, point in enumerate(points) if point not in points[:number]]


def faults(path: Path) -> list[str]:
    import onnxruntime

    source, found = read(path), []
    rules = size_rules(source, Sizes())
    stated = rules.as_json()
    if stated is None:
        found.append("no rules were found")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # Spinning threads are very slow on a busy machine.
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    for point in sizes_to_try(stated, rules.names) if stated is not None else ():
        try:
            session.run(None, make_feeds(source, Sizes(tuple(point.items()))).values)
        except Exception as error:  # ONNX Runtime's errors have no common base class.
            found.append(f"{point}: {error}")
    del session
    command = [sys.executable, "-m", "viewer", "info", str(path), "--example"]
    ran = subprocess.run(command, capture_output=True, timeout=_SECONDS, check=False)
    if not ran.returncode:
        script = ran.stdout
        ran = subprocess.run(
            [sys.executable], input=script, capture_output=True, timeout=_SECONDS, check=False
        )
    return found + [f"the example: {ran.stderr.decode()[-300:]}"] * bool(ran.returncode)


def main() -> int:
    given = [Path(each) for each in sys.argv[1:]]
    paths = [path for each in given for path in (sorted(each.glob("*.onnx")) if each.is_dir() else [each])]
    failed = 0
    for path in paths:
        found = faults(path)
        failed += bool(found)
        print(f"{path}: {'; '.join(found) or 'ok'}", flush=True)
    print(f"{len(paths) - failed} of {len(paths)} models pass.")
    return int(bool(failed) or not paths)


if __name__ == "__main__":
    sys.exit(main())
