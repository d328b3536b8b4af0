"""Runs a TFLite file in LiteRT."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module, metadata
from typing import Any

from viewer.errors import ViewerError, install_command
from viewer.formats.document import Document
from viewer.formats.tflite.document import TFLiteDocument
from viewer.ir import Value
from viewer.runtimes.native.model import Arrays, NativeModel, unique


class LiteRtModel(NativeModel):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        try:
            self._library = import_module("ai_edge_litert.interpreter")
        except (ImportError, OSError):
            message = f"This needs LiteRT. Install it: {install_command('ai-edge-litert')}"
            raise ViewerError("missing_extra", message) from None
        self.title = f"LiteRT {metadata.version('ai-edge-litert')}"

    def run(self, inputs: Mapping[Value, Any], wanted: Sequence[Value] = ()) -> Arrays:
        assert isinstance(self.document, TFLiteDocument)
        file, kinds = self.document.tensors.file, self._library.OpResolverType
        interpreter = self._library.Interpreter(
            model_content=bytes(file.read(0, file.size)),
            experimental_preserve_all_tensors=bool(wanted),
            # A delegate does not write the tensors between its nodes.
            experimental_op_resolver_type=kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES if wanted else kinds.AUTO,
        )
        ports = list(zip(interpreter.get_input_details(), self.main.inputs, strict=True))
        for port, value in ports:
            if tuple(port["shape"]) != inputs[value].shape:
                interpreter.resize_tensor_input(port["index"], inputs[value].shape)
        interpreter.allocate_tensors()
        for port, value in ports:
            interpreter.set_tensor(port["index"], inputs[value])
        interpreter.invoke()
        tensors = interpreter.get_tensor_details() if wanted else []
        known = unique(each["name"] for each in tensors)
        places = {each["name"]: each["index"] for each in tensors if each["name"] in known}
        found = {}
        for value in wanted:
            with suppress(KeyError, ValueError):  # It has no name of its own, or holds no data.
                found[value] = interpreter.get_tensor(places[value.name])
        ends = zip(self.main.outputs, interpreter.get_output_details(), strict=True)
        return found | {value: interpreter.get_tensor(port["index"]) for value, port in ends}
