"""Finds the nodes, weights and inputs on which no output depends."""

from __future__ import annotations

from viewer.formats.onnx import Source
from viewer.ir import Model, Node, Value


def graph_outputs(model: Model) -> set[Value]:
    return {value for graph in model.graphs for value in graph.outputs}


def annotated(model: Model) -> set[Value]:
    """Return the values that a quantization annotation names. Merging or folding one would lose its scale."""
    ends = (
        end for each in model.bindings if each.kind == "quantization" for end in (each.subject, each.partner)
    )
    return {end for end in ends if isinstance(end, Value)}


def dead_nodes(model: Model) -> list[Node]:
    """List the nodes on which no output depends, without the nodes nested inside them.

    A custom node with no outputs counts as live, because it exists for its side effect.
    """
    tops = [graph for graph in model.graphs if graph.parent is None]
    waiting = [value.producer for graph in tops for value in graph.outputs]
    waiting += [node for node in model.nodes if node.domain and not any(node.outputs)]
    waiting += [each.partner.producer for each in model.bindings if isinstance(each.partner, Value)]
    live: set[Node] = set()
    while waiting:
        node = waiting.pop()
        if node is not None and node not in live:
            live.add(node)
            waiting.append(node.graph.parent)
            waiting += [value.producer for value in node.inputs if value]
            waiting += [value.producer for body in node.subgraphs for value in body.outputs]
    return [n for n in model.nodes if n not in live and (n.graph.parent is None or n.graph.parent in live)]


def referenced_names(source: Source) -> set[str]:
    """Return the names of the tensors that a quantization annotation or a training step refers to."""
    named = {
        entry.value
        for proto in source.protos.graphs
        for annotation in getattr(proto, "quantization_annotation", ())
        for entry in annotation.quant_parameter_tensor_names
    }
    for training in source.proto.training_info:
        named.update(entry.key for entry in (*training.initialization_binding, *training.update_binding))
    return named


def unused_initializers(source: Source) -> list[Value]:
    """List the unused initializers, except input defaults and those named by annotations or training."""
    kept, named = graph_outputs(source.model), referenced_names(source)
    return [
        value
        for value in source.model.values
        if value.initializer is not None
        and not (value.uses or value.is_input or value in kept or value.name in named)
    ]


def unused_inputs(model: Model) -> list[Value]:
    """List the main graph's unused inputs. A subgraph must accept its inputs even if it does not use them."""
    kept = graph_outputs(model)
    return [value for value in model.main.inputs if not value.uses and value not in kept]
