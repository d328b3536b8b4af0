"""Converts a model to another opset of the standard domain.

onnx's converter gets one node at a time, unless `upward.py` converts that operator. As a result, a failure
names its node, functions are converted too, no weight is read, and fields that the converter does not know
are kept.
"""

from __future__ import annotations

from collections import defaultdict

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, defs, helper

from viewer.edit.changes.change import Edit, EditReport, refusal
from viewer.edit.changes.downstream import Before, report_effects, update_types
from viewer.edit.changes.opset.downward import FIRST_WITH_INTEGERS, store_integers
from viewer.edit.changes.opset.isolated_node import failure
from viewer.edit.changes.opset.nodes import Converter
from viewer.edit.changes.pruning import Pruning, require_unique_names
from viewer.edit.draft import Draft
from viewer.edit.protos import remove_where
from viewer.formats.onnx.walk import messages
from viewer.ir import Node
from viewer.ir.text import counted
from viewer.shapes.calls import Arguments
from viewer.targets.instances import ResolvedInstance, resolved_instances
from viewer.targets.meanings import has_extra_window

_FIRST_WITH_PLAIN_WEIGHTS = 4
_FIRST_WITHOUT_EXTRA_WINDOW = 22


class ConvertOpset(Edit, tag="convert_opset"):
    opset: int

    def apply(self, draft: Draft, report: EditReport) -> None:
        model, newest = draft.source.model, defs.onnx_opset_version()
        if not 1 <= self.opset <= newest:
            raise refusal(f"The installed onnx has opsets 1 to {newest}, but not opset {self.opset}.")
        if (before := model.opsets.get("")) is None:
            raise refusal("The model names no standard opset, so there is nothing to convert.")
        if before > newest:
            raise refusal(f"The model's opset is {before}, and onnx knows up to {newest}. Upgrade onnx.")
        require_unique_names(draft)
        pruning = Pruning(draft)
        converter = Converter(draft, pruning, self.opset)
        rewritten = _rewritten(draft, converter)
        _replace(pruning, rewritten)
        for owner in (draft.proto, *draft.proto.functions):
            for entry in owner.opset_import:
                if entry.domain in ("", "ai.onnx"):
                    entry.version = self.opset
        done = f"Converted from opset {before} to {self.opset}, rewriting {counted(len(rewritten), 'node')}."
        report.done.append(done)
        version = model.ir_version if before == self.opset else _ir_version(draft.proto, self.opset, before)
        if self.opset < FIRST_WITH_INTEGERS and before != self.opset:
            draft.refresh()
            if store_integers(draft, _sites(draft), self.opset):
                version = max(version, _FIRST_WITH_PLAIN_WEIGHTS)
        if version != model.ir_version:
            set_ir_version(draft.proto, version)
            report.done.append(
                f"Set the IR version from {model.ir_version} to {version}, to match the opset."
            )
        if before < _FIRST_WITHOUT_EXTRA_WINDOW <= self.opset:
            _update_pool_shapes(draft, report)
        report.warnings += converter.doubts


def _sites(draft: Draft) -> list[ResolvedInstance]:
    """List all node instances, including the nodes of functions that are never called."""
    sites = resolved_instances(draft.source, draft.shapes())
    reached = {site.node for site in sites}
    others = (node for node in draft.source.model.nodes if node not in reached)
    return [
        *sites,
        *(ResolvedInstance(node, (), Arguments(), draft.source, draft.shapes()) for node in others),
    ]


def _update_pool_shapes(draft: Draft, report: EditReport) -> None:
    """Update pool shapes.

    Before opset 22, onnx counted a last window that runtimes omit, and files store it.
    """
    if not any(node.op_type.endswith("Pool") for node in draft.source.model.nodes):
        return
    draft.refresh()
    pools = [site.node for site in _sites(draft) if has_extra_window(site)]
    if pools:
        before = Before(draft)
        update_types(
            draft, [value for node in pools for value in node.outputs if value], before, only_sizes=True
        )
        report_effects(draft, before, report)


def _rewritten(draft: Draft, converter: Converter) -> dict[Node, list[NodeProto]]:
    """Convert all nodes. A node in a function must convert in the same way for every call."""
    sites: dict[Node, list[ResolvedInstance]] = defaultdict(list)
    for site in _sites(draft):
        sites[site.node].append(site)
    rewritten = {}
    for node in draft.source.model.nodes:
        if node.domain or node.function:
            continue
        first, *others = sites[node]
        nodes = converter.convert(first)
        if any(converter.convert(other) != nodes for other in others):
            raise failure(first, converter.opset, "it would differ between the calls of its function")
        if nodes is not None:
            rewritten[node] = nodes
    return rewritten


def _replace(pruning: Pruning, rewritten: dict[Node, list[NodeProto]]) -> None:
    """Insert the converted nodes. Constants that became attributes are removed unless still in use."""
    for node, nodes in rewritten.items():
        known = {value.name: value for value in (*node.inputs, *node.outputs) if value}
        names: dict[str, str] = {"": ""} | {name: name for name in known}
        for each in nodes:
            for listed in (each.input, each.output):
                for name in listed:
                    if name not in names:
                        names[name] = pruning.fresh_name(name.lstrip("\0"))
                listed[:] = [names[name] for name in listed]
        read = {name for each in nodes for name in each.input}
        for slot, value in enumerate(node.inputs):
            if value and value.name not in read:
                pruning.rewire(node, slot, None)
        made = {name for each in nodes for name in each.output}
        for value in node.outputs:
            if value and value.name not in made:
                pruning.forget_type(value)
        pruning.replace(node, nodes)
    pruning.finish()


def _ir_version(model: ModelProto, opset: int, before: int) -> int:
    """Choose the IR version.

    When converting down, use the lowest possible, since old runtimes reject newer.
    """
    needed = helper.find_min_ir_version_for([helper.make_opsetid("", opset)], ignore_unknown=True)
    if opset > before:
        return max(model.ir_version, needed)
    others = [each for each in model.opset_import if each.domain not in ("", "ai.onnx")]
    floors = [needed, _FIRST_WITH_PLAIN_WEIGHTS, helper.find_min_ir_version_for(others, ignore_unknown=True)]
    for part in messages(model):
        floors += [since for field, since in _FIELDS_SINCE.items() if getattr(part, field, None)]
        types = [part.data_type] if isinstance(part, TensorProto) else []
        if hasattr(part, "type") and hasattr(part.type, "tensor_type"):
            types.append(part.type.tensor_type.elem_type)
        if any(each > TensorProto.BFLOAT16 for each in types):
            return model.ir_version
    return min(model.ir_version, max(floors))


_FIELDS_SINCE = {
    "quantization_annotation": 5,
    "sparse_initializer": 6,
    "training_info": 7,
    "functions": 8,
    "attribute_proto": 9,
    "overload": 10,
    "configuration": 11,
}


def set_ir_version(model: ModelProto, version: int) -> None:
    if model.ir_version < _FIRST_WITH_PLAIN_WEIGHTS <= version:
        # Weights left among the inputs would become defaults, which a runtime does not optimise.
        graph: GraphProto = model.graph
        weights = {each.name for each in graph.initializer}
        remove_where(graph.input, lambda each: each.name in weights)
    model.ir_version = version
