"""Runs onnx's full check on the whole model, to report a rejection that no other rule has explained."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from functools import partial

from onnx import AttributeProto, ModelProto, NodeProto, TensorProto, checker, shape_inference

from viewer.formats.onnx import Source
from viewer.formats.onnx.attributes import graph_protos
from viewer.ir import Model
from viewer.ir.expansion import expanded_sizes
from viewer.ir.tensor import LEFT_OUT
from viewer.lint.checker import blank_if_elsewhere, plain_words, refusal
from viewer.lint.finding import Finding, found

_NODE_NAMED = re.compile(r"\(op_type:(\w+), node name: (.*?)\): ")
_MOST_STRINGS = 1 << 22


def full_check_findings(source: Source, *, with_shapes: bool) -> Iterator[Finding]:
    data = _without_files(source.proto).SerializeToString()
    if problem := refusal(partial(checker.check_model, data)):
        yield found("invalid-model", plain_words(problem))
    elif with_shapes and not _has_blanks(source) and _is_expandable(source.model):
        strict = partial(shape_inference.infer_shapes, data, check_type=True, strict_mode=True)
        # Later lines are consequences of the first. An error about external data only means that the weights
        # were not loaded.
        problem = refusal(strict).partition("\n")[0]
        if problem and "external" not in problem.lower():
            named = _NODE_NAMED.findall(problem)[-1:]
            nodes = [n for n in source.model.nodes if (n.op_type, _name(source.node_proto(n))) in named]
            yield found("strict-inference", plain_words(problem), *nodes)


def _is_expandable(model: Model) -> bool:
    """Tell whether the calls are few enough for onnx's inference, which visits a function at every call."""
    return expanded_sizes([model.main])[model.main] <= len(model.nodes) + model.room_for_calls


def _name(node: NodeProto) -> str:
    """Return the name under which a node will appear in onnx's error message."""
    return node.name or ascii(node.output[:1])


def _has_blanks(source: Source) -> bool:
    """Tell whether list attributes were left out. A copy without weights keeps only their lengths."""
    protos = source.protos.nodes
    return any(attribute.doc_string == LEFT_OUT for proto in protos for attribute in proto.attribute)


def _without_files(original: ModelProto) -> ModelProto:
    model = ModelProto()
    model.CopyFrom(original)
    graphs = [
        model.graph,
        *(g for each in model.training_info for g in (each.initialization, each.algorithm)),
    ]
    attributes: list[AttributeProto] = []
    strings_left = _MOST_STRINGS

    def visit(nodes: Iterable[NodeProto]) -> None:
        for node in nodes:
            if not node.name:
                node.name = _name(node)
            attributes.extend(node.attribute)

    for function in model.functions:
        attributes += function.attribute_proto
        visit(function.node)
    while graphs or attributes:
        if graphs:
            graph = graphs.pop()
            visit(graph.node)
            dense, sparse = list(graph.initializer), list(graph.sparse_initializer)
        else:
            attribute = attributes.pop()
            graphs += graph_protos(attribute)
            dense, sparse = [attribute.t, *attribute.tensors], [attribute.sparse_tensor]
        for each in sparse:
            blank_if_elsewhere(each)
        for tensor in dense:
            if tensor.data_location == TensorProto.EXTERNAL:
                _detach(tensor, max(strings_left, 1))
                strings_left -= len(tensor.string_data)
    return model


def _detach(tensor: TensorProto, most_strings: int) -> None:
    """Make the checker accept an external tensor without reading its file.

    The checker ignores a location that starts with #, but it requires strings to be stored inline.
    """
    tensor.ClearField("external_data")
    if tensor.data_type == TensorProto.STRING:
        tensor.ClearField("data_location")
        tensor.string_data.extend([b""] * min(math.prod(tensor.dims), most_strings))
    else:
        tensor.external_data.add(key="location", value="#elsewhere")
