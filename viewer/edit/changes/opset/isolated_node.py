"""One node in a model of its own, and the means to rewrite it there."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from typing import Any

from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, checker, helper, shape_inference

from viewer.edit.changes.change import refusal
from viewer.edit.changes.constants import stored_proto
from viewer.edit.draft import Draft
from viewer.errors import ViewerError
from viewer.ir import Value
from viewer.lint.finding import quoted
from viewer.targets.sites import Site
from viewer.targets.spelling import type_proto

SUBJECT = "subject"
_LONGEST_OPERAND = 64
"""Axes, pads and scales become attributes. Weights never do."""
_LONGEST_LEGACY_OPERAND = 4096
"""Before opset 7, a bias or a slope for each channel may need another shape."""


def failure(site: Site, opset: int, reason: str) -> ViewerError:
    node = site.node
    made = next((value.name for value in node.outputs if value), "")
    which = quoted(node.name) if node.name else f"that makes {quoted(made)}"
    where = f" in the function {quoted(node.graph.top.name)}" if node.graph.top.kind == "function" else ""
    return refusal(
        f"The {node.op_type} node {which}{where} cannot be converted to opset {opset}: {reason}. "
        "Choose another opset, or export the model again at this one."
    )


class IsolatedNode:
    """The model has neutral names, so that nodes which are alike are converted once."""

    def __init__(self, draft: Draft, site: Site, opset: int) -> None:
        self.site, self.before, self.opset = site, site.opset or 0, opset
        self.names = {"": ""}
        """The real name for each neutral one."""
        self.doubts: list[str] = []
        self.model = ModelProto(ir_version=max(draft.proto.ir_version, 4))
        self.model.opset_import.add(domain="", version=self.before)
        graph = self.model.graph
        graph.name = SUBJECT
        self.node = graph.node.add(op_type=site.node.op_type, name=SUBJECT)
        for name, attribute in site.attributes().items():
            self.node.attribute.append(attribute)
            self.node.attribute[-1].name = name
        for slot, value in enumerate(site.node.inputs):
            self.node.input.append(name := f"in{slot}" if value else "")
            if value:
                self._add_input(draft, name, value, may_be_stored=slot > 0)
        for slot, value in enumerate(site.node.outputs):
            self.node.output.append(name := f"out{slot}" if value else "")
            if value:
                graph.output.append(self._port(name, value))

    def _add_input(self, draft: Draft, name: str, value: Value, *, may_be_stored: bool) -> None:
        graph, port, tensor = self.model.graph, self._port(name, value), stored_proto(draft, value)
        longest = _LONGEST_LEGACY_OPERAND if self.before < 7 and len(value.uses) == 1 else _LONGEST_OPERAND
        if may_be_stored and tensor is not None and math.prod(tensor.dims) <= longest:
            with suppress(ViewerError):  # Its data is missing, which matters only to some operators.
                graph.initializer.append(draft.whole(tensor))
                graph.initializer[-1].name = name
                return
        graph.input.append(port)

    def _port(self, name: str, value: Value) -> ValueInfoProto:
        self.names[name] = value.name
        return ValueInfoProto(name=name, type=type_proto(self.site.type_of(value)))

    def crosses(self, version: int) -> bool:
        """Whether exactly one of the two opsets is below this one."""
        return min(self.before, self.opset) < version <= max(self.before, self.opset)

    def stored(self, slot: int) -> TensorProto | None:
        """The small constant that the node reads there, whatever a caller passes."""
        return next((each for each in self.model.graph.initializer if each.name == f"in{slot}"), None)

    def failure(self, reason: str) -> ViewerError:
        return failure(self.site, self.opset, reason)


class Rewrite:
    """The nodes that take a subject's place. `node` starts as a copy of it, and by default comes last."""

    def __init__(self, subject: IsolatedNode) -> None:
        self.node = NodeProto()
        self.node.CopyFrom(subject.node)
        self._subject = subject
        self._nodes: list[NodeProto] = []

    def add(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        """Adds a node, and returns the name of its output."""
        name = f"made{len(self._nodes)}"
        self._nodes.append(helper.make_node(op_type, inputs, [name], **attributes))
        return name

    def constant(self, values: list[Any] | float, dtype: int = TensorProto.INT64) -> str:
        dims, held = ([len(values)], values) if isinstance(values, list) else ([], [values])
        return self.add("Constant", value=helper.make_tensor("", dtype, dims, held))

    def take(self, name: str, default: Any = None) -> Any:
        """Removes an attribute, and returns its value."""
        for position, attribute in enumerate(self.node.attribute):
            if attribute.name == name:
                value = helper.get_attribute_value(attribute)
                del self.node.attribute[position]
                return value
        return default

    def put(self, name: str, value: Any) -> None:
        self.take(name)
        self.node.attribute.append(helper.make_attribute(name, value))

    def place(self) -> str:
        """Puts the node here, for others to follow, and returns the name of its first output."""
        self.node.output[0] = name = f"made{len(self._nodes)}"
        self._nodes.append(self.node)
        return name

    def finish(self) -> ModelProto:
        """The last node makes the subject's first output."""
        if not any(each is self.node for each in self._nodes):
            self._nodes.append(self.node)
        self._nodes[-1].output[:1] = self._subject.node.output[:1]
        model = ModelProto()
        model.CopyFrom(self._subject.model)
        model.opset_import[0].version = self._subject.opset
        model.graph.ClearField("node")
        model.graph.node.extend(self._nodes)
        return model


def complaint(model: ModelProto) -> str:
    """What onnx has against it. Not `check_model`, which also wants every shape known."""
    context = checker.C.CheckerContext()
    context.ir_version, context.opset_imports = model.ir_version, {"": model.opset_import[0].version}
    try:
        for node in model.graph.node:
            checker.check_node(node, context)
        if all(each.HasField("type") for each in model.graph.input):
            shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except (checker.ValidationError, shape_inference.InferenceError, ValueError) as error:
        return reason_of(error)
    return ""


def reason_of(error: Exception) -> str:
    """Without the converter's source line."""
    said = re.sub(r"^.*Assertion `.*?` failed:?\s*", "", str(error).split("==> Context")[0], flags=re.DOTALL)
    said = re.sub(rf"\[\w+Error\]|Inference error\(s\):|\(op_type:[^)]*{SUBJECT}\):", "", said)
    return " ".join(said.split())[:300].rstrip(".") or "onnx's converter gives no reason"
