"""The adapter for ONNX Runtime, with the one place where an InferenceSession is set up."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from viewer.errors import ViewerError
from viewer.runtimes.runtime import Kernel, LoadedModel, Runtime

_FATAL_ONLY = 4
CPU_PROVIDER = "CPUExecutionProvider"


class OnnxRuntime(Runtime):
    name, title = "onnxruntime", "ONNX Runtime"
    without_optimising = (
        "Set graph_optimization_level to ORT_DISABLE_ALL in the session options, or try another release."
    )

    def import_library(self) -> Any:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        library = super().import_library()
        library.disable_telemetry_events()  # Older releases know only this switch.
        return library

    def session(
        self,
        model: str | bytes,
        *,
        optimise: bool,
        provider: str = CPU_PROVIDER,
        spin: bool = False,
        config: Mapping[str, str] | None = None,
        **options: object,
    ) -> Any:
        """Creates an InferenceSession that logs nothing, from a path or a serialised model.

        `options` are attributes of SessionOptions, and `config` holds its config entries. With `spin`, idle
        threads keep their cores busy, as they do by default: use that only to measure time.
        """
        library = self.import_library()
        library.set_default_logger_severity(_FATAL_ONLY)
        settings = library.SessionOptions()
        settings.log_severity_level = _FATAL_ONLY
        if not optimise:
            settings.graph_optimization_level = library.GraphOptimizationLevel.ORT_DISABLE_ALL
        for attribute, value in options.items():
            setattr(settings, attribute, value)
        # Without this entry, the runtime guesses the format from the file's name.
        entries = {"session.load_model_format": "ONNX", **(config or {})}
        if not spin:
            entries["session.intra_op.allow_spinning"] = "0"
        for key, text in entries.items():
            settings.add_session_config_entry(key, text)
        session = library.InferenceSession(model, settings, providers=[provider], enable_fallback=False)
        if provider not in session.get_providers():  # The runtime only warns, and uses the CPU.
            raise ViewerError(
                "run_failed", f"{provider} did not start. Check its drivers and libraries, or choose another."
            )
        return session

    def load(self, path: str, optimise: bool) -> LoadedModel:
        session = self.session(path, optimise=optimise)

        def run(inputs: dict[str, Any]) -> object:
            from viewer.runtimes.exchange import outputs_of  # It imports onnx, which a load does not need.

            return outputs_of(session, inputs)

        return run

    def kernels(self) -> list[Kernel]:
        # The function is private, so a release may lack it.
        listed: list[Any] = getattr(self.import_library().capi._pybind_state, "get_all_opkernel_def", list)()
        return [
            Kernel._make((each.domain, each.op_name, *each.version_range, each.type_constraints))
            for each in listed
            if each.provider == CPU_PROVIDER
        ]


ONNX_RUNTIME = OnnxRuntime()
