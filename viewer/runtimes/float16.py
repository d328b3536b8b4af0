"""Converts a model to float16 with ONNX Runtime's converter."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, external_data_helper, helper, shape_inference

from viewer.runtimes.onnxruntime import ONNX_RUNTIME


def to_float16(
    model: ModelProto,
    keep: Collection[str] = (),
    data_folder: Path | None = None,
    *,
    load: Callable[[ModelProto], None] | None = None,
) -> ModelProto:
    """Returns a float16 copy that holds all its weights. Its inputs and outputs keep their types.

    The nodes named in `keep` stay in float32, and so do the values that pass between them. `data_folder` has
    the model's external data, unless `load` puts that into the copy.
    """
    ONNX_RUNTIME.import_library()
    from onnxruntime.transformers.float16 import convert_float_to_float16

    copy = shape_inference.infer_shapes(model)  # It comes before the weights, which may exceed 2 GB.
    if data_folder:
        external_data_helper.load_external_data_for_model(copy, str(data_folder))
    if load:
        load(copy)
    converted: ModelProto = convert_float_to_float16(
        copy, keep_io_types=True, disable_shape_infer=True, node_block_list=list(keep)
    )
    _tidy_casts(converted.graph, len(model.graph.node))
    return converted


def graphs_in(graph: GraphProto) -> Iterator[GraphProto]:
    """Yields a graph's subgraphs at any depth, and then the graph."""
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        for inner in (attribute.g,) if attribute.HasField("g") else attribute.graphs:
            yield from graphs_in(inner)
    yield graph


def force_rounding(main: GraphProto) -> None:
    """Passes each float16 result through two Identity nodes.

    The CPU provider computes most float16 operators in float32, and drops the casts between them, which hides
    overflow and rounding. It has a float16 Identity, but it widens one that stands alone between such nodes.
    """
    for graph in list(graphs_in(main)):
        typed = (*graph.value_info, *graph.output)
        halves = {each.name for each in typed if each.type.tensor_type.elem_type == TensorProto.FLOAT16}
        rebuilt = GraphProto()
        for node in graph.node:
            rebuilt.node.append(node)
            copy = rebuilt.node[-1]
            for slot, name in enumerate(node.output):
                if name in halves:
                    copy.output[slot] = f"{name}:made"
                    rebuilt.node.append(helper.make_node("Identity", [f"{name}:made"], [f"{name}:rounded"]))
                    rebuilt.node.append(helper.make_node("Identity", [f"{name}:rounded"], [name]))
        del graph.node[:]
        graph.node.extend(rebuilt.node)


def _tidy_casts(graph: GraphProto, original_count: int) -> None:
    """Sorts the Casts that the converter appended, and removes its round trips through float16.

    It casts every result of a kept node to float16, even for another kept node, so the result would overflow.
    """
    casts = graph.node[original_count:]
    wide = {cast.output[0]: cast.input[0] for cast in casts if cast.attribute[0].i == TensorProto.FLOAT16}
    for cast in casts:
        if cast.attribute[0].i == TensorProto.FLOAT and cast.input[0] in wide:
            cast.op_type, cast.input[0] = "Identity", wide[cast.input[0]]
            del cast.attribute[:]
    used = {port.name for each in graphs_in(graph) for port in each.output}
    used.update(name for each in graphs_in(graph) for node in each.node for name in node.input)
    readers = defaultdict(list)
    for cast in casts:
        if cast.output[0] in used:
            readers[cast.input[0]].append(cast)

    def followers(names: Collection[str]) -> Iterator[NodeProto]:
        for cast in (cast for name in names for cast in readers.pop(name, ())):
            yield cast
            yield from followers(cast.output)

    nodes = list(followers([each.name for each in (*graph.input, *graph.initializer)]))
    for node in graph.node[:original_count]:
        nodes += [node, *followers(node.output)]
    nodes += followers(list(readers))
    ordered = GraphProto(node=nodes)
    del graph.node[:]
    graph.node.extend(ordered.node)
