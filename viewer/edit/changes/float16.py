"""Convert a model to float16."""

from __future__ import annotations

from onnx import ModelProto, TensorProto, helper

from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.interface import remove_from_inputs
from viewer.edit.changes.pruning import require_unique_names
from viewer.edit.changes.replace.subgraph import selected_nodes
from viewer.edit.changes.validity import Validity
from viewer.edit.draft import Draft
from viewer.errors import ViewerError
from viewer.formats.onnx.walk import tensors_in
from viewer.ir import Model, Node
from viewer.ir.text import counted

_FIRST_IR_WITH_DEFAULTS = 4


class ConvertToFloat16(Edit, tag="convert_to_float16"):
    keep: tuple[str, ...] = ()
    """The nodes or groups that stay in float32, such as the `exclude` of `viewer precision`."""

    def apply(self, draft: Draft, report: EditReport) -> None:
        from viewer.runtimes.float16 import graphs_in, to_float16

        require_unique_names(draft)
        model, validity = draft.source.model, Validity(draft)
        kept = _kept(model, self.keep)
        if inner := [node for node in kept if node.graph is not model.main]:
            raise refusal(
                f"Only nodes of the main graph can be kept, and {_listed_name(inner[0])} is not one."
            )
        for node in kept:  # The converter finds nodes by name.
            draft.node_proto(node).name = _listed_name(node)
        stored = {value.name for value in model.main.values if value.initializer}
        lists_weights = model.ir_version < _FIRST_IR_WITH_DEFAULTS
        if lists_weights:  # The converter would keep their type, as for any input.
            remove_from_inputs(draft, stored)
        try:
            converted = to_float16(draft.proto, set(map(_listed_name, kept)), load=lambda m: _load(draft, m))
        except (AssertionError, ValueError, TypeError) as error:
            cause = str(error) or "Two of its subgraphs may have weights of the same name."
            raise refusal(f"ONNX Runtime's converter cannot convert this model. {cause}") from None
        for graph in graphs_in(converted.graph):
            for attribute in (each for node in graph.node for each in node.attribute):
                if attribute.type != attribute.TENSOR:  # The converter leaves an empty tensor in each.
                    attribute.ClearField("t")
        unnamed = {_listed_name(node) for node in kept if not node.name}
        for proto in (each for each in converted.graph.node if each.name in unnamed):
            proto.ClearField("name")
        if lists_weights:
            weights = converted.graph.initializer
            converted.graph.input.extend(
                helper.make_tensor_value_info(w.name, w.data_type, w.dims) for w in weights
            )
        elif any(value.initializer and value.initializer.dtype == "float32" for value in model.main.inputs):
            report.warnings.append(
                "Weights that are also inputs stay in float32. Put --remove-initializer-inputs first."
            )
        draft.proto.CopyFrom(converted)
        try:
            validity.require((), report)
        except ViewerError as error:
            raise refusal(f"ONNX Runtime's converter cannot convert this model. {error.message}") from None
        but = f", but for {counted(len(kept), 'node')}" * bool(kept)
        report.done.append(f"Converted to float16{but}. The inputs and outputs keep their types.")


def _listed_name(node: Node) -> str:
    """Name a node as `viewer precision` lists it."""
    first = node.outputs[0] if node.outputs else None
    return node.name or f"{node.op_type}:{first.name if first else ''}"


def _kept(model: Model, names: tuple[str, ...]) -> list[Node]:
    wanted = set(names)
    listed = [node for node in model.main.nodes if _listed_name(node) in wanted]
    found = set(map(_listed_name, listed))
    return list(
        dict.fromkeys([*listed, *selected_nodes(model, (name for name in names if name not in found))])
    )


def _load(draft: Draft, model: ModelProto) -> None:
    """Load the float32 weights. The others stay in their files."""
    for tensor in tensors_in(model):
        if tensor.data_type == TensorProto.FLOAT and (whole := draft.whole(tensor)) is not tensor:
            tensor.ClearField("external_data")
            tensor.ClearField("data_location")
            whole.ClearField("dims")
            tensor.MergeFrom(whole)
