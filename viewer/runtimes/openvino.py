"""The adapter for OpenVINO."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from typing import Any

from viewer.runtimes.runtime import LoadedModel, Runtime

# `import openvino` imports its converter, which at once writes an id to the home folder and sends an
# event. No variable turns that off, but the import succeeds without the converter.
_TELEMETRY_MODULES = ("openvino.tools.ovc", "openvino_telemetry")
_UNCONVERTED = ("NotSupportedONNXNode", "ONNXFrameworkNode", "ONNXSubgraphFrameworkNode")
_LACKS = re.compile(r"(?:No conversion rule found for|does not support the following ONNX) operations: (.*)")
_FAILS = re.compile(r"^-- (\S+?)(?:-\d+)? with a message:\n(.*?)(?=^-- |^Summary:)", re.M | re.S)
_BEYOND_NUMPY = re.compile(r"bf16|nf4|f[48]e.*|[iu][1-46]")
_SOURCE_LINE = re.compile(r"(?:Exception from|Check '[^\n]*?' failed at) \S+:\d+:")
_PRODUCTS = ("Convolution", "Deconvolution", "FullyConnected", "MatMul")
_PREAMBLE = re.compile(r"While validating ONNX node '.*?>':")


class OpenVino(Runtime):
    name, title = "openvino", "OpenVINO"
    checks_unused_data = True

    def import_library(self) -> Any:
        sys.modules.update(dict.fromkeys(_TELEMETRY_MODULES))  # type: ignore[arg-type]
        return super().import_library()

    def load(self, path: str, optimise: bool) -> LoadedModel:
        compiled = self._compiled(path)
        return lambda inputs: compiled(_in_order(compiled, inputs))

    def infer(self, path: str, inputs: dict[str, Any]) -> tuple[list[Any], set[str]]:
        """Runs an ONNX file once. Returns its outputs, and the types in which the CPU plugin computed.

        `inputs` must be in the order of the graph's inputs.
        """
        compiled = self._compiled(path)
        for port in (*compiled.inputs, *compiled.outputs):
            if _BEYOND_NUMPY.fullmatch(kind := port.get_element_type().get_type_name()):
                raise TypeError(f"Values of type {kind} cannot be passed to or from OpenVINO.")
        made = compiled(_in_order(compiled, inputs))
        return [made[position] for position in range(len(compiled.outputs))], _precisions(compiled)

    def without_source_lines(self, message: str) -> str:
        return _SOURCE_LINE.sub("", message)

    def refused_operators(self, message: str) -> dict[str, str | None]:
        reasons = {operator: _PREAMBLE.sub("", reason) for operator, reason in _FAILS.findall(message)}
        lacking = lacks[1].split(",") if (lacks := _LACKS.search(message)) else []
        return reasons | dict.fromkeys(re.sub(r"-\d+$", "", name.strip()) for name in lacking)

    def unconverted_outputs(self, path: str) -> list[str]:
        names: list[str] = []
        with suppress(Exception):  # The text of the refusal still names the operators.
            frontend = self._frontend()
            pending = [frontend.convert_partially(frontend.load(path))]
            while pending:
                for operation in pending.pop().get_ordered_ops():
                    kind = operation.get_type_name()
                    if kind in _UNCONVERTED:
                        names += [name for output in operation.outputs() for name in output.get_names()]
                    elif kind == "If":
                        pending += [operation.get_then_body(), operation.get_else_body()]
                    elif kind in ("Loop", "TensorIterator"):
                        pending.append(operation.get_function())
        return names

    def _compiled(self, path: str) -> Any:
        frontend = self._frontend()
        return self.import_library().Core().compile_model(frontend.convert(frontend.load(path)), "CPU")

    def _frontend(self) -> Any:
        return self.import_library().frontend.FrontEndManager().load_by_framework("onnx")


def _in_order(compiled: Any, inputs: dict[str, Any]) -> list[Any]:
    """Returns an array for each input of the compiled model, from `inputs` in the graph's order."""
    # An input that reaches an output unchanged loses its name, and one that is not fed holds zeros.
    names = [next(iter(port.get_names() & inputs.keys()), "") for port in compiled.inputs]
    if len(others := [name for name in inputs if name not in names]) == names.count(""):
        names = [name or others.pop(0) for name in names]
    if not all(names):
        raise ValueError("OpenVINO renamed an input, so it cannot be fed.")
    return [_unboxed(inputs[name]) for name in names]


def _precisions(compiled: Any) -> set[str]:
    """Returns the float type that the plugin chose, and int8 if it has quantised products."""
    found = {compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name().replace("f", "float")}
    for layer in (operation.get_rt_info() for operation in compiled.get_runtime_model().get_ops()):
        if layer["layerType"].astype(str) in _PRODUCTS and layer["runtimePrecision"].astype(str) in (
            "u8",
            "i8",
        ):
            found.add("int8")
    return found


def _unboxed(array: Any) -> Any:
    """OpenVINO takes strings only in an array of NumPy's own string type."""
    return array.astype(str) if getattr(array, "dtype", None) == "object" else array


OPENVINO = OpenVino()
