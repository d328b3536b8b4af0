"""Ranks layers by what quantising each alone does to the outputs."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from onnx import ModelProto, TensorProto, helper

from viewer.formats.onnx.calls import Functions
from viewer.ir import Keys, Node, Value
from viewer.precision.records import Check, Layer
from viewer.precision.reference import Named, Reference, Report, attempt, name_of
from viewer.run.stepper import reads, results
from viewer.runtimes.quantise import INT8_OPERATORS, to_int4, to_int8
from viewer.scratch import scratch_folder

_AS_READ = ":as_read"
_FLOATS = (TensorProto.FLOAT, TensorProto.FLOAT16)


class Quantising:
    def __init__(self, reference: Reference, keys: Keys, to: str) -> None:
        self._reference, self._keys, self._is_int8 = reference, keys, to == "int8"
        self._protos = dict(zip(reference.main.nodes, reference.proto.graph.node, strict=True))
        self._weights = {tensor.name: tensor for tensor in reference.proto.graph.initializer}
        self._functions = Functions(reference.proto.functions)
        self.required: list[str] = []
        self.conversion = (
            f"quantize_static(model, output, reader, op_types_to_quantize={INT8_OPERATORS}, "
            "nodes_to_exclude=exclude)"
            if self._is_int8
            else "MatMulNBitsQuantizer(model, nodes_to_exclude=exclude).process()"
        )

    def rank(self, running: Report, ranking: Report) -> list[Layer]:
        reference = self._reference
        nodes = list(filter(self._is_layer, reference.main.sorted_nodes))
        if all(map(_is_quantised, nodes)):
            return []
        tails = {node: self._tail(node) for node in nodes}
        keep = {value for node in nodes for value in (*_needs([node]), *_needs(tails[node]))}
        for _ in reference.run(keep, running):
            pass
        nodes = [node for node in nodes if self._is_float(node)]
        layers = []
        for done, node in enumerate(nodes):
            ranking(done / len(nodes), f"Quantising layer {done + 1:,} of {len(nodes):,}")
            found = attempt(partial(self._alone, node, tails[node]))
            layers.append(Layer(name_of(node), node.op_type, found.error, self._keys.of(node), found.problem))
        return layers

    def check(self, exclude: Collection[str]) -> Check:
        reference = self._reference
        with scratch_folder() as folder:
            output = self._convert(reference.path, folder, exclude, reference.feeds())
            return reference.compare(reference.results(output, reference.feeds()))

    def _is_layer(self, node: Node) -> bool:
        if node.domain or node.op_type not in (INT8_OPERATORS if self._is_int8 else ["MatMul"]):
            return False
        weight = self._weights.get(second.name) if (second := node.input(1)) else None
        return self._is_int8 or (weight is not None and len(weight.dims) == 2)

    def _is_float(self, node: Node) -> bool:
        types = self._reference.types
        return all(types[value].tensor_type.elem_type in _FLOATS for value in results([node]))

    def _changed(self, layer: Node) -> list[Value]:
        """Lists the inputs that are quantised with a layer. Their other consumers get them rounded too."""
        inputs = dict.fromkeys(filter(None, layer.inputs[:2] if self._is_int8 else ()))
        return [value for value in inputs if not _is_stored(value)]

    def _tail(self, layer: Node) -> list[Node]:
        """Lists the nodes that must run again after a layer is quantised."""
        given = {*results([layer]), *self._changed(layer)}
        changed, tail = set(given), []
        for node in self._reference.main.sorted_nodes:
            if node is not layer and not changed.isdisjoint(reads(node)) and given.isdisjoint(node.outputs):
                tail.append(node)
                changed.update(results([node]))
        return tail

    def _alone(self, layer: Node, tail: Sequence[Node]) -> Check:
        """Quantises a model of this one layer, and runs the rest from its results and the kept values."""
        reference, samples = self._reference, range(len(self._reference.samples))
        outputs = [value for value in results(tail) if value in reference.main.outputs]
        head = self._piece("layer.onnx", [layer], results([layer]), self._changed(layer))
        needs = _needs(tail)

        def feeds() -> Iterator[Named]:
            return (reference.kept(sample, reads(layer)) for sample in samples)

        with scratch_folder() as folder:
            quantised = reference.results(self._convert(head, folder, (), feeds()), feeds())
            changes = ({name.removesuffix(_AS_READ): each[name] for name in each} for each in quantised)
            if not outputs:
                return reference.compare(changes)
            latest: Named = {}

            def restarts() -> Iterator[Named]:
                for sample, change in enumerate(changes):
                    latest.update(change)
                    fed = reference.kept(sample, (value for value in needs if value.name not in change))
                    yield fed | {value.name: change[value.name] for value in needs if value.name in change}

            ends = reference.results(self._piece("tail.onnx", tail, outputs), restarts())
            return reference.compare(latest | end for end in ends)

    def _convert(self, model: Path, folder: Path, exclude: Collection[str], feeds: Iterable[Named]) -> Path:
        output = folder / "quantised.onnx"
        if self._is_int8:
            to_int8(model, output, exclude, feeds)
        else:
            to_int4(model, output, exclude)
        return output

    def _piece(
        self, name: str, nodes: Sequence[Node], outputs: Iterable[Value], copied: Sequence[Value] = ()
    ) -> Path:
        """Writes a model of these nodes beside the weights. It also returns the `copied` inputs."""
        whole, types = self._reference.proto, self._reference.types
        piece = ModelProto(ir_version=max(whole.ir_version, 4), opset_import=whole.opset_import)
        graph = piece.graph
        graph.name = "piece"
        for value in _needs(nodes):
            if value in types:
                graph.input.add(name=value.name, type=types[value])
            elif value.producer:
                graph.node.append(self._protos[value.producer])
            elif value.name in self._weights:
                graph.initializer.append(self._weights[value.name])
            else:
                sparse = whole.graph.sparse_initializer
                graph.sparse_initializer.extend(each for each in sparse if each.values.name == value.name)
        graph.node.extend(self._protos[node] for node in nodes)
        piece.functions.extend(self._functions.called_by(graph.node))
        for value in outputs:
            graph.output.add(name=value.name, type=types[value])
        for value in (value for value in copied if value in types):
            graph.node.append(helper.make_node("Identity", [value.name], [value.name + _AS_READ]))
            graph.output.add(name=value.name + _AS_READ, type=types[value])
        (path := self._reference.path.with_name(name)).write_bytes(piece.SerializeToString())
        return path


def _is_quantised(layer: Node) -> bool:
    producers = (value and value.producer for value in layer.inputs[:2])
    return all(node and node.op_type == "DequantizeLinear" for node in producers)


def _is_stored(value: Value) -> bool:
    return value.initializer is not None or bool(value.producer and value.producer.is_constant)


def _needs(nodes: Sequence[Node]) -> list[Value]:
    """Lists the values that the nodes read and do not make."""
    made = set(results(nodes))
    return list(dict.fromkeys(value for node in nodes for value in reads(node) if value not in made))
