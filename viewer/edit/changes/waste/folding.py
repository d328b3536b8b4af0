"""Replaces nodes by the constants that they compute."""

from __future__ import annotations

import warnings
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from viewer.edit.changes.pruning import Pruning
from viewer.edit.draft import Draft
from viewer.ir import Node, Value
from viewer.ir.dtypes import DTYPES
from viewer.runtimes.libraries import is_installed
from viewer.runtimes.onnxruntime import ONNX_RUNTIME

_Results = dict[Value, TensorProto]


def fold(draft: Draft, constant: list[Node], named: set[Node], problems: dict[str, None]) -> int:
    """Fold the `named` nodes. Other nodes in `constant` (in topological order) are evaluated but kept."""
    pruning = Pruning(draft)
    needed = set(named)
    for node in reversed(constant):
        if node in needed:
            needed.update(value.producer for value in node.inputs if value and value.producer)
    results: _Results = {}
    readers = Counter({value: len(value.uses) for node in constant for value in node.outputs if value})
    folded = []
    for node in filter(needed.__contains__, constant):
        if (made := _results(draft, node, results)) is None:
            problems[f"Left a constant {node.op_type} node, whose result could not be computed."] = None
            continue
        results.update(made)
        if node in named:
            folded.append(node)
            pruning.remove(node)
            for value in filter(None, node.inputs):
                readers[value] -= 1
                if not readers[value] and value not in pruning.outputs:
                    results.pop(value, None)
    made_by_folded = (value for node in folded for value in node.outputs if value)
    kept = [value for value in made_by_folded if pruning.is_read(value)]
    pruning.finish(still_made=kept)
    for value in kept:
        tensor = results.pop(value)
        if value in pruning.outputs:  # Not every runtime accepts an initializer as an output.
            draft.graph_proto(value.graph).node.insert(
                0, helper.make_node("Constant", [], [value.name], value=tensor)
            )
        else:
            draft.add_tensor(value.graph, value.name, numpy_helper.to_array(tensor))
    return len(folded)


def _results(draft: Draft, node: Node, earlier: _Results) -> _Results | None:
    """Evaluate a node. Return None unless the results have the inferred types and shapes."""
    operands = {}
    for value in filter(None, node.inputs):
        if (tensor := earlier[value] if value in earlier else draft.constant_proto(value)) is None:
            return None
        operands[value.name] = draft.whole(tensor)
    outputs = list(filter(None, node.outputs))
    alone = _alone(draft.node_proto(node), operands, node.graph.opsets.get("", 1))
    types = [draft.shapes().of(value) for value in outputs]
    expected = [(each.dtype, each.shape) if each else None for each in types]
    for run in (_by_runtime, _by_reference)[not is_installed("onnxruntime") :]:
        with suppress(Exception):  # Neither evaluator has one exception class for its failures.
            tensors = [numpy_helper.from_array(np.asarray(array)) for array in run(alone)]
            found = [(DTYPES.get(each.data_type), tuple(each.dims)) for each in tensors]
            if found == expected:
                return dict(zip(outputs, tensors, strict=True))
            if [shape for _, shape in found] != [each.shape if each else None for each in types]:
                return None  # The runtime differs from the specification, so folding would change its result.
    return None


def _alone(node: NodeProto, operands: dict[str, TensorProto], opset: int) -> ModelProto:
    opsets = [helper.make_opsetid("", opset)]
    model = ModelProto(ir_version=max(helper.find_min_ir_version_for(opsets, ignore_unknown=True), 4))
    model.opset_import.extend(opsets)
    model.graph.node.append(node)
    model.graph.node[0].ClearField("domain")
    for name, tensor in operands.items():
        model.graph.initializer.append(tensor)
        model.graph.initializer[-1].name = name
    for name in filter(None, node.output):
        model.graph.output.add(name=name)
    return model


def _by_runtime(model: ModelProto) -> Any:
    session = ONNX_RUNTIME.session(model.SerializeToString(), optimise=False, intra_op_num_threads=1)
    return session.run(None, {})


def _by_reference(model: ModelProto) -> Any:
    from onnx.reference import ReferenceEvaluator

    op_type, opset = model.graph.node[0].op_type, model.opset_import[0].version
    if op_type in ("Softmax", "LogSoftmax", "Hardmax") and opset < 13:
        raise NotImplementedError("It computes these as opset 13 defines them.")
    with warnings.catch_warnings(action="ignore"):
        return ReferenceEvaluator(model).run(None, {})
