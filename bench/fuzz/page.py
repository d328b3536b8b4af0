"""The page's modules, run by the Node.js that comes with Playwright."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from typing import Any

import playwright

from bench.generated import BUILDERS
from viewer.queries import viewing
from viewer.queries.session import Session
from viewer.samples import SMALL_SAMPLES
from viewer.samples.build import build_sample

_NODE = Path(playwright.__file__).parent / "driver" / "node"
_HEAP_MB = 256
_CALLS_ITSELF = """
<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
main (float[2] x) => (float[2] y) { [call] y = local.Again(x) }
<domain: "local", opset_import: ["" : 18, "local" : 1]>
Again (a) => (b) { [relu] t = Relu(a) [again] b = local.Again(t) }
"""


class Page:
    """A Node.js process that runs the page's modules. It ends when its input is closed."""

    def __init__(self) -> None:
        command = [str(_NODE), f"--max-old-space-size={_HEAP_MB}", str(Path(__file__).with_suffix(".js"))]
        self._node = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def ask(self, check: str, argument: object) -> Any:
        assert self._node.stdin and self._node.stdout
        self._node.stdin.write(json.dumps([check, argument]).encode() + b"\n")
        self._node.stdin.flush()
        answer = json.loads(self._node.stdout.readline() or '{"fault": "Node ended."}')
        assert "fault" not in answer, answer["fault"]
        return answer.get("result")

    def close(self) -> None:
        self._node.communicate()


def sessions(folder: Path) -> list[Session]:
    """Open models that together have subgraphs, calls, recursion, groups and a repeat group."""
    for name in SMALL_SAMPLES:
        (folder / name).write_bytes(build_sample(name))
    BUILDERS["layers"]().save(folder / "layers", external=False)
    (folder / "recursive").write_text(_CALLS_ITSELF)
    return [Session(folder / name, confine=True) for name in (*SMALL_SAMPLES, "layers", "recursive")]


def index_of(session: Session) -> Any:
    while not (index := viewing.index().answer(session)):
        pass
    return json.loads(index)
