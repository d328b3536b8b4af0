"""The tools that race: how each is installed, started and known to have drawn."""

import functools
import json
import secrets
import subprocess
import sys
import sysconfig
import tempfile
import venv
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import distributions, version
from pathlib import Path
from urllib.parse import quote

ROOT = Path(__file__).resolve().parents[1]
HOST = "127.0.0.1"
TOKEN = secrets.token_hex(24)
"""For the servers that a benchmark starts."""
OURS, FLAT, NETRON, EXPLORER = "viewer", "viewer-flat", "netron", "model-explorer"
PANEL = "viewer-panel"
POLYGRAPHY = "polygraphy"
FLOORS = {"floor": (), "floor-imports": ("onnx", "pygraphviz", "flask")}
"""What Python imports before it serves an empty canvas."""

_SCRIPTS = Path(sysconfig.get_path("scripts"))


@dataclass(frozen=True)
class Tool:
    name: str
    program: str
    arguments: Callable[[Path], list[str]]
    """For a model. All the tools take --host and --port."""
    drawn: str
    """JavaScript that is true once the graph is in the page."""
    surface: str
    """Selects the element that takes the wheel."""
    address: Callable[[Path], str] = lambda _: ""
    failed: str = "false"
    packages: tuple[str, ...] = ()
    """What a peer's environment holds."""


def _ours(name: str, fragment: str) -> Tool:
    return Tool(
        name,
        "viewer",
        lambda model: ["serve", str(model), "--no-browser"],
        drawn="document.body?.dataset.state === 'ready'",
        failed="document.body?.dataset.state === 'error'",
        surface="#canvas",
        address=lambda _: f"?token={TOKEN}{fragment}",
    )


def _floor(name: str) -> Tool:
    arguments = ["-P", str(ROOT / "bench/floor.py"), *FLOORS[name]]
    return Tool(name, "python", lambda _: arguments, drawn="document.querySelector('canvas')", surface="")


def _explorer_address(model: Path) -> str:
    return "?data=" + quote(json.dumps({"models": [{"url": str(model), "adapterId": "onnx_adapter"}]}))


_EXPLORER_OPTIONS = ["--no_open_in_browser", "--skip_health_check", "--extensions", "model_explorer_onnx"]

TOOLS = {
    tool.name: tool
    for tool in (
        _ours(OURS, ""),
        _ours(FLAT, "#v=1&grouping=flat"),
        _ours(PANEL, "#v=1&panel=overview"),
        *map(_floor, FLOORS),
        Tool(
            NETRON,
            "netron",
            lambda model: [str(model)],
            drawn="document.body?.classList.contains('default') && document.querySelector('.node')",
            surface="#canvas",
            packages=("netron",),
        ),
        Tool(
            EXPLORER,
            "model-explorer",
            lambda _: _EXPLORER_OPTIONS,
            drawn="document.querySelector('webgl-renderer canvas')",
            surface="webgl-renderer canvas",
            address=_explorer_address,
            packages=("ai-edge-model-explorer", "model-explorer-onnx"),
        ),
        # It has no page, and bench/layers.py has its commands. It gets the runtime that viewer uses.
        Tool(
            POLYGRAPHY,
            "polygraphy",
            lambda _: [],
            drawn="",
            surface="",
            packages=("polygraphy", "onnx", "onnxruntime"),
        ),
    )
}


def program_of(tool: Tool, cache: Path) -> Path:
    return cache / (tool.name if tool.packages else OURS) / _SCRIPTS.name / tool.program


@functools.cache
def _install_ours(cache: Path) -> None:
    """Installs a wheel of the working tree, with the dependencies' releases that this environment has."""
    program = program_of(TOOLS[OURS], cache)
    print(f"Installing {OURS} into {cache / OURS}", file=sys.stderr)
    if not program.parent.exists():
        venv.create(cache / OURS, with_pip=True)
    pip: list[str | Path] = [
        program.with_name("python"),
        "-m",
        "pip",
        "--quiet",
        "--disable-pip-version-check",
    ]
    with tempfile.TemporaryDirectory() as folder:
        build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
        subprocess.run(build, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
        wheel, pins = next(Path(folder).glob("*.whl")), Path(folder, "pins.txt")
        pins.write_text(
            "".join(f"{each.name}=={each.version}\n" for each in distributions() if each.name != OURS)
        )
        subprocess.run([*pip, "install", "--compile", "--no-deps", "--force-reinstall", wheel], check=True)
        subprocess.run(
            [*pip, "install", "--compile", "--constraint", pins, f"{wheel}[onnxruntime]"], check=True
        )


def prepare(tool: Tool, cache: Path) -> str:
    """Installs viewer afresh, or a peer that is missing, with compiled bytecode. Returns its version."""
    if not tool.packages:
        _install_ours(cache.resolve())
        return version("viewer")
    program = program_of(tool, cache)
    python = program.with_name("python")
    if not any(program.parent.glob(f"{program.name}*")):
        print(f"Installing {tool.name} into {cache / tool.name}", file=sys.stderr)
        venv.create(cache / tool.name, with_pip=True)
        # Later releases of ml_dtypes add up to a second to `import onnx`, so all get the same one.
        shared = ["ml_dtypes", *{"onnxruntime"}.intersection(tool.packages)]
        wanted = [*tool.packages, *(f"{name}=={version(name)}" for name in shared)]
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--compile", *wanted], check=True)
    question = f"from importlib.metadata import version; print(version({tool.packages[0]!r}))"
    return subprocess.check_output([python, "-c", question], text=True).strip()
