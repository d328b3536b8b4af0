"""Finds the functions that some nodes need, so that a part of a model does not carry all of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from onnx import AttributeProto, FunctionProto, GraphProto, NodeProto

from viewer.formats.onnx.attributes import graph_protos


class Functions:
    def __init__(self, functions: Iterable[FunctionProto]) -> None:
        self._all = list(functions)
        self._places: dict[tuple[str, str, str], list[int]] = {}
        for place, each in enumerate(self._all):
            self._places.setdefault(_id(each.domain, each.name, each.overload), []).append(place)

    def called_by(self, nodes: Iterable[NodeProto]) -> list[FunctionProto]:
        """List the functions that the nodes call, directly or not, in the model's order."""
        found: set[int] = set()
        bodies = [nodes] if self._all else []
        while bodies:
            for node in bodies.pop():
                bodies += [graph.node for graph in _held(node.attribute)]
                for place in self._places.get(_id(node.domain, node.op_type, node.overload), ()):
                    if place not in found:
                        found.add(place)
                        function = self._all[place]
                        bodies += [function.node, *(graph.node for graph in _held(function.attribute_proto))]
        return [self._all[place] for place in sorted(found)]


def _id(domain: str, name: str, overload: str) -> tuple[str, str, str]:
    return "" if domain == "ai.onnx" else domain, name, overload


def _held(attributes: Iterable[AttributeProto]) -> Iterator[GraphProto]:
    return (graph for each in attributes for graph in graph_protos(each))
