"""Parses a target from a runtime's name or from the text of a TOML file."""

from __future__ import annotations

import re
import tomllib
from dataclasses import asdict, dataclass, replace
from functools import cache
from importlib import resources
from typing import Any

from viewer.errors import ViewerError
from viewer.lint.finding import quoted
from viewer.runtimes.libraries import RUNTIMES
from viewer.targets.file_values import check_known, flag, line, operator_names, toml_value, whole_number
from viewer.targets.node_limits import GENERAL_KEYS, Limit, limits_of_file

_NAME = re.compile(r"([\w-]+)(?:\s*==\s*v?(\d{1,4}\.\d{1,4}(?:\.\d{1,4})?)(?:\.\*)?)?")
_KEYS = (
    "name",
    "opset",
    "min_opset",
    "max_opset",
    "max_ir",
    "operators",
    *GENERAL_KEYS,
    "limits",
    "device",
    "source",
    "version",
)

DEVICES = {
    "qnn": "QNNExecutionProvider",
    "nnapi": "NnapiExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "webgpu": "WebGpuExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}
"""The devices that have a table in devices/data, and their execution providers."""


@dataclass(frozen=True)
class Target:
    title: str
    runtime: str = ""
    """The runtime's name. It is empty for a target that a file describes."""
    release: str = ""
    """The release, or empty for the installed one."""
    min_opset: int | None = None
    max_opset: int | None = None
    max_ir: int | None = None
    operators: frozenset[str] | None = None
    """The supported operators, such as `Conv` or `com.microsoft.Gelu`, or None if they are not listed."""
    limits: tuple[Limit, ...] = ()
    is_device: bool = False
    """Whether the nodes that the target does not take fall back to the CPU."""
    provider: str = ""
    """ONNX Runtime's name for the execution provider of a built-in device."""
    source: str = ""
    """Where the facts of a target file come from. `version` is the version of that source."""
    version: str = ""

    def as_toml(self) -> str:
        """Writes the target as compact TOML for a link, without the comments of the original file."""
        fields = {
            "name": self.title,
            "min_opset": self.min_opset,
            "max_opset": self.max_opset,
            "max_ir": self.max_ir,
            "operators": self.operators,
            "limits": [asdict(each) for each in self.limits] or None,
            "device": self.is_device or None,
            "source": self.source or None,
            "version": self.version or None,
        }
        return "\n".join(f"{key}={toml_value(value)}" for key, value in fields.items() if value is not None)


@cache
def _built_in_device(name: str) -> Target:
    table = resources.files("viewer.targets.devices") / "data" / f"{name}.toml"
    return replace(target_from_toml(table.read_text(encoding="utf-8")), provider=DEVICES[name])


def target_named(name: str) -> Target:
    if (device := name.strip().lower()) in DEVICES:
        return _built_in_device(device)
    parts = _NAME.fullmatch(name.strip().lower())
    if not parts or parts[1] not in RUNTIMES or (parts[2] and parts[1] != "onnxruntime"):
        others = ", ".join(each for each in (*RUNTIMES, *DEVICES) if each != "onnxruntime")
        raise ViewerError(
            "bad_request",
            f"{quoted(name)} is not a target. Name onnxruntime, one of its releases such as "
            f"onnxruntime==1.16, {others}, or a TOML file.",
        )
    runtime, release = parts[1], parts[2] or ""
    return Target(f"{RUNTIMES[runtime].title} {release}".strip(), runtime, release)


def target_from_toml(text: str, file_name: str = "") -> Target:
    try:
        table = tomllib.loads(re.sub(r"\r\n?", "\n", text.lstrip("\ufeff")))
        return _described(table, file_name.removesuffix(".toml") or "the target")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        problem = f"is not valid TOML: {error}. Write lines such as max_opset = 13"
    except ValueError as error:
        problem = str(error)
    raise ViewerError("bad_request", f"{file_name or 'The target file'} {problem}.")


def _described(table: dict[str, Any], usual_title: str) -> Target:
    if list(table) == ["target"] and isinstance(table["target"], dict):
        table = table["target"]
    check_known(table, _KEYS)
    if not table.keys() - {"name", "source", "version", "device"}:
        raise ValueError('describes nothing. Give it max_opset = 13 and operators = ["Conv", "Relu"], say')
    lowest, highest = _opset_range(table)
    operators = operator_names(table.get("operators"))
    limits, is_device = limits_of_file(table, operators), flag("device", table.get("device", False))
    if is_device and operators is None and not limits:
        raise ValueError('describes a device, but not what it takes. Add operators = ["Conv", "Relu"], say')
    return Target(
        line("name", table.get("name", ""), 80) or line("name", usual_title, 80),
        min_opset=lowest,
        max_opset=highest,
        max_ir=whole_number("max_ir", table.get("max_ir")),
        operators=operators,
        limits=limits,
        is_device=is_device,
        source=line("source", table.get("source", ""), 200),
        version=line("version", table.get("version", ""), 80),
    )


def _opset_range(table: dict[str, Any]) -> tuple[int | None, int | None]:
    ends, both = (table.get("min_opset"), table.get("max_opset")), table.get("opset")
    if both is not None:
        if ends != (None, None):
            raise ValueError("gives the opset range twice. Keep either opset, or min_opset and max_opset")
        if isinstance(both, dict) and both.keys() <= {"min", "max"}:
            ends = both.get("min"), both.get("max")
        elif isinstance(both, list) and len(both) == 2:
            ends = both[0], both[1]
        else:
            raise ValueError("has an opset that is not a range. Write opset = [7, 13], or max_opset = 13")
    lowest, highest = whole_number("min_opset", ends[0]), whole_number("max_opset", ends[1])
    if lowest and highest and lowest > highest:
        raise ValueError(f"has opsets from {lowest} to {highest}. Put the lower first")
    return lowest, highest
