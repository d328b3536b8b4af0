"""Puts one node into a separate model, and helps to rewrite it there."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from typing import Any

from onnx import ModelProto, NodeProto, TensorProto, ValueInfoProto, checker, helper, shape_inference

from viewer.edit.changes.change import refusal
from viewer.edit.draft import Draft
from viewer.edit.protos import copied
from viewer.errors import ViewerError
from viewer.ir import Value
from viewer.lint.finding import quoted
from viewer.ops.signatures import type_proto
from viewer.targets.instances import ResolvedInstance

NODE_NAME = "subject"
_LONGEST_OPERAND = 64
"""The largest operand to load. Axes, pads and scales can become attributes, but weights never do."""
_LONGEST_LEGACY_OPERAND = 4096
"""Before opset 7, a bias or a slope for each channel may need another shape."""


def failure(site: ResolvedInstance, opset: int, reason: str) -> ViewerError:
    node = site.node
    made = next((value.name for value in node.outputs if value), "")
    which = quoted(node.name) if node.name else f"that makes {quoted(made)}"
    where = f" in the function {quoted(node.graph.top.name)}" if node.graph.top.kind == "function" else ""
    return refusal(
        f"The {node.op_type} node {which}{where} cannot be converted to opset {opset}: {reason}. "
        "Choose another opset, or export the model again at this one."
    )


class IsolatedNode:
    """A model with one node. Its names are generic, so that equal nodes are converted only once."""

    def __init__(self, draft: Draft, site: ResolvedInstance, opset: int) -> None:
        self.site, self.before, self.opset = site, site.opset or 0, opset
        self.names = {"": ""}
        """The real name for each generic name."""
        self.doubts: list[str] = []
        self.model = ModelProto(ir_version=max(draft.proto.ir_version, 4))
        self.model.opset_import.add(domain="", version=self.before)
        graph = self.model.graph
        graph.name = NODE_NAME
        self.node = graph.node.add(op_type=site.node.op_type, name=NODE_NAME)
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
        graph, port, tensor = self.model.graph, self._port(name, value), draft.constant_proto(value)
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
        """Tell whether exactly one of the two opsets is below `version`."""
        return min(self.before, self.opset) < version <= max(self.before, self.opset)

    def stored(self, slot: int) -> TensorProto | None:
        """Return the small constant in an input slot, or None if the input is not constant for all calls."""
        return next((each for each in self.model.graph.initializer if each.name == f"in{slot}"), None)

    def failure(self, reason: str) -> ViewerError:
        return failure(self.site, self.opset, reason)


class Rewrite:
    """Builds the nodes that replace an isolated node.

    `node` starts as a copy of it, and by default is last.
    """

    def __init__(self, isolated: IsolatedNode) -> None:
        self.node = copied(isolated.node)
        self._isolated = isolated
        self._nodes: list[NodeProto] = []

    def add(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        """Add a node, and return the name of its output."""
        name = f"made{len(self._nodes)}"
        self._nodes.append(helper.make_node(op_type, inputs, [name], **attributes))
        return name

    def constant(self, values: list[Any] | float, dtype: int = TensorProto.INT64) -> str:
        dims, held = ([len(values)], values) if isinstance(values, list) else ([], [values])
        return self.add("Constant", value=helper.make_tensor("", dtype, dims, held))

    def take(self, name: str, default: Any = None) -> Any:
        """Remove an attribute, and return its value."""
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
        """Add `node` now, so that other nodes can follow it, and return the name of its first output."""
        self.node.output[0] = name = f"made{len(self._nodes)}"
        self._nodes.append(self.node)
        return name

    def finish(self) -> ModelProto:
        """Return the rewritten model, in which the last node produces the original's first output."""
        if not any(each is self.node for each in self._nodes):
            self._nodes.append(self.node)
        self._nodes[-1].output[:1] = self._isolated.node.output[:1]
        model = copied(self._isolated.model)
        model.opset_import[0].version = self._isolated.opset
        model.graph.ClearField("node")
        model.graph.node.extend(self._nodes)
        return model


def complaint(model: ModelProto) -> str:
    """Return onnx's error for the model, or "". `check_model` is not used, since it requires all shapes."""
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
    """Return an onnx error's message without its source location."""
    said = re.sub(r"^.*Assertion `.*?` failed:?\s*", "", str(error).split("==> Context")[0], flags=re.DOTALL)
    said = re.sub(rf"\[\w+Error\]|Inference error\(s\):|\(op_type:[^)]*{NODE_NAME}\):", "", said)
    return " ".join(said.split())[:300].rstrip(".") or "onnx's converter gives no reason"
