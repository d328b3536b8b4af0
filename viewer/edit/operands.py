"""Finds the stored tensors and attributes that determine shapes, by following the data flow."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Hashable
from typing import Any

from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto

from viewer.formats.onnx.attributes import graph_protos
from viewer.formats.onnx.fields import domain_name

_REDUCTIONS = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"
_SHAPE_INPUTS: dict[str, tuple[int, ...]] = {
    op: places
    for places, ops in {
        (0,): "ConstantOfShape If HannWindow HammingWindow BlackmanWindow",
        (1,): "Reshape Expand Squeeze Unsqueeze Split SplitToSequence TopK Upsample OneHot AffineGrid "
        "CenterCropPad " + " ".join("Reduce" + name for name in _REDUCTIONS.split()),
        (2,): "MaxUnpool",
        (0, 1): "Loop MelWeightMatrix",
        (1, 2): "Tile Col2Im DFT",
        (1, 3): "Pad STFT",
        (0, 1, 2): "Range",
        (1, 2, 3): "Resize",
        (1, 2, 3, 4): "Slice",
    }.items()
    for op in ops.split()
}
_ARITHMETIC = (
    "Abs Add And Cast Ceil Clip Concat Div Equal Expand Flatten Floor Gather GatherElements Greater "
    "GreaterOrEqual Identity Less LessOrEqual Max Min Mod Mul Neg Not Or Pad Pow Range Reciprocal ReduceMax "
    "ReduceMin ReduceProd ReduceSum Reshape Round ScatterElements ScatterND Slice Split Sqrt Squeeze Sub "
    "Sum Tile Transpose Unsqueeze Where"
)
_PASSES_ON = frozenset(_ARITHMETIC.split())

Scope = ChainMap[str, Hashable]


class ShapeOperands:
    """Traces data flow. A value is identified by its graph and its name, because graphs may reuse names."""

    def __init__(self, model: ModelProto) -> None:
        self._functions = {(each.domain, each.name, each.overload): each for each in model.functions}
        self._sources: dict[Hashable, list[Hashable]] = defaultdict(list)
        self._stored: list[tuple[Hashable, TensorProto | AttributeProto]] = []
        self._deciding: list[Hashable] = []
        self._graphs = 0
        self._graph(model.graph, ChainMap(), None)
        for owner, function in self._functions.items():
            scope: Scope = ChainMap({name: (owner, name) for name in function.input})
            self._stored += [((owner, "@", each.name), each) for each in function.attribute_proto]
            self._nodes(function, scope, owner, owner)

    def find(self) -> list[TensorProto | AttributeProto]:
        reached, pending = set(), list(self._deciding)
        while pending:
            if (value := pending.pop()) is not None and value not in reached:
                reached.add(value)
                pending += self._sources.get(value, ())
        return [stored for value, stored in self._stored if value in reached]

    def _graph(self, graph: GraphProto, outer: Scope, owner: Hashable) -> Scope:
        self._graphs += 1
        number = self._graphs
        scope = outer.new_child({each.name: (number, each.name) for each in graph.input})
        for tensor in graph.initializer:
            scope[tensor.name] = number, tensor.name
            self._stored.append((scope[tensor.name], tensor))
        self._nodes(graph, scope, number, owner)
        return scope

    def _nodes(self, graph: GraphProto | FunctionProto, scope: Scope, here: Hashable, owner: Any) -> None:
        scope.update({name: (here, name) for node in graph.node for name in node.output if name})
        for node in graph.node:
            inputs, outputs = [scope.get(name) for name in node.input], [scope.get(n) for n in node.output]
            if (called := (node.domain, node.op_type, node.overload)) in self._functions:
                function = self._functions[called]
                self._join([(called, name) for name in function.input], inputs)
                self._join(outputs, [(called, name) for name in function.output])
                for attribute in node.attribute:
                    self._attribute((called, "@", attribute.name), attribute, owner)
            elif not domain_name(node.domain):
                self._standard(node, inputs, outputs, owner)
            for attribute in node.attribute:
                for body in graph_protos(attribute):
                    inner = self._graph(body, scope, owner)
                    # A subgraph's inputs and outputs match those of its node, counted from the end.
                    self._join([inner[each.name] for each in body.input][::-1], inputs[::-1])
                    self._join(outputs[::-1], [inner.get(each.name) for each in body.output][::-1])

    def _standard(self, node: NodeProto, inputs: list[Hashable], outputs: list[Hashable], owner: Any) -> None:
        self._deciding += [inputs[at] for at in _SHAPE_INPUTS.get(node.op_type, ()) if at < len(inputs)]
        for output in outputs:
            if node.op_type in _PASSES_ON:
                self._sources[output] += inputs
            elif node.op_type == "CastLike":
                self._sources[output] += inputs[:1]
            elif node.op_type == "Constant":
                for attribute in node.attribute:
                    self._attribute(output, attribute, owner)

    def _attribute(self, value: Hashable, attribute: AttributeProto, owner: Hashable) -> None:
        if attribute.ref_attr_name:
            self._sources[value].append((owner, "@", attribute.ref_attr_name))
        else:
            self._stored.append((value, attribute))

    def _join(self, values: list[Hashable], sources: list[Hashable]) -> None:
        for value, source in zip(values, sources, strict=False):
            self._sources[value].append(source)
