"""The runtimes that `--runtime` can name for an ONNX model."""

from __future__ import annotations

from typing import NamedTuple

from viewer.errors import ViewerError
from viewer.runtimes.onnxruntime import CPU_PROVIDER, ONNX_RUNTIME
from viewer.runtimes.openvino import OPENVINO

_SUFFIX = "ExecutionProvider"
_REMOTE_PROVIDERS = ("AzureExecutionProvider",)


class Choice(NamedTuple):
    name: str
    title: str
    provider: str = ""
    """ONNX Runtime's execution provider. It is empty for other runtimes."""
    optimise: bool = True


PLAIN = Choice(ONNX_RUNTIME.name, ONNX_RUNTIME.title, CPU_PROVIDER, optimise=False)
OPTIMIZED = Choice("onnxruntime:optimized", "ONNX Runtime, optimised", CPU_PROVIDER)
IN_OPENVINO = Choice(OPENVINO.name, OPENVINO.title)
REFERENCE = Choice("reference", "ONNX reference evaluator", optimise=False)
_NAMED = {choice.name: choice for choice in (PLAIN, OPTIMIZED, IN_OPENVINO, REFERENCE)}


def installed_choices() -> list[Choice]:
    has_onnx_runtime = ONNX_RUNTIME.is_installed()
    return [
        *([PLAIN, OPTIMIZED] if has_onnx_runtime else []),
        *([IN_OPENVINO] if OPENVINO.is_installed() else []),
        REFERENCE,
        *(each for each in _providers() if each.provider != CPU_PROVIDER),
    ]


def choose(name: str) -> Choice:
    """Finds a runtime by name, or the default for "". A provider may be named without its suffix."""
    if choice := _NAMED.get(name.lower() or PLAIN.name):
        if choice is not REFERENCE:
            (ONNX_RUNTIME if choice.provider else OPENVINO).require()
        return choice
    spellings = {name.lower(), (name + _SUFFIX).lower()}
    if spellings & {provider.lower() for provider in _REMOTE_PROVIDERS}:
        problem = f"{name} sends work to a network service, so it is not used."
    elif choice := next((each for each in _providers() if each.name.lower() in spellings), None):
        return choice
    else:
        problem = f"{name[:80]!r} is not a runtime or an installed execution provider."
    raise ViewerError(
        "usage", f"{problem} Choose from {', '.join(each.name for each in installed_choices())}."
    )


def _providers() -> list[Choice]:
    names = ONNX_RUNTIME.import_library().get_available_providers() if ONNX_RUNTIME.is_installed() else []
    return [
        Choice(name, f"ONNX Runtime, {name.removesuffix(_SUFFIX)}", name)
        for name in names
        if name not in _REMOTE_PROVIDERS
    ]
