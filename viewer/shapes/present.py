"""Rewrite a graph into the form that onnx's inference handles best.

Nodes are sorted, value names are made unique, and each domain in use is imported. A weight whose data is not
loaded becomes an input. Only the types that the caller trusts are declared.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import onnx
from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto

from viewer.formats.onnx import Source
from viewer.formats.onnx.attributes import attribute_type
from viewer.formats.onnx.types import write_type
from viewer.ir import Graph, Node, Tensor, Value, ValueType
from viewer.ir.constants import constant_tensor
from viewer.ir.expansion import expandable_functions
from viewer.shapes.calls import Arguments
from viewer.shapes.merge import contradicts, tensor_type

SMALL = 1024
"""The data of larger tensors is left out, since such tensors do not describe shapes."""
_DEEPEST = 29
"""onnx cannot parse graphs nested much deeper."""


class InferenceModel:
    def __init__(
        self,
        source: Source,
        top: Graph,
        stated: Mapping[Value, ValueType],
        arguments: Arguments | None = None,
    ) -> None:
        """Write `top`, which is a graph with no parent. For a function, `arguments` come from its call."""
        self._source = source
        self._stated = stated
        self._arguments = arguments
        self.renamed = _unique_names(top)
        self._patched = {use.node for value in self.renamed for use in value.uses}
        self._patched.update(value.producer for value in self.renamed if value.producer)
        self._patched |= source.protos.irregular
        self._domains: set[str] = set()
        self._in_definition = False
        self.model = ModelProto(ir_version=onnx.IR_VERSION)
        for value in top.captures:
            self._add_info(self.model.graph.input, value)
        self._write_graph(self.model.graph, top, 0)
        self._import(self.model.opset_import, top)
        self._in_definition, self._arguments = True, None
        for function in expandable_functions(source.model, top):
            self._write_function(function)

    def name(self, value: Value) -> str:
        return self.renamed.get(value, value.name)

    def _import(self, imports: Any, graph: Graph) -> None:
        versions = dict.fromkeys(self._domains, 1)
        # Before IR 3 there were no imports; later, a file without them gets the newest opset.
        versions[""] = 1 if 0 < self._source.model.ir_version < 3 else onnx.defs.onnx_opset_version()
        for domain, version in {**versions, **graph.opsets}.items():
            imports.add(domain=domain, version=min(version, 2**31 - 1))

    def _write_function(self, function: Graph) -> None:
        out = self.model.functions.add(name=function.name, domain=function.domain, overload=function.overload)
        renamed = _unique_names(function)
        self.renamed.update(renamed)
        out.input.extend(map(self.name, function.inputs))
        out.output.extend(map(self.name, function.outputs))
        out.attribute.extend(name for name, value in function.parameters.items() if value is None)
        out.attribute_proto.extend(getattr(self._source.graph_proto(function), "attribute_proto", ()))
        self._write_nodes(out, function, 0)
        self._import(out.opset_import, function)

    def _write_graph(self, out: GraphProto, graph: Graph, depth: int) -> None:
        given = self._arguments.constants if self._arguments and depth == 0 else {}
        for value in graph.inputs:
            if value in given:
                self._add_weight(out, self.name(value), given[value])
            elif not self._is_omitted(value):
                self._add_info(out.input, value)
                self._add_default(out, value)
        outputs = set(graph.outputs)
        for value in graph.values:
            if value.is_input:
                continue
            if value.initializer is not None:
                self._add_weight(out, self.name(value), value.initializer)
            elif value in self._stated and value not in outputs:
                self._add_info(out.value_info, value)
        self._write_nodes(out, graph, depth)
        if graph.parent is None:
            for value in outputs:
                if value in self._stated and not value.is_input:
                    self._add_info(out.value_info, value)
            return
        for slot, value in enumerate(graph.outputs):
            if value.producer is not None and value.graph is graph:
                self._add_info(out.output, value)
            else:
                # onnx types a body's output only when a node of that body makes it.
                name = f"output\0{graph.index}\0{slot}"
                out.node.add(op_type="Identity", input=[self.name(value)], output=[name])
                out.output.add(name=name)

    def _write_nodes(self, out: Any, graph: Graph, depth: int) -> None:
        protos = self._source.protos.nodes
        self._domains.update({node.domain for node in graph.nodes})
        patch_all = self._in_definition or self._arguments is not None
        plain: list[NodeProto] = []
        for node in graph.sorted_nodes:
            if patch_all or node in self._patched:
                out.node.extend(plain)
                plain.clear()
                self._write_node(out, node, depth)
            else:
                plain.append(protos[node.index])
        out.node.extend(plain)

    def _write_node(self, out: Any, node: Node, depth: int) -> None:
        if node.subgraphs and depth >= _DEEPEST:
            return
        if not self._in_definition and self._lift_constant(out, node):
            return
        written = out.node.add(op_type=node.op_type, domain=node.domain, overload=node.overload)
        for names, values in ((written.input, node.inputs), (written.output, node.outputs)):
            names.extend("" if v is None or self._is_omitted(v) else self.name(v) for v in values)
        protos = self._source.node_proto(node).attribute
        for attribute, proto in zip(node.attributes, protos, strict=True):
            if attribute.reference and self._arguments is not None:
                if (given := self._arguments.attributes.get(attribute.reference)) is not None:
                    written.attribute.append(given)
                    written.attribute[-1].name = attribute.name
            elif attribute.type == "graph" and not attribute.reference:
                body = written.attribute.add(name=attribute.name, type=AttributeProto.GRAPH).g
                self._write_graph(body, attribute.value, depth + 1)
            elif attribute.type != "graphs":
                written.attribute.append(proto)
                written.attribute[-1].type = attribute_type(proto).upper()

    def _lift_constant(self, out: GraphProto, node: Node) -> bool:
        """Write a Constant whose data is not in the loaded protobuf as a weight.

        Return whether it was one.
        """
        if not node.is_constant or node not in self._source.protos.irregular:
            return False
        tensor, value = node.attributes[0].value if node.attributes else None, node.outputs[:1]
        if not isinstance(tensor, Tensor) or not value or value[0] is None:
            return False
        name = self.name(value[0])
        if (whole := self._whole(tensor)) is not None:
            constant = out.node.add(op_type="Constant", output=[name])
            constant.attribute.add(name="value", type=AttributeProto.TENSOR).t.CopyFrom(whole)
        else:
            self._add_weight(out, f"constant\0{node.index}", tensor)
            out.node.add(op_type="Identity", input=[f"constant\0{node.index}"], output=[name])
        return True

    def _add_weight(self, out: GraphProto, name: str, tensor: Tensor) -> None:
        if (whole := self._whole(tensor)) is not None:
            out.initializer.append(whole)
            out.initializer[-1].name = name
        else:
            infos = out.value_info if self._in_definition else self.model.graph.input
            write_type(infos.add(name=name).type, replace(tensor_type(tensor), kind="tensor"))

    def _add_default(self, out: GraphProto, value: Value) -> None:
        """Add a small input default. Some exporters list all weights as inputs, even a Reshape's shape."""
        default = constant_tensor(value, defaults="fixed_shape")
        if default is None or contradicts(self._stated.get(value), tensor_type(default)):
            return
        if self._whole(default) is not None:
            self._add_weight(out, self.name(value), default)

    def _whole(self, tensor: Tensor) -> TensorProto | None:
        proto = self._source.tensor_proto(tensor)
        if not 0 <= tensor.count <= SMALL or not isinstance(proto, TensorProto) or not tensor.dtype:
            return None
        return self._source.tensors.filled(proto, tensor.storage)

    def _add_info(self, infos: Any, value: Value) -> None:
        info = infos.add(name=self.name(value))
        if (stated := self._stated.get(value)) is not None:
            write_type(info.type, stated)

    def _is_omitted(self, value: Value) -> bool:
        return self._arguments is not None and value in self._arguments.omitted


def _unique_names(top: Graph) -> dict[Value, str]:
    """Make new names for the values whose name is a duplicate, empty or not UTF-8."""
    taken = {""}
    renamed = {}
    for values in (top.captures, *(graph.values for graph in top.with_nested())):
        for value in values:
            if value.name in taken or "\\x" in value.name:
                renamed[value] = f"value\0{value.index}"
            taken.add(value.name)
    return renamed
