"""Finds the nodes that a runtime refuses, by loading parts of the model.

A load of the whole model stops at the first such node, and may not name it.
"""

from __future__ import annotations

import hashlib
from bisect import bisect_left
from collections.abc import Mapping
from pathlib import Path

from onnx import ModelProto, TensorProto, helper

from viewer.ir import Node, Value
from viewer.ir.tensor import FEW_ELEMENTS, LEFT_OUT
from viewer.lint.finding import Finding, found
from viewer.ops import schema_of
from viewer.ops.signatures import type_proto
from viewer.runtimes.loader import Load, Loader
from viewer.runtimes.materialise import write_model
from viewer.targets.instances import ResolvedInstance
from viewer.targets.limits import VersionLimits, above_limits
from viewer.targets.lowest import ResolvedModel
from viewer.targets.refusals import onnxruntime_blame, plain

_LOWEST_IR = 4  # Before it, each initializer had to be an input too.
_HIGHEST_TRIED = 64


class Prober:
    def __init__(self, resolved: ResolvedModel, loader: Loader, scratch: Path) -> None:
        self._resolved, self._source = resolved, resolved.source
        self._loader, self._path = loader, scratch / "part.onnx"
        self._loads: dict[bytes, Load] = {}
        self.ran_out_of_time = False

    def _limits(self) -> VersionLimits:
        """Returns the model's own versions, each lowered to the highest that the runtime accepts."""
        model = self._source.model

        def highest(own: int, domain: str | None) -> int:
            for version in range(min(own, _HIGHEST_TRIED), 0, -1):
                opsets = {"": 7} if domain is None else {"": 7, domain: version}
                if self._takes(version if domain is None else _LOWEST_IR, opsets):
                    return own if version == _HIGHEST_TRIED else version
            return own

        opset, ml_opset = (highest(model.opsets.get(domain, 0), domain) for domain in ("", "ai.onnx.ml"))
        return VersionLimits(opset, ml_opset, highest(model.ir_version, None))

    def node_blame(self) -> list[Finding]:
        """Reports the versions that are above ONNX Runtime's limits, and the other nodes that fail alone."""
        limits = self._limits()
        findings = list(above_limits(self._resolved, self._loader.title, limits))
        highest = {"": limits.opset, "ai.onnx.ml": limits.ml_opset}
        for instance in self._resolved.instances:
            node, opset = instance.node, instance.opset or 1
            if node.function or instance.operator == "Constant" or _is_optimised_away(instance):
                continue
            if instance.opset is None and not node.domain:
                continue
            if opset > highest.get(node.domain, opset):
                schema, opset = schema_of(node), highest[node.domain]
                if schema is None or schema.since_version > opset:
                    continue
            proto, is_faithful = _alone(instance, max(limits.ir, _LOWEST_IR), opset)
            load = self._load(proto)
            if load.result == "timed_out":
                self.ran_out_of_time = True
                break
            if load.result in ("refused", "crashed"):
                findings += filter(None, [onnxruntime_blame(instance, load, self._loader, is_faithful)])
        return findings

    def optimiser_blame(self, failure: Load) -> Finding:
        """Reports the node at which the graph optimisations fail on a model that loads without them."""
        node, fix = self._first_to_fail(failure), self._loader.runtime.without_optimising
        what = f"this {node.op_type}" if node else "the model"
        cause = f": {plain(failure.message)}" if failure.message else "."
        message = f"{self._loader.title} fails as it optimises {what}{cause}"
        return found("target-refusal", message, *filter(None, [node]), fix=fix)

    def _first_to_fail(self, failure: Load) -> Node | None:
        """Finds the shortest prefix of the graph that fails in the same way, and returns its last node.

        A single node would not fail, because a fusion needs the node's neighbours.
        """
        main, proto = self._source.model.main, ModelProto()
        proto.CopyFrom(self._source.proto)
        write_model(self._source, proto, self._path)  # Once, for the weights.
        written = dict(zip(main.nodes, list(proto.graph.node), strict=True))
        results: dict[int, Load] = {}

        def fails(last: int) -> bool:
            first, rest = main.sorted_nodes[: last + 1], main.sorted_nodes[last + 1 :]
            wanted = {*main.outputs, *(value for node in rest for value in (*node.inputs, *node.captures))}
            part = ModelProto()
            part.CopyFrom(proto)
            del part.graph.node[:], part.graph.output[:]
            part.graph.node.extend(written[node] for node in first)
            for value in (value for node in first for value in node.outputs if value and value in wanted):
                part.graph.output.add(name=value.name)
            self._path.write_bytes(part.SerializeToString())
            load = results[last] = self._loader.load(self._path)
            return load.result == failure.result and plain(load.message) == plain(failure.message)

        last = bisect_left(range(len(main.nodes)), True, key=fails)
        is_found = last < len(main.nodes) and not any(each.result == "timed_out" for each in results.values())
        return main.sorted_nodes[last] if is_found else None

    def _takes(self, ir_version: int, opsets: Mapping[str, int]) -> bool:
        proto = _empty_model(ir_version, opsets)
        proto.graph.node.add(op_type="Identity", input=["x"], output=["y"])
        proto.graph.input.append(helper.make_tensor_value_info("x", TensorProto.FLOAT, [1]))
        proto.graph.output.append(helper.make_tensor_value_info("y", TensorProto.FLOAT, [1]))
        return self._load(proto).result == "loaded"

    def _load(self, proto: ModelProto) -> Load:
        """Loads a probe model. The results are cached, since models repeat a few kinds of node."""
        digest = hashlib.sha256(proto.SerializeToString()).digest()
        if digest not in self._loads:
            write_model(self._source, proto, self._path)
            self._loads[digest] = self._loader.load(self._path)
        return self._loads[digest]


def _is_optimised_away(instance: ResolvedInstance) -> bool:
    """Tells whether the runtime removes the node, so that it needs a kernel only when loaded alone."""
    node = instance.node
    return instance.operator == "Identity" and not any(value in node.graph.outputs for value in node.outputs)


def _empty_model(ir_version: int, opsets: Mapping[str, int]) -> ModelProto:
    proto = ModelProto(ir_version=ir_version)
    proto.graph.name = "probe"
    for domain, version in opsets.items():
        proto.opset_import.add(domain=domain, version=version)
    return proto


def _alone(instance: ResolvedInstance, ir_version: int, opset: int) -> tuple[ModelProto, bool]:
    """Builds a model of one node, and tells whether it is faithful: no type or attribute had to be guessed.

    Its value names are fixed, so that equal nodes give equal models.
    """
    node = instance.node
    proto = _empty_model(ir_version, {"": 13, node.domain: opset})
    probe = proto.graph.node.add(op_type=node.op_type, domain=node.domain)
    is_faithful = instance.opset is not None and not node.subgraphs
    for name, attribute in instance.attributes().items():
        if attribute.HasField("g") or attribute.graphs:  # Their nodes are tried on their own.
            continue
        is_faithful &= attribute.doc_string != LEFT_OUT
        probe.attribute.append(attribute)
        if attribute.name != name:
            probe.attribute[-1].name = name
    for slot, value in enumerate(instance.inputs):
        probe.input.append(f"input{slot}" if value else "")
        if value:
            is_faithful &= _feed(proto, f"input{slot}", instance, value)
    for slot, value in enumerate(node.outputs):
        probe.output.append(f"output{slot}" if value else "")
        if value:
            output = proto.graph.output.add(name=f"output{slot}")
            known = type_proto(instance.type_of(value))
            # For the operators whose outputs ONNX Runtime does not infer.
            if known is not None and known.HasField("tensor_type"):
                output.type.tensor_type.elem_type = known.tensor_type.elem_type
    return proto, is_faithful


def _feed(proto: ModelProto, name: str, instance: ResolvedInstance, value: Value) -> bool:
    """Adds one input of the node to the probe model. Returns False if its type had to be guessed.

    A small constant stays a constant, since it can be a setting such as an axis.
    """
    tensor = instance.stored(value)
    stored = instance.source.tensor_proto(tensor) if tensor and tensor.count <= FEW_ELEMENTS else None
    if tensor and isinstance(stored, TensorProto) and not tensor.storage.problem:
        proto.graph.initializer.append(stored)
        proto.graph.initializer[-1].name = name
        return True
    known = type_proto(instance.type_of(value))
    proto.graph.input.add(name=name, type=known or helper.make_tensor_type_proto(TensorProto.FLOAT, None))
    return known is not None
