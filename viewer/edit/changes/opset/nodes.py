"""Converts one node at a time to another opset, unless its meaning would differ there."""

from __future__ import annotations

import re
from functools import cache

from onnx import ModelProto, NodeProto, helper, version_converter

from viewer.edit.changes.opset.downward import count_axes_from_the_front, lowered, plain_constant, relabelled
from viewer.edit.changes.opset.isolated_node import NODE_NAME, IsolatedNode, complaint, failure, reason_of
from viewer.edit.changes.opset.upward import raised
from viewer.edit.changes.pruning import Pruning
from viewer.edit.draft import Draft
from viewer.edit.protos import copied
from viewer.ops.schemas import find_schema
from viewer.targets.instances import ResolvedInstance
from viewer.targets.lowest import lacking_word, lowest_opset
from viewer.targets.meanings import changed_meaning, has_extra_window

_THROUGH_FLOAT = ("Flatten", "MatMul", "Gemm", "PRelu", "Greater", "Less")
"""Below opset 9 these operators take only floats, and the converter's cast to float32 rounds integers."""
_WIDE_INTEGERS = ("int32", "int64", "uint32", "uint64")
_BROADCASTING = ("Add", "Sub", "Mul", "Div", "Pow")


class Converter:
    def __init__(self, draft: Draft, pruning: Pruning, opset: int) -> None:
        self.opset = opset
        self.doubts: dict[str, None] = {}
        self._draft, self._pruning = draft, pruning
        # Only results that depend on nothing but the model's bytes can be cached across nodes.
        self._by_onnx = cache(lambda model: _by_onnx(ModelProto.FromString(model), opset))
        self._complaint = cache(lambda model: complaint(ModelProto.FromString(model)))

    def convert(self, site: ResolvedInstance) -> list[NodeProto] | None:
        """Return the replacement nodes, or None for no change.

        New value names start with NUL and may repeat.
        """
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
        self.doubts |= dict.fromkeys(_check_meaning(site, self.opset))
        original = self._draft.node_proto(site.node)
        if op_type == "Constant":
            plain = plain_constant(site, self.opset)
            return None if plain is None else [_like(original, plain)]
        if site.node.subgraphs:
            self._check_holder(site, before)
            return None
        isolated = IsolatedNode(self._draft, site, self.opset)
        signature = _signature(isolated.node)
        self._prepare(isolated)
        nodes = self._converted(isolated)
        self.doubts |= dict.fromkeys(isolated.doubts)
        if len(nodes) == 1 and _signature(nodes[0]) == signature:
            return None
        if any(each.ref_attr_name for each in original.attribute) and not site.calls:
            raise isolated.failure("it takes an attribute from a caller, and there is none")
        return _in_place(isolated, original, nodes)

    def _check_holder(self, site: ResolvedInstance, before: int) -> None:
        """Check that a control-flow node can be converted.

        The nodes of its subgraphs are converted separately.
        """
        if site.node.op_type == "Scan" and min(before, self.opset) < 9:
            raise failure(site, self.opset, "it has a batch axis before opset 9, and none from then on")
        if reason := self._need(site):
            raise failure(site, self.opset, reason)

    def _prepare(self, isolated: IsolatedNode) -> None:
        """Remove the outputs and shapes that are valid in only one of the two opsets."""
        site, outputs = isolated.site, isolated.model.graph.output
        mask = site.node.outputs[1] if site.node.op_type == "Dropout" and site.node.outputs[1:] else None
        if mask and (isolated.crosses(10) or isolated.crosses(12)):
            if self._pruning.is_read(mask):
                raise isolated.failure("its mask is read, which has another type or other values there")
            del isolated.node.output[1:], outputs[len(outputs) - 1]
        if isolated.crosses(22) and has_extra_window(site) is not False:
            for output in outputs:
                if output.type.HasField("tensor_type"):
                    output.type.tensor_type.ClearField("shape")

    def _converted(self, isolated: IsolatedNode) -> list[NodeProto]:
        alone = isolated.model.SerializeToString()
        model = raised(isolated) if isolated.before < self.opset else lowered(isolated)
        if model is None:
            made, problem = self._by_onnx(alone)
            if not problem:
                count_axes_from_the_front(isolated, model := ModelProto.FromString(made))
            if model is None or self._complaint(model.SerializeToString()):
                model = relabelled(isolated) or model
            if model is None:
                raise isolated.failure(self._need(isolated.site, if_certain=False) or problem)
        if (said := self._complaint(model.SerializeToString())) and not self._complaint(alone):
            raise isolated.failure(self._need(isolated.site) or f"the result would not be valid ({said})")
        given = {each.name for each in isolated.model.graph.initializer}
        added = (each for each in model.graph.initializer if each.name not in given)
        return [
            *(helper.make_node("Constant", [], [each.name], value=each) for each in added),
            *model.graph.node,
        ]

    def _need(self, site: ResolvedInstance, *, if_certain: bool = True) -> str:
        for need in lowest_opset([site], site.opset).needs:
            if need.opset > self.opset and (need.is_certain or not if_certain):
                return (
                    f"it {'needs' if need.is_certain else 'may need'} opset {need.opset}, since {need.reason}"
                )
        return ""


def _by_onnx(alone: ModelProto, opset: int) -> tuple[bytes, str]:
    """Run onnx's converter, and return either the converted model or the reason for its failure."""
    try:
        model = version_converter.convert_version(alone, opset)
    except MemoryError:
        raise
    except Exception as error:  # The native code raises several unrelated classes.
        missing = r"No Adapter .*?\$?(\d+) for .*"
        return b"", re.sub(missing, r"onnx's converter has no step from its version \1", reason_of(error))
    # The converter adds the shapes that it inferred in the old opset.
    del model.graph.output[:], model.graph.value_info[:]
    model.graph.output.extend(alone.graph.output)
    return model.SerializeToString(), ""


def _in_place(isolated: IsolatedNode, original: NodeProto, nodes: list[NodeProto]) -> list[NodeProto]:
    stem = "\0" + next((value.name for value in isolated.site.node.outputs if value), "value")
    names = dict(isolated.names)
    main = next((each for each in nodes if each.name == NODE_NAME), nodes[-1])
    placed = []
    for each in nodes:
        placed.append(node := _like(original if each is main else NodeProto(), each))
        for listed in (node.input, node.output):
            listed[:] = [names.setdefault(name, f"{stem}_{len(names)}") for name in listed]
    return placed


def _like(original: NodeProto, converted: NodeProto) -> NodeProto:
    """Return the converted node with the original's name, doc string, metadata and unknown fields."""
    node = copied(original, "attribute")
    node.op_type, node.input[:], node.output[:] = converted.op_type, converted.input, converted.output
    node.attribute.extend(converted.attribute)
    return node


def _signature(node: NodeProto) -> object:
    attributes = {each.name: repr(helper.get_attribute_value(each)) for each in node.attribute}
    return node.op_type, list(node.input), list(node.output), attributes


def _check_meaning(site: ResolvedInstance, opset: int) -> list[str]:
    """Raise an error if the node's meaning would change. Return a warning for each possible change."""
    op_type, before, doubts = site.node.op_type, site.opset or 0, []
    for version in range(opset + 1, before + 1):
        if reason := changed_meaning(site, version):
            if " may " not in reason and op_type != "Conv":
                raise failure(site, opset, f"it needs opset {version}, since {reason}")
            doubts.append(f"{op_type} may need opset {version}: {reason}. Compare the results.")
    if reason := _obstacle(site, before, opset):
        raise failure(site, opset, reason)
    return doubts


def _obstacle(site: ResolvedInstance, before: int, opset: int) -> str:
    op_type = site.node.op_type
    own, other = find_schema("", op_type, before), find_schema("", op_type, opset)
    if own and other and op_type != "Upsample" and (word := lacking_word(site, own, other)):
        return f"{word}, which that opset lacks"
    if opset < 9 <= before and op_type in _THROUGH_FLOAT and site.dtype(0) in (*_WIDE_INTEGERS, None):
        return f"it needs opset 9, since its input is {site.dtype(0) or 'not known to be a float'}"
    if opset < 8 <= before and op_type in ("Max", "Min", "Sum", "Mean") and _shapes_differ(site):
        return "it needs opset 8, since its inputs need broadcasting"
    if opset < 7 <= before and op_type in (*_BROADCASTING, "PRelu") and not _lines_up_as_before(site):
        return "it needs opset 7, since operands were broadcast differently before"
    return ""


def _shapes_differ(site: ResolvedInstance) -> bool:
    types = [site.type_of(value) for value in site.inputs]
    shapes = [each.shape for each in types if each and each.shape is not None]
    if len({len(shape) for shape in shapes}) > 1:
        return True
    return any(1 in sizes and len(set(sizes) - {None}) > 1 for sizes in zip(*shapes, strict=True))


def _lines_up_as_before(site: ResolvedInstance) -> bool:
    """Tell whether the operands broadcast in the same way before opset 7.

    There, the second operand had one element, or matched the first operand's last dims. For PRelu, it matched
    the first operand's second dim.
    """
    first, second = (known.shape if (known := site.type_of(site.input(at))) else None for at in (0, 1))
    if first is None or second is None or len(second) > len(first):
        return False
    if all(size == 1 for size in second):
        return True
    if site.node.op_type == "PRelu" and len(second) == 1 and len(first) > 2:
        return False
    return None not in second and first[len(first) - len(second) :] == second
