"""Protects nodes from onnxslim, which has no option for this, by changing the copy that it receives.

A protected node gets an extra input, which is a new input of the model, so that the node is neither constant
nor equal to another. If that is not enough, a placeholder with an unknown operator replaces it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper

from viewer.edit.changes.change import refusal
from viewer.edit.changes.scopes import claim_name
from viewer.edit.changes.slimming.risks import fixed_nodes, misread_nodes
from viewer.edit.changes.stored_types import is_storable
from viewer.edit.draft import Draft, attribute_tensor
from viewer.edit.protos import copied
from viewer.formats.onnx.types import write_type
from viewer.formats.onnx.walk import messages
from viewer.ir import Graph, Node, Value
from viewer.lint.waste.unused import annotated
from viewer.ops import schema_of

PLACEHOLDERS = "viewer.placeholder"


class Guards:
    def __init__(self, draft: Draft) -> None:
        model = draft.source.model
        self._draft, self._copy = draft, Draft(draft.original, copied(draft.proto))
        self.proto = self._copy.proto
        """The guarded copy."""
        self.nodes: dict[str, Node] = {}
        """The draft's nodes, by their unique names in the copy."""
        self.inputs: set[str] = set()
        """The names of the extra inputs."""
        self.relays: set[str] = set()
        """The names of the Identity nodes that were put before subgraphs' outputs."""
        self._taken = {value.name for value in model.values} | {node.name for node in model.nodes}
        self._has_defaults = any(value.initializer for value in model.main.inputs)
        self._misread, self._fixed = misread_nodes(draft), fixed_nodes(draft)
        self._guard_graph(model.main)
        self._keep_annotated()
        graph = self.proto.graph
        for info in (*graph.input, *graph.output, *graph.value_info):
            if info.type.WhichOneof("value") in ("optional_type", "map_type"):  # Only placeholders use these.
                info.type.tensor_type.elem_type = TensorProto.UINT8
        self.proto.ClearField("functions")
        self.proto.opset_import.add(domain=PLACEHOLDERS, version=1)

    def _guard_graph(self, graph: Graph) -> None:
        for node in graph.nodes:
            proto = self._copy.node_proto(node)
            is_unique = node.name and node.name not in self.nodes
            proto.name = node.name if is_unique else claim_name(f"{node.op_type}_{node.index}", self._taken)
            self.nodes[proto.name] = node
            if node in self._misread or (node in self._fixed and not _has_fixed_inputs(node)):
                self._stand_in(node, proto)
            elif node in self._fixed:
                proto.input.append(self._extra_input())
            elif node.is_constant and proto.attribute and proto.attribute[0].name != "value":
                # onnxslim would read `value_float` as a float64.
                if (held := attribute_tensor(proto.attribute[0])) is not None:
                    proto.attribute[0].CopyFrom(helper.make_attribute("value", held))
            else:
                for body in node.subgraphs:
                    self._guard_graph(body)
                    self._relay_outputs(body, is_branch=node.op_type == "If")

    def _stand_in(self, node: Node, proto: NodeProto) -> None:
        proto.op_type, proto.domain = "Placeholder", PLACEHOLDERS
        proto.ClearField("attribute")
        proto.input.extend([*(value.name for value in node.captures), self._extra_input()])
        graph = self._copy.body_proto(node.graph)
        for value in filter(None, node.outputs):
            if not value.declared and (described := self._described(value)):
                output = next((info for info in graph.output if info.name == value.name), None)
                (output or graph.value_info.add()).CopyFrom(described)

    def _relay_outputs(self, body: Graph, *, is_branch: bool) -> None:
        """Put an Identity before each output.

        Inlining a branch loses outputs that are constant or used in it.
        """
        proto = self._copy.body_proto(body)
        made = [value.name for value in body.outputs if value.graph is body and not value.is_input]
        inner = {name: claim_name(f"{name}_inner", self._taken) for name in dict.fromkeys(made)}
        rename_inside(proto, inner)
        outer = {new: old for old, new in inner.items()}
        for info in proto.output:
            inputs = [info.name, self._extra_input()] if is_branch else [info.name]
            info.name = outer.pop(info.name, None) or claim_name(f"{info.name}_result", self._taken)
            name = claim_name(f"{info.name}_relay", self._taken)
            proto.node.add(op_type="Identity", name=name, input=inputs, output=[info.name])
            self.relays.add(name)

    def _keep_annotated(self) -> None:
        """Make annotated values outputs, so that onnxslim neither removes nor renames them."""
        main = self._draft.source.model.main
        for value in sorted(annotated(self._draft.source.model), key=lambda value: value.index):
            if value.graph is not main or not value.producer or value in main.outputs:
                continue
            if (described := self._described(value)) is None:
                raise refusal(
                    f"A quantization annotation names {value.name}, whose type is not known, so onnxslim "
                    "could lose it. Remove the waste instead."
                )
            self.proto.graph.output.append(described)

    def _described(self, value: Value) -> ValueInfoProto | None:
        known = self._draft.shapes().of(value)
        if known is None or not is_storable(known) or known.kind != "tensor":
            return None
        info = ValueInfoProto(name=value.name)
        # Sizes may have been inferred from a default, which a caller can replace.
        write_type(info.type, replace(known, shape=None) if self._has_defaults else known)
        return info

    def _extra_input(self) -> str:
        name = claim_name(f"guard_{len(self.inputs)}", self._taken)
        self.proto.graph.input.append(helper.make_tensor_value_info(name, TensorProto.BOOL, []))
        self.inputs.add(name)
        return name


def rename_inside(graph: GraphProto, names: Mapping[str, str]) -> None:
    """Rename values everywhere in a graph and its subgraphs."""
    for part in messages(graph) if names else ():
        if isinstance(part, NodeProto):
            for slots in (part.input, part.output):
                slots[:] = [names.get(name, name) for name in slots]
        elif isinstance(part, GraphProto):
            for named in (*part.input, *part.output, *part.value_info, *part.initializer):
                named.name = names.get(named.name, named.name)


def _has_fixed_inputs(node: Node) -> bool:
    """Tell whether a node's input count is fixed. If not, an extra input would be mistaken for an operand."""
    schema = schema_of(node)
    return schema is not None and len(node.inputs) == schema.min_input == schema.max_input
