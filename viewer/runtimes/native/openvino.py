"""Runs OpenVINO IR in OpenVINO."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from viewer.formats.document import Document
from viewer.formats.openvino.document import OpenVinoDocument
from viewer.ir import Value
from viewer.runtimes.native.model import Arrays, NativeModel, unique
from viewer.runtimes.openvino import OPENVINO

# Some CPUs compute in bfloat16 or float16 by default, which would hide what the conversion did.
_CONFIG = {"INFERENCE_PRECISION_HINT": "f32"}


class OpenVinoModel(NativeModel):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.title = f"{OPENVINO.title} {OPENVINO.version()}"

    def run(self, inputs: Mapping[Value, Any], wanted: Sequence[Value] = ()) -> Arrays:
        document, library = self.document, OPENVINO.import_library()
        assert isinstance(document, OpenVinoDocument)
        # Given bytes, OpenVINO looks for no file, and a model inside an archive runs too.
        files = (document.content, document.data_file(document.weights.location))
        graph, weights = (bytes(file.read(0, file.size)) if file else b"" for file in files)
        core = library.Core()
        model = core.read_model(graph, weights)
        layers = {layer.get_friendly_name(): layer for layer in model.get_ordered_ops()}
        known = unique(node.name for node in self.main.nodes) & layers.keys()
        more = {
            value: layers[node.name].output(node.outputs.index(value))
            for value in wanted
            if (node := value.producer) and node.name in known and value not in self.main.outputs
        }
        model.add_results([library.opset13.result(port) for port in more.values()])
        compiled = core.compile_model(model, "CPU", _CONFIG)
        results = compiled({at: inputs[value] for at, value in enumerate(self.main.inputs)})
        return {value: np.array(results[at]) for at, value in enumerate((*self.main.outputs, *more))}
