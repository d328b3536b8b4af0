"""Asks an execution provider which nodes it takes. This runs in a child process, as providers can crash."""

from __future__ import annotations

import os
import re
import signal
import sys
from importlib import import_module, util
from pathlib import Path
from typing import Any, NamedTuple

from viewer.errors import ViewerError
from viewer.runtimes.onnxruntime import CPU_PROVIDER, ONNX_RUNTIME
from viewer.runtimes.process import serve_calls
from viewer.supervisor.child import Channel

QNN = "QNNExecutionProvider"
_PLUGINS = {QNN: "onnxruntime_qnn", "WebGpuExecutionProvider": "onnxruntime_ep_webgpu"}
_VERBOSE = 0
_RECENT_CHIP = {"soc_model": "57"}
FOR_RECENT_CHIP = (
    "QNN could not compile the model for its default chip, so the placement is for the Snapdragon 8 Gen 3 "
    "(the provider option soc_model=57)."
)
_VALIDATION = re.compile(r"Validation (?:PASSED|FAILED) .*\n((?:\tOperator type: .*\n)+)(?:\tREASON : (.*))?")
_LOGGED_NAME = re.compile(r"Node name: (.*) Node index")


class Assignment(NamedTuple):
    groups: list[tuple[bool, list[tuple[str, str]]]]
    """For each subgraph that was assigned: whether the provider took it, and its nodes' names and types."""
    reasons: dict[str, str]
    """What the provider logged about the nodes that it refused, by name."""
    notes: list[str]


def serve(channel: Channel, folder: str, seconds: str) -> None:
    if sys.platform != "win32":
        signal.alarm(int(seconds))  # Ends the process even if the parent is gone.
    os.chdir(folder)  # Providers write caches and logs into the working folder.
    serve_calls(channel, _Asker(Path(folder) / "log"))


class _Asker:
    def __init__(self, log: Path) -> None:
        self._log, self._library = log, ONNX_RUNTIME.import_library()
        self._provider, self._options = "", dict[str, str]()
        self._devices: list[Any] = []

    def start(self, name: str) -> tuple[str, str] | None:
        """Finds a provider by its full or short name, and returns its name and version."""
        library = self._library
        built_in = library.get_available_providers()
        names = [*built_in, *(each for each, module in _PLUGINS.items() if util.find_spec(module))]
        wanted = name.lower().removesuffix("executionprovider") + "executionprovider"
        self._provider = provider = next((each for each in names if each.lower() == wanted), "")
        if not provider:
            return None
        if not hasattr(library.InferenceSession, "get_provider_graph_assignment_info"):
            raise ViewerError("missing_extra", "This ONNX Runtime cannot report assignments. Upgrade it")
        version = f"ONNX Runtime {library.__version__}"
        if provider in built_in:
            if provider == QNN:
                self._options = {"backend_type": "htp"}
            return provider, version
        plugin = import_module(_PLUGINS[provider])
        library.register_execution_provider_library(provider, plugin.get_library_path())
        devices = [each for each in library.get_ep_devices() if each.ep_name == provider]
        if not devices:
            raise ViewerError("run_failed", "It found no device")
        self._devices = [each for each in devices if each.device.type.name == "NPU"][:1] or devices[:1]
        if provider == QNN:
            self._options = {"backend_path": plugin.get_qnn_htp_path()}
        return provider, f"{_PLUGINS[provider].replace('_', '-')} {plugin.__version__}, {version}"

    def assign(self, path: str) -> Assignment:
        notes = []
        try:
            session = self._session(path, self._options)
        except Exception as error:  # The library has no one class for its errors.
            # Without the hardware, QNN assumes an old chip, which has no floating-point arithmetic.
            if "Failed to finalize QNN graph" not in str(error):
                raise
            session, notes = self._session(path, self._options | _RECENT_CHIP), [FOR_RECENT_CHIP]
        if self._provider not in session.get_providers():  # The runtime only warns, and uses the CPU.
            raise ViewerError("run_failed", "Check its drivers and libraries")
        groups = [
            (
                group.ep_name != CPU_PROVIDER,
                [(node.name, node.op_type) for node in group.get_nodes()],
            )
            for group in session.get_provider_graph_assignment_info()
        ]
        log = self._log.read_text(errors="replace")
        if failure := re.search(
            r"QNN SetupBackend failed.*", log
        ):  # It then takes no node, without an error.
            raise ViewerError("run_failed", failure[0])
        reasons = {
            name: reason for nodes, reason in _VALIDATION.findall(log) for name in _LOGGED_NAME.findall(nodes)
        }
        return Assignment(groups, reasons, notes)

    def _session(self, path: str, options: dict[str, str]) -> Any:
        library = self._library
        with self._log.open("wb") as log:
            os.dup2(log.fileno(), 2)  # The reasons appear only in the native log.
        library.set_default_logger_severity(_VERBOSE)
        settings = library.SessionOptions()
        settings.log_severity_level = _VERBOSE
        settings.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        if self._devices:
            settings.add_provider_for_devices(self._devices, options)
        providers = None if self._devices else [(self._provider, options)]
        return library.InferenceSession(path, settings, providers=providers, enable_fallback=False)
