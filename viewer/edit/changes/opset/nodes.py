"""Converts one node, in a model of its own."""

from __future__ import annotations

import math
import re
from contextlib import suppress

from onnx import (
    ModelProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
    checker,
    helper,
    shape_inference,
    version_converter,
)

from viewer.analysis.findings.finding import quoted
from viewer.analysis.operators.schemas import find_schema
from viewer.analysis.targets.lowest import lowest_opset
from viewer.analysis.targets.meanings import changed_meaning
from viewer.analysis.targets.sites import Site
from viewer.edit.changes.change import refusal
from viewer.edit.changes.constants import held_by, stored_proto
from viewer.edit.changes.opset.corrections import correct_rounding, relabelled, spread_over_channels
from viewer.edit.draft import Draft
from viewer.errors import ViewerError
from viewer.model import Value
from viewer.model.dtypes import DTYPES

_NUMBERS = {name: number for number, name in DTYPES.items()}
_LONGEST_OPERAND = 64
"""Axes, pads and scales become attributes. Weights never do."""
_SUBJECT = "subject"


def failure(site: Site, opset: int, reason: str) -> ViewerError:
    node = site.node
    made = next((value.name for value in node.outputs if value), "")
    which = quoted(node.name) if node.name else f"that makes {quoted(made)}"
    where = f" in the function {quoted(node.graph.top.name)}" if node.graph.top.kind == "function" else ""
    return refusal(
        f"The {node.op_type} node {which}{where} cannot be converted to opset {opset}: {reason}. "
        "Choose another opset, or export the model again at this one."
    )


class Converter:
    def __init__(self, draft: Draft, opset: int) -> None:
        self.opset = opset
        self.doubts: dict[str, None] = {}
        self._draft = draft
        self._known: dict[bytes, list[NodeProto] | None] = {}

    def convert(self, site: Site) -> list[NodeProto] | None:
        """None if the node stays as it is. The names of new values start with NUL, and need not be unique."""
        op_type, before = site.node.op_type, site.opset or 0
        if before == self.opset:
            return None
        old, new = find_schema("", op_type, before), find_schema("", op_type, self.opset)
        if old is None:
            raise failure(site, self.opset, f"opset {before} has no such operator")
        if new is None:
            raise failure(site, self.opset, "that opset has no such operator")
        if old.since_version == new.since_version:
            return None
        self._check_meaning(site, before)
        if op_type == "Constant":
            return self._constant(site)
        if site.node.subgraphs:
            self._check_holder(site, before)
            return None
        alone, names = self._alone(site)
        if (key := alone.SerializeToString()) not in self._known:
            self._known[key] = self._converted(site, alone)
        nodes = self._known[key]
        return None if nodes is None else self._in_place(site, nodes, names)

    def _check_meaning(self, site: Site, before: int) -> None:
        """Going down, the converter passes nodes that an older version computes differently."""
        for version in range(self.opset + 1, before + 1):
            if reason := changed_meaning(site, version):
                if " may " not in reason and site.node.op_type != "Conv":
                    raise failure(site, self.opset, f"it needs opset {version}, since {reason}")
                self.doubts[
                    f"{site.node.op_type} may need opset {version}: {reason}. Compare the results."
                ] = None

    def _constant(self, site: Site) -> list[NodeProto] | None:
        proto = self._draft.node_proto(site.node)
        if self.opset >= 12 or all(each.name == "value" for each in proto.attribute):
            return None
        if (tensor := held_by(proto.attribute[0])) is None:
            raise failure(site, self.opset, "there, a Constant holds only a dense tensor")
        return [_like(proto, helper.make_node("Constant", [], proto.output, value=tensor))]

    def _check_holder(self, site: Site, before: int) -> None:
        """The nodes of its subgraphs are converted in their turn."""
        if site.node.op_type == "Scan" and min(before, self.opset) < 9:
            raise failure(site, self.opset, "it has a batch axis before opset 9, and none from then on")
        for need in lowest_opset([site], before).needs:
            if need.opset > self.opset and need.is_certain:
                raise failure(site, self.opset, f"it needs opset {need.opset}, since {need.reason}")

    def _alone(self, site: Site) -> tuple[ModelProto, dict[str, str]]:
        """With neutral names, so that nodes which are alike are converted once. Also their real names."""
        model = ModelProto(ir_version=max(self._draft.proto.ir_version, 4))
        model.opset_import.add(domain="", version=site.opset)
        graph, names = model.graph, {"": ""}
        graph.name = _SUBJECT
        node = graph.node.add(op_type=site.node.op_type, name=_SUBJECT)
        for name, attribute in site.attributes().items():
            node.attribute.append(attribute)
            node.attribute[-1].name = name
        for slot, value in enumerate(site.node.inputs):
            node.input.append(name := f"in{slot}" if value else "")
            if value is None:
                continue
            names[name] = value.name
            tensor = stored_proto(self._draft, value)
            if slot and tensor is not None and math.prod(tensor.dims) <= _LONGEST_OPERAND:
                with suppress(ViewerError):  # Its data is missing, which matters only to some operators.
                    graph.initializer.append(self._draft.whole(tensor))
                    graph.initializer[-1].name = name
                    continue
            graph.input.append(_port(site, name, value))
        for slot, value in enumerate(site.node.outputs):
            node.output.append(name := f"out{slot}" if value else "")
            if value:
                names[name] = value.name
                graph.output.append(_port(site, name, value))
        return model, names

    def _converted(self, site: Site, alone: ModelProto) -> list[NodeProto] | None:
        try:
            model = version_converter.convert_version(alone, self.opset)
        except MemoryError:
            raise
        except Exception as error:  # The native code raises several unrelated classes.
            plain = relabelled(site, alone, self.opset)
            if plain is None or _complaint(plain):
                raise failure(site, self.opset, self._why(site, error)) from None
            model = plain
        spread_over_channels(site, model)
        if doubt := correct_rounding(site, model):
            self.doubts[doubt] = None
        if (complaint := _complaint(model)) and not _complaint(alone):
            raise failure(site, self.opset, f"the converter's result is not valid ({complaint})")
        given = {each.name for each in alone.graph.initializer}
        added = (each for each in model.graph.initializer if each.name not in given)
        nodes = [
            *(helper.make_node("Constant", [], [each.name], value=each) for each in added),
            *model.graph.node,
        ]
        return None if len(nodes) == 1 and _gist(nodes[0]) == _gist(alone.graph.node[0]) else nodes

    def _why(self, site: Site, error: Exception) -> str:
        for need in lowest_opset([site], site.opset).needs:
            if need.opset > self.opset and need.is_certain:
                return f"it needs opset {need.opset}, since {need.reason}"
        return re.sub(
            r"No Adapter .*?\$?(\d+) for .*",
            r"onnx's converter has no step from its version \1",
            _reason(error),
        )

    def _in_place(self, site: Site, nodes: list[NodeProto], names: dict[str, str]) -> list[NodeProto]:
        original = self._draft.node_proto(site.node)
        if any(each.ref_attr_name for each in original.attribute) and not site.calls:
            raise failure(site, self.opset, "it takes an attribute from a caller, and there is none")
        stem = "\0" + next((value.name for value in site.node.outputs if value), "value")
        names = dict(names)
        subject = next((each for each in nodes if each.name == _SUBJECT), nodes[-1])
        placed = []
        for each in nodes:
            placed.append(node := _like(original if each is subject else NodeProto(), each))
            for listed in (node.input, node.output):
                listed[:] = [names.setdefault(name, f"{stem}_{len(names)}") for name in listed]
        return placed


def _like(original: NodeProto, converted: NodeProto) -> NodeProto:
    """Keeps the original's name, notes and unknown fields."""
    node = NodeProto()
    node.CopyFrom(original)
    node.op_type, node.input[:], node.output[:] = converted.op_type, converted.input, converted.output
    node.ClearField("attribute")
    node.attribute.extend(converted.attribute)
    return node


def _gist(node: NodeProto) -> object:
    attributes = {each.name: repr(helper.get_attribute_value(each)) for each in node.attribute}
    return node.op_type, list(node.input), list(node.output), attributes


def _port(site: Site, name: str, value: Value) -> ValueInfoProto:
    known = site.type_of(value)
    if known is None or known.kind != "tensor":
        return helper.make_empty_tensor_value_info(name)
    return helper.make_tensor_value_info(
        name, _NUMBERS.get(known.dtype or "", TensorProto.UNDEFINED), known.shape
    )


def _complaint(model: ModelProto) -> str:
    """Not `check_model`, which also wants every shape known."""
    context = checker.C.CheckerContext()
    context.ir_version, context.opset_imports = model.ir_version, {"": model.opset_import[0].version}
    try:
        for node in model.graph.node:
            checker.check_node(node, context)
        shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except (checker.ValidationError, shape_inference.InferenceError, ValueError) as error:
        return _reason(error)
    return ""


def _reason(error: Exception) -> str:
    """Without the converter's source line."""
    said = re.sub(r"^.*Assertion `.*?` failed:?\s*", "", str(error).split("==> Context")[0], flags=re.DOTALL)
    said = re.sub(rf"\[\w+Error\]|Inference error\(s\):|\(op_type:[^)]*{_SUBJECT}\):", "", said)
    return " ".join(said.split())[:300].rstrip(".") or "onnx's converter gives no reason"
