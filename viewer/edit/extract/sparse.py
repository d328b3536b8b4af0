"""onnx's full check refuses a sparse initializer as the operand of any standard operator."""

from __future__ import annotations

from onnx import GraphProto, SparseTensorProto, helper, numpy_helper

from viewer.edit.draft import Draft
from viewer.ir import Value
from viewer.run.arrays import numpy_dtype, stored_array

_SPARSE_CONSTANTS = 11
"""The first opset in which a Constant can hold a sparse tensor. Its result is dense."""
_MOST_SPELLED_OUT = 1 << 24


def present_as_dense(draft: Draft) -> None:
    """Each becomes a Constant, or a dense initializer where none can stand. Refresh the draft next."""
    for value in draft.source.model.values:
        sparse, graph = draft.initializer_proto(value), draft.graph_proto(value.graph)
        if not (
            isinstance(sparse, SparseTensorProto) and isinstance(graph, GraphProto) and _is_refused(value)
        ):
            continue
        if value.initializer is None or value.initializer.storage.problem:
            continue
        if not value.is_input and value.graph.opsets.get("", 0) >= _SPARSE_CONSTANTS:
            graph.node.insert(0, helper.make_node("Constant", [], [value.name], sparse_value=sparse))
        elif value.initializer.count <= _MOST_SPELLED_OUT and (dtype := value.initializer.dtype):
            array = stored_array(draft.source, value)
            assert array is not None
            graph.initializer.append(numpy_helper.from_array(array.astype(numpy_dtype(dtype)), value.name))
        else:
            continue
        del graph.sparse_initializer[[id(each) for each in graph.sparse_initializer].index(id(sparse))]


def _is_refused(value: Value) -> bool:
    if value.declared:
        return value.declared.kind == "tensor"
    return any(not use.node.domain for use in value.uses)
