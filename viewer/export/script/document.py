"""Assembles the script: its docstring, imports, generated functions, support functions and `main`."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterable
from typing import NamedTuple

from viewer.export.script import support
from viewer.export.script.code import literal

_SUPPORT = [each for each in vars(support).values() if inspect.isfunction(each)]
_STRINGS = re.compile(r"""\"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'""")
_DEEP = """\
    # Protobuf stops at about 31 nested graphs unless this private switch is on.
    from google._upb._message import SetAllowOversizeProtos

    SetAllowOversizeProtos(True)
"""


class About(NamedTuple):
    model_name: str
    script_name: str
    weights_name: str
    weights_stamp: bytes
    """Empty if there is no weights file."""
    has_external: bool
    is_deep: bool
    warnings: list[str]


def document(about: About, functions: list[str]) -> str:
    if about.is_deep:
        functions = [functions[0].replace("\n", "\n" + _DEEP, 1), *functions[1:]]
    main = _main(about)
    words, carried = _words([*functions, main]), []
    for function in _SUPPORT:
        if function.__name__ in words:
            carried.append(source := inspect.getsource(function).rstrip())
            words |= _words([re.sub('""".*"""', "", source)])
    head = "\n\n".join(filter(None, [_docstring(about), *_imports(words), _constants(about)]))
    return "\n\n\n".join([head, *functions, *carried, main, 'if __name__ == "__main__":\n    main()\n'])


def _words(sources: Iterable[str]) -> set[str]:
    return {word for source in sources for word in re.findall(r"(?<![.\w])\w+", _STRINGS.sub("", source))}


def _docstring(about: About) -> str:
    name = about.script_name if re.fullmatch(r"[\w.-]+", about.script_name) else "THIS_FILE"
    lines = ['"""Builds an ONNX model. It needs onnx and numpy.', "", f"    python {name} OUT.onnx", ""]
    if about.has_external:
        lines += ["The model has external data, which is written to OUT.onnx.data, or to a free name.", ""]
    return "\n".join([*lines[:-1], '"""'])


def _imports(words: set[str]) -> list[str]:
    def some(module: str, *names: str) -> str:
        used = [name for name in names if name in words]
        return f"from {module} import {', '.join(used)}" if used else ""

    modules = ("contextlib", "mmap", "os", "shutil", "sys", "tempfile")
    standard = [f"import {name}" for name in modules if name in words]
    standard += [some("collections.abc", "Iterator"), "from pathlib import Path"]
    standard.append(some("typing", "Any", "BinaryIO"))
    others = ["import numpy as np" * ("np" in words), "import onnx"]
    others.append(some("onnx", "TensorProto", "helper", "numpy_helper"))
    return ["\n".join(filter(None, group)) for group in (standard, others)]


def _constants(about: About) -> str:
    lines = [f"# Exported from {literal(about.model_name)}."]
    if about.weights_stamp:
        lines.append(f"WEIGHTS = Path(__file__).resolve().with_name({literal(about.weights_name)})")
        lines.append(f"WEIGHTS_STAMP = {literal(about.weights_stamp)}  # The last bytes of that file.")
    return "\n".join(lines)


def _main(about: About) -> str:
    own = "(Path(__file__).resolve(), WEIGHTS.resolve())"
    if not about.weights_stamp:
        own = "(Path(__file__).resolve(),)"
    lines = [
        "def main() -> None:",
        '    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):',
        '        sys.exit(f"usage: python {sys.argv[0]} OUT.onnx")',
        "    path = Path(sys.argv[1])",
        f"    if (path.exists() and not path.is_file()) or path.resolve() in {own}:",
        '        sys.exit(f"{path} is not a place for the model. Name a file such as out.onnx.")',
        "    if is_read_only(path):",
        '        sys.exit(f"{path} is read-only. Choose another name, or make it writable.")',
        "    try:",
        f"        {'save_with_data' if about.has_external else 'save'}(build_model(), path)",
        "    except OSError as error:",
        '        sys.exit(f"{path} cannot be written: {error.strerror}.")',
        *(f"    print({literal(warning)}, file=sys.stderr)" for warning in about.warnings),
    ]
    return "\n".join(lines)
